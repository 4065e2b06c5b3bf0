/* coordinator/statistics/significance.h: one-sided tests. Each gives the chance of evidence this
 * strong where there is no real difference. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The chance that Student's t, with at least one degree of freedom, is above `value`. */
double significance_of_t(double value, size_t degrees);

/* That the mean of a series is above `bound`, where each value may be correlated with the one
 * before it by anything from 0 to `most_correlation`, which is under 1. The result is that of a
 * t-test for an AR(1) series, averaged over the correlations by how well each explains the series.
 * So a series that merely wandered to one side does not pass. It is 1 for under two values. */
double significance_of_mean(const double *series, size_t count, double bound,
                            double most_correlation);

struct proportion {
    int64_t hits;
    int64_t trials;
};

static inline double proportion_share(struct proportion proportion)
{
    return (double)proportion.hits / (double)proportion.trials;
}

/* That the first is above the second, for independent trials: Fisher's exact test. */
double significance_of_proportion(struct proportion first, struct proportion second);
