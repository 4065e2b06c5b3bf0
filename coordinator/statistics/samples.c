#include "coordinator/statistics/samples.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

void samples_add(struct samples *samples, double value)
{
    samples->values =
        memory_grow(samples->values, &samples->capacity, samples->count + 1, sizeof value);
    samples->values[samples->count++] = value;
    samples->sum += value;
    samples->sorted = false;
}

void samples_fini(struct samples *samples)
{
    free(samples->values);
    *samples = (struct samples){0};
}

int64_t nearest_rank(int64_t count, double percent)
{
    const int64_t whole = 1000000;
    int64_t parts = llround(percent * (double)whole / 100);
    return greatest(1, (count * parts + whole - 1) / whole);
}

static int compare(const void *left, const void *right)
{
    double first = *(const double *)left;
    double second = *(const double *)right;
    return (first > second) - (first < second);
}

double samples_value_at(struct samples *samples, int64_t rank)
{
    if (!samples->sorted)
        qsort(samples->values, samples->count, sizeof *samples->values, compare);
    samples->sorted = true;
    return samples->values[rank - 1];
}

double samples_percentile(struct samples *samples, double percent)
{
    if (samples->count == 0)
        return NAN;
    return samples_value_at(samples, nearest_rank((int64_t)samples->count, percent));
}

double samples_mean(const struct samples *samples)
{
    return samples->count ? samples->sum / (double)samples->count : NAN;
}
