/* coordinator/statistics/ratio_interval.h: 95% intervals for a ratio of two totals, such as tokens
 * a second or cost a token, and for the difference between two shares. No I/O. */
#pragma once

#include "coordinator/statistics/confidence_interval.h"
#include "coordinator/statistics/significance.h"

enum {
    FEWEST_RATIO_BLOCKS = 3,
    MOST_RATIO_BLOCKS = 20
};

/* Both totals, within one block of a run's time. */
struct ratio_block {
    double numerator;
    double denominator;
};

/* The spread between the blocks gives the interval's relative width, and `value` its centre. The
 * blocks must be long enough to be nearly independent. */
struct interval interval_of_ratio(double value, const struct ratio_block *blocks, size_t count);

/* The share `after` less the share `before`. It takes the trials to be independent. */
struct interval interval_of_share_difference(struct proportion before, struct proportion after);
