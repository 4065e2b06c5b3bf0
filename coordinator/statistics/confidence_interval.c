#include "coordinator/statistics/confidence_interval.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/statistics/radix_sort.h"

enum {
    BLOCKS = 20,
    EXACT_BINOMIAL_UP_TO = 1000
};

static const double TAIL = 0.025;
static const double NORMAL_975 = 1.96;
static const double STUDENT_975 = 2.093; /* for BLOCKS - 1 degrees of freedom */

/* Independent blocks pass this about one time in 300. */
static const double HIGH_CORRELATION = 0.5;

/* Blocks whose means lie closer than this share are steady enough, whatever their order. */
static const double MATERIAL_SPREAD = 0.03;

/* 2^64 over the golden ratio: its multiples spread evenly as they wrap. */
static const uint64_t GOLDEN_STEP = 0x9E3779B97F4A7C15U;

struct range {
    double low;
    double high;
};

struct blocks {
    double share_below[BLOCKS];
    double mean[BLOCKS]; /* of values clamped to the usual range, so that no one outlier decides */
};

int64_t interval_samples_needed(double percent)
{
    double share = fmax(percent, 100 - percent) / 100;
    return share < 1 ? (int64_t)ceil(log(TAIL) / log(share)) : INT64_MAX;
}

/* Left in order of value, the samples of one instant would look like a drift. */
static void shuffle_evenly(struct sort_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        items[i].key = items[i].position * GOLDEN_STEP;
    radix_sort(items, count);
}

/* Gives the positions of the timed samples. The caller frees the result. */
static struct sort_item *in_order_of_time(struct samples *samples)
{
    size_t count = samples->timed_count;
    struct sort_item *order = memory_new(count, sizeof *order);
    samples_sort_timed(samples);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct sort_item){sort_key_of_integer(samples->timed[i].at_us), i};
    radix_sort(order, count);
    for (size_t first = 0, next = 1; first < count; next++) {
        if (next < count && order[next].key == order[first].key)
            continue;
        if (next - first > 1)
            shuffle_evenly(order + first, next - first);
        first = next;
    }
    return order;
}

/* From the least finite value to the p95 of the finite ones. A failed request may be infinite. */
static struct range usual_range(struct samples *samples)
{
    int64_t first = 0;
    int64_t last = (int64_t)samples->timed_count - 1;
    samples_sort_timed(samples);
    while (first < last && isinf(samples->timed[first].value))
        first++;
    while (first < last && isinf(samples->timed[last].value))
        last--;
    return (struct range){samples->timed[first].value,
                          samples->timed[first - 1 + nearest_rank(last - first + 1, 95)].value};
}

static struct blocks cut_into_blocks(struct samples *samples, double value)
{
    struct range usual = usual_range(samples);
    struct sort_item *order = in_order_of_time(samples);
    struct blocks blocks = {0};
    for (size_t block = 0; block < BLOCKS; block++) {
        size_t first = block * samples->timed_count / BLOCKS;
        size_t length = (block + 1) * samples->timed_count / BLOCKS - first;
        for (size_t i = first; i < first + length; i++) {
            double sample = samples->timed[order[i].position].value;
            blocks.share_below[block] += sample <= value;
            blocks.mean[block] += fmax(usual.low, fmin(sample, usual.high));
        }
        blocks.share_below[block] /= (double)length;
        blocks.mean[block] /= (double)length;
    }
    free(order);
    return blocks;
}

static double mean_of(const double values[BLOCKS])
{
    double sum = 0;
    for (size_t i = 0; i < BLOCKS; i++)
        sum += values[i];
    return sum / BLOCKS;
}

static double covariance(const double values[BLOCKS], size_t lag)
{
    double mean = mean_of(values);
    double sum = 0;
    for (size_t i = lag; i < BLOCKS; i++)
        sum += (values[i] - mean) * (values[i - lag] - mean);
    return sum / (BLOCKS - 1);
}

static bool neighbours_correlate(const struct blocks *blocks)
{
    double variance = covariance(blocks->mean, 0);
    return sqrt(variance) > MATERIAL_SPREAD * fabs(mean_of(blocks->mean)) &&
           covariance(blocks->mean, 1) > HIGH_CORRELATION * variance;
}

