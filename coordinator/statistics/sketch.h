/* coordinator/statistics/sketch.h: many values of one metric in little room, as a histogram.
 *
 * The count, the mean, the least and the greatest are exact. Any other percentile is within 0.8%,
 * however many sketches were merged. A zeroed struct is empty, and its figures are NAN. The
 * encoding is part of the store's format. */
#pragma once

#include "coordinator/statistics/metric.h"
#include "coordinator/statistics/token_gaps.h"

/* It counts whole units: tokens, or else thousandths of the metric's unit. */
struct sketch {
    int64_t *counts; /* of every bucket of common/histogram.h in a range, so that merging is fast */
    size_t first_bucket;
    size_t bucket_count;

    int64_t count;
    double sum;
    int64_t least;
    int64_t greatest;
};

/* `value` is in the metric's unit. */
void sketch_add(struct sketch *sketch, const struct metric *metric, double value);
void sketch_add_gaps(struct sketch *sketch, const struct token_gaps *gaps);
void sketch_merge(struct sketch *sketch, const struct sketch *other);
void sketch_fini(struct sketch *sketch);

/* An empty sketch has no bytes. */
void sketch_encode(const struct sketch *sketch, struct buffer *out);

/* False if the bytes are not a sketch. */
bool sketch_merge_encoded(struct sketch *sketch, struct span encoded);

/* In the metric's unit. */
double sketch_mean(const struct sketch *sketch, const struct metric *metric);
double sketch_percentile(const struct sketch *sketch, const struct metric *metric, double percent);
