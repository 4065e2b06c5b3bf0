/* coordinator/statistics/samples.h: every value of one metric, for exact percentiles.
 * A zeroed struct is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sample {
    double value;
    int64_t at_us; /* when its request was due */
};

struct samples {
    struct sample *items;
    size_t count;
    size_t capacity;
    double sum;
    bool sorted;
};

void samples_add(struct samples *samples, double value, int64_t at_us);
void samples_fini(struct samples *samples);

/* Nearest rank: the smallest value that at least `percent` of them do not exceed. 0 gives the
 * least. NAN if there are none. */
double samples_percentile(struct samples *samples, double percent);
double samples_value_at(struct samples *samples, int64_t rank); /* from 1 to the count */
double samples_mean(const struct samples *samples);
double samples_deviation(const struct samples *samples);

double rounded_to_thousandths(double value);

/* From 1 to `count`, in whole numbers, so that 95% of 100 is never 96. */
int64_t nearest_rank(int64_t count, double percent);
