/* common/histogram.h: counts of microsecond values in logarithmic buckets.
 *
 * A bucket's value is within 0.8% of anything counted in it, and values under 128 are exact. Only
 * buckets in use take memory. Merging loses nothing further. A zeroed struct is empty. The bucket
 * numbering and the encoding are part of the store's format. */
#pragma once

#include "common/buffer.h"

/* Buckets are numbered from 0, and a valid encoding stays below this. */
enum {
    HISTOGRAM_BUCKET_LIMIT = 48 * 64
};

struct histogram_bucket {
    int number;
    int64_t count;
};

struct histogram {
    struct histogram_bucket *buckets; /* ascending */
    size_t length;
    size_t capacity;
    int64_t total;
};

void histogram_add(struct histogram *histogram, int64_t value_us);
void histogram_add_many(struct histogram *histogram, int64_t value_us, int64_t count);
int histogram_bucket_number(int64_t value_us);
int64_t histogram_bucket_value(const struct histogram_bucket *bucket);

/* The value at a rank from 1 to the total. */
int64_t histogram_value_at(const struct histogram *histogram, int64_t rank);

/* Writes two varints for each bucket: its number minus the previous one's, and its count. */
void histogram_encode(const struct histogram *histogram, struct buffer *out);

void histogram_merge(struct histogram *histogram, const struct histogram *other);

/* Adds an encoded histogram; false if the bytes are not one. */
bool histogram_merge_encoded(struct histogram *histogram, struct span encoded);

void histogram_fini(struct histogram *histogram);
