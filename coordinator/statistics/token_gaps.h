/* coordinator/statistics/token_gaps.h: the gaps between tokens (ITL), pooled over many requests.
 *
 * The mean and the longest gap are exact; percentiles are within one bucket of the histogram.
 * A zeroed struct is empty. With no gaps, every figure is NAN. */
#pragma once

#include "common/histogram.h"
#include "common/record.h"

struct token_gaps {
    struct histogram histogram;
    int64_t sum_us;
    int64_t longest_us;
};

/* The record is one that succeeded. */
void token_gaps_add(struct token_gaps *gaps, const struct record *record);

void token_gaps_merge(struct token_gaps *gaps, const struct token_gaps *other);
void token_gaps_fini(struct token_gaps *gaps);

int64_t token_gaps_count(const struct token_gaps *gaps);
double token_gaps_mean_us(const struct token_gaps *gaps);
double token_gaps_deviation_us(const struct token_gaps *gaps);

/* The rank is from 1 to the count. */
double token_gaps_value_at_ms(const struct token_gaps *gaps, int64_t rank);
double token_gaps_percentile_ms(const struct token_gaps *gaps, double percent);
