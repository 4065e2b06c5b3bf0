#include "coordinator/statistics/token_gaps.h"

#include <math.h>

#include "common/clock.h"
#include "coordinator/statistics/samples.h"

void token_gaps_add(struct token_gaps *gaps, const struct record *record)
{
    histogram_merge_encoded(&gaps->histogram, buffer_span(&record->gaps));
    gaps->sum_us += record->e2e_us - record->ttft_us;
    gaps->longest_us = greatest(gaps->longest_us, record->itl_max_us);
}

void token_gaps_merge(struct token_gaps *gaps, const struct token_gaps *other)
{
    histogram_merge(&gaps->histogram, &other->histogram);
    gaps->sum_us += other->sum_us;
    gaps->longest_us = greatest(gaps->longest_us, other->longest_us);
}

void token_gaps_fini(struct token_gaps *gaps)
{
    histogram_fini(&gaps->histogram);
}

int64_t token_gaps_count(const struct token_gaps *gaps)
{
    return gaps->histogram.total;
}

double token_gaps_mean_us(const struct token_gaps *gaps)
{
    int64_t count = token_gaps_count(gaps);
    return count == 0 ? NAN : (double)gaps->sum_us / (double)count;
}

double token_gaps_deviation_us(const struct token_gaps *gaps)
{
    if (token_gaps_count(gaps) == 0)
        return NAN;
    double mean_us = token_gaps_mean_us(gaps);
    double squares = 0;
    for (size_t i = 0; i < gaps->histogram.length; i++) {
        const struct histogram_bucket *bucket = &gaps->histogram.buckets[i];
        squares += (double)bucket->count * pow((double)histogram_bucket_value(bucket) - mean_us, 2);
    }
    return sqrt(squares / (double)token_gaps_count(gaps));
}

double token_gaps_value_at_ms(const struct token_gaps *gaps, int64_t rank)
{
    if (rank == token_gaps_count(gaps))
        return (double)gaps->longest_us / 1000;
    return (double)least(histogram_value_at(&gaps->histogram, rank), gaps->longest_us) / 1000;
}

double token_gaps_percentile_ms(const struct token_gaps *gaps, double percent)
{
    int64_t count = token_gaps_count(gaps);
    return count == 0 ? NAN : token_gaps_value_at_ms(gaps, nearest_rank(count, percent));
}
