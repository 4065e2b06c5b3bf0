/* coordinator/statistics/samples.h: every value of one metric, for exact percentiles.
 *
 * A value that comes with its time takes 16 bytes. A value without a time takes about one byte, and
 * is kept to the thousandth, as reports show it. A zeroed struct is empty. */
#pragma once

#include <stdbool.h>

#include "coordinator/statistics/multiset.h"

#define UNTIMED INT64_MIN

struct sample {
    double value;
    int64_t at_us; /* when its request was due */
};

struct samples {
    size_t count;
    double sum;
    double squares; /* of the distances from the mean */

    struct sample *timed;
    size_t timed_count;
    size_t timed_capacity;
    bool sorted;

    struct multiset packed; /* the untimed values */
    bool has_packed_timed;  /* the timed ones were added to `packed`, to find a rank among all */
};

/* Add nothing after asking for a rank. */
void samples_add(struct samples *samples, double value, int64_t at_us);
void samples_add_all(struct samples *samples, struct samples *other);
void samples_sort_timed(struct samples *samples);
void samples_fini(struct samples *samples);

/* Nearest rank: the smallest value that at least `percent` of them do not exceed. 0 gives the
 * least. NAN if there are none. */
double samples_percentile(struct samples *samples, double percent);
double samples_value_at(struct samples *samples, int64_t rank); /* from 1 to the count */
double samples_mean(const struct samples *samples);
double samples_deviation(const struct samples *samples);

double rounded_to_thousandths(double value);

/* A measured number as every report gives it: to the thousandth, and NAN unless it is finite. */
double reported_figure(double value);

/* From 1 to `count`, in whole numbers, so that 95% of 100 is never 96. */
int64_t nearest_rank(int64_t count, double percent);
