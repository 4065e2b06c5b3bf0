#include "coordinator/statistics/ratio_interval.h"

#include <assert.h>
#include <math.h>

static const double NORMAL_975 = 1.96;

/* Indexed by the number of blocks, which is one more than the degrees of freedom. */
static const double STUDENT_975[MOST_RATIO_BLOCKS + 1] = {
    [3] = 4.303,  [4] = 3.182,  [5] = 2.776,  [6] = 2.571,  [7] = 2.447,  [8] = 2.365,
    [9] = 2.306,  [10] = 2.262, [11] = 2.228, [12] = 2.201, [13] = 2.179, [14] = 2.160,
    [15] = 2.145, [16] = 2.131, [17] = 2.120, [18] = 2.110, [19] = 2.101, [20] = 2.093,
};

/* The ratio estimator's standard error, as a share of the ratio. NAN if either total is 0. */
static double relative_error(const struct ratio_block *blocks, size_t count)
{
    struct ratio_block total = {0};
    for (size_t i = 0; i < count; i++) {
        total.numerator += blocks[i].numerator;
        total.denominator += blocks[i].denominator;
    }
    if (total.numerator <= 0 || total.denominator <= 0)
        return NAN;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double residual =
            blocks[i].numerator / total.numerator - blocks[i].denominator / total.denominator;
        squares += residual * residual;
    }
    return sqrt(squares * (double)count / (double)(count - 1));
}

struct interval interval_of_ratio(double value, const struct ratio_block *blocks, size_t count)
{
    assert(count <= MOST_RATIO_BLOCKS);
    double error = count < FEWEST_RATIO_BLOCKS ? NAN : relative_error(blocks, count);
    if (isnan(error) || !(value > 0))
        return (struct interval){INTERVAL_TOO_FEW, value, NAN, NAN};
    double factor = exp(STUDENT_975[count] * error);
    return (struct interval){INTERVAL_GIVEN, value, value / factor, value * factor};
}

static double variance_of(struct proportion proportion)
{
    return proportion_share(proportion) * (1 - proportion_share(proportion)) /
           (double)proportion.trials;
}

/* Agresti and Caffo's interval (2000), which adds one success and one failure to each side. */
struct interval interval_of_share_difference(struct proportion before, struct proportion after)
{
    if (before.trials == 0 || after.trials == 0)
        return (struct interval){INTERVAL_TOO_FEW, NAN, NAN, NAN};
    struct proportion padded_before = {before.hits + 1, before.trials + 2};
    struct proportion padded_after = {after.hits + 1, after.trials + 2};
    double centre = proportion_share(padded_after) - proportion_share(padded_before);
    double margin = NORMAL_975 * sqrt(variance_of(padded_before) + variance_of(padded_after));
    return (struct interval){INTERVAL_GIVEN, proportion_share(after) - proportion_share(before),
                             fmax(-1, centre - margin), fmin(1, centre + margin)};
}