/* Korn and Graubard's effective sample size (1998), with blocks as the clusters. The share is
 * the one seen, which ties can put well above the one asked for. */
static double independent_samples(const struct blocks *blocks)
{
    double share = mean_of(blocks->share_below);
    double variance = covariance(blocks->share_below, 0) / BLOCKS;
    if (variance == 0)
        return INFINITY;
    return share * (1 - share) / variance * pow(NORMAL_975 / STUDENT_975, 2);
}

/* lgamma() writes a global, and reports are made on several threads. */
static double log_factorial(double number)
{
    int sign = 0;
    return lgamma_r(number + 1, &sign);
}

/* The least number of successes in `count` trials that has at least `chance` at or below it. */
static int64_t binomial_quantile(int64_t count, double share, double chance)
{
    double trials = (double)count;
    if (trials * share * (1 - share) > EXACT_BINOMIAL_UP_TO)
        return llround(trials * share +
                       copysign(NORMAL_975, chance - 0.5) * sqrt(trials * share * (1 - share)));
    double first = floor(fmax(0, trials * share - 10 * sqrt(trials * share * (1 - share)) - 10));
    double below = 0;
    for (int64_t successes = (int64_t)first; successes < count; successes++) {
        double hits = (double)successes;
        below += exp(log_factorial(trials) - log_factorial(hits) - log_factorial(trials - hits) +
                     hits * log(share) + (trials - hits) * log1p(-share));
        if (below >= chance)
            return successes;
    }
    return count;
}

/* The textbook ranks among `effective_size` samples, scaled to all of them. */
static void set_bounds(struct interval *interval, struct samples *samples, double share,
                       int64_t effective_size)
{
    double scale = (double)samples->count / (double)effective_size;
    int64_t low = (int64_t)floor((double)binomial_quantile(effective_size, share, TAIL) * scale);
    int64_t high =
        (int64_t)ceil((double)(binomial_quantile(effective_size, share, 1 - TAIL) + 1) * scale);
    interval->low = fmin(interval->low, samples_value_at(samples, greatest(1, low)));
    interval->high =
        fmax(interval->high, samples_value_at(samples, least((int64_t)samples->count, high)));
}

struct interval interval_of_percentile(struct samples *samples, double percent)
{
    struct interval interval = {INTERVAL_TOO_FEW, samples_percentile(samples, percent), NAN, NAN};
    int64_t count = (int64_t)samples->count;
    int64_t needed = greatest(BLOCKS, interval_samples_needed(percent));
    if (count < needed)
        return interval;
    if ((int64_t)samples->timed_count < needed) {
        /* Downsampling left too few to estimate the effective size, so take the widest interval. */
        interval.quality = INTERVAL_GIVEN;
        set_bounds(&interval, samples, percent / 100, needed);
        return interval;
    }
    struct blocks blocks = cut_into_blocks(samples, interval.value);
    interval.quality = neighbours_correlate(&blocks) ? INTERVAL_CORRELATED : INTERVAL_GIVEN;
    if (interval.quality != INTERVAL_GIVEN)
        return interval;
    double effective_size = fmin((double)count, independent_samples(&blocks));
    set_bounds(&interval, samples, percent / 100, count);
    set_bounds(&interval, samples, percent / 100, llround(fmax(1, effective_size)));
    return interval;
}

static double log_ratio(double above, double below)
{
    return above == 0 && below == 0 ? 0 : log(above / below);
}

/* Zou and Donner's method (2008) for combining two intervals, on the logarithms. */
struct interval interval_of_change(struct interval before, struct interval after)
{
    double change = log_ratio(after.value, before.value);
    struct interval interval = {before.quality > after.quality ? before.quality : after.quality,
                                expm1(change), NAN, NAN};
    if (interval.quality != INTERVAL_GIVEN)
        return interval;
    interval.low = expm1(
        change - hypot(log_ratio(after.value, after.low), log_ratio(before.high, before.value)));
    interval.high = expm1(
        change + hypot(log_ratio(after.high, after.value), log_ratio(before.value, before.low)));
    return interval;
}
