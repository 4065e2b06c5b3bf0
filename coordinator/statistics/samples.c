#include "coordinator/statistics/samples.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/statistics/radix_sort.h"

/* Packed values count from minus this, and the two ends stand for the infinities. */
static const double PACKED_REACH = 0x1p51;

/* As llround, which is a call into the C library. */
static int64_t nearest_integer(double value)
{
    int64_t whole = (int64_t)value;
    double rest = value - (double)whole;
    return whole + (rest >= 0.5) - (rest <= -0.5);
}

static inline uint64_t pack(double value)
{
    double thousandths = value * 1000;
    if (!(fabs(thousandths) < PACKED_REACH))
        return thousandths < 0 ? 0 : (uint64_t)(2 * PACKED_REACH);
    return (uint64_t)((int64_t)PACKED_REACH + nearest_integer(thousandths));
}

static double unpack(uint64_t packed)
{
    double thousandths = (double)packed - PACKED_REACH;
    return fabs(thousandths) < PACKED_REACH ? thousandths / 1000 : thousandths * INFINITY;
}

static void keep_timed(struct samples *samples, struct sample sample)
{
    samples->timed = memory_grow(samples->timed, &samples->timed_capacity, samples->timed_count + 1,
                                 sizeof sample);
    samples->timed[samples->timed_count++] = sample;
    samples->sorted = false;
}

/* Chan's formula for combining two sums of squares, which loses no digits to a large mean. */
static inline void add_moments(struct samples *samples, size_t count, double sum, double squares)
{
    double before = (double)samples->count;
    double added = (double)count;
    double distance = sum * before - samples->sum * added;
    if (before > 0 && added > 0)
        samples->squares += distance * distance / (before * added * (before + added));
    samples->squares += squares;
    samples->count += count;
    samples->sum += sum;
}

void samples_add(struct samples *samples, double value, int64_t at_us)
{
    add_moments(samples, 1, value, 0);
    if (at_us == UNTIMED)
        multiset_add(&samples->packed, pack(value));
    else
        keep_timed(samples, (struct sample){value, at_us});
}

void samples_add_all(struct samples *samples, struct samples *other)
{
    add_moments(samples, other->count, other->sum, other->squares);
    multiset_add_all(&samples->packed, &other->packed);
    for (size_t i = 0; i < other->timed_count; i++)
        keep_timed(samples, other->timed[i]);
}

void samples_fini(struct samples *samples)
{
    free(samples->timed);
    multiset_fini(&samples->packed);
    *samples = (struct samples){0};
}

int64_t nearest_rank(int64_t count, double percent)
{
    const int64_t whole = 1000000;
    int64_t parts = llround(percent * (double)whole / 100);
    return greatest(1, (count * parts + whole - 1) / whole);
}

static void sort_by_value(struct sample *timed, size_t count)
{
    struct sort_item *order = g_new(struct sort_item, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct sort_item){sort_key_of_double(timed[i].value), i};
    radix_sort(order, count);
    struct sample *unsorted = g_memdup2(timed, count * sizeof *timed);
    for (size_t i = 0; i < count; i++)
        timed[i] = unsorted[order[i].position];
    g_free(unsorted);
    g_free(order);
}

void samples_sort_timed(struct samples *samples)
{
    if (!samples->sorted && samples->timed_count > 1)
        sort_by_value(samples->timed, samples->timed_count);
    samples->sorted = true;
}

double samples_value_at(struct samples *samples, int64_t rank)
{
    if (samples->timed_count == samples->count) {
        samples_sort_timed(samples);
        return samples->timed[rank - 1].value;
    }
    for (size_t i = 0; !samples->has_packed_timed && i < samples->timed_count; i++)
        multiset_add(&samples->packed, pack(samples->timed[i].value));
    samples->has_packed_timed = true;
    return unpack(multiset_value_at(&samples->packed, rank));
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
    return samples->count ? sqrt(samples->squares / (double)samples->count) : NAN;
}

double rounded_to_thousandths(double value)
{
    return round(value * 1000) / 1000;
}

double reported_figure(double value)
{
    double rounded = rounded_to_thousandths(value);
    return isfinite(rounded) ? rounded : NAN;
}
