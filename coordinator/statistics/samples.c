#include "coordinator/statistics/samples.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

void samples_add(struct samples *samples, double value, int64_t at_us)
{
    samples->items =
        memory_grow(samples->items, &samples->capacity, samples->count + 1, sizeof *samples->items);
    samples->items[samples->count++] = (struct sample){value, at_us};
    samples->sum += value;
    samples->sorted = false;
}

void samples_fini(struct samples *samples)
{
    free(samples->items);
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
    double first = ((const struct sample *)left)->value;
    double second = ((const struct sample *)right)->value;
    return (first > second) - (first < second);
}

double samples_value_at(struct samples *samples, int64_t rank)
{
    if (!samples->sorted)
        qsort(samples->items, samples->count, sizeof *samples->items, compare);
    samples->sorted = true;
    return samples->items[rank - 1].value;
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

double samples_deviation(const struct samples *samples)
{
    double squares = 0;
    for (size_t i = 0; i < samples->count; i++)
        squares += pow(samples->items[i].value - samples_mean(samples), 2);
    return samples->count ? sqrt(squares / (double)samples->count) : NAN;
}

double rounded_to_thousandths(double value)
{
    return round(value * 1000) / 1000;
}
