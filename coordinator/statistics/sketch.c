#include "coordinator/statistics/sketch.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/statistics/samples.h"

/* Only a broken agent reports more. These keep a value within the histogram, and a sum within an
 * integer. */
static const double LARGEST_VALUE = 0x1p51;
static const double LARGEST_SUM = 0x1p62;
static const uint64_t LARGEST_COUNT = UINT64_C(1) << 48;

enum {
    SPARE_BUCKETS = 64
};

static double units_in_one(const struct metric *metric)
{
    return metric->unit == UNIT_TOKENS ? 1 : 1000;
}

/* Widens the range of buckets, with some to spare, so that it has that one. */
static void make_room(struct sketch *sketch, size_t bucket)
{
    size_t first = bucket - MIN(bucket, SPARE_BUCKETS);
    size_t end = MIN(bucket + SPARE_BUCKETS, HISTOGRAM_BUCKET_LIMIT);
    if (sketch->counts) {
        first = MIN(first, sketch->first_bucket);
        end = MAX(end, sketch->first_bucket + sketch->bucket_count);
    }
    int64_t *counts = memory_new(end - first, sizeof *counts);
    for (size_t i = 0; sketch->counts && i < sketch->bucket_count; i++)
        counts[sketch->first_bucket - first + i] = sketch->counts[i];
    free(sketch->counts);
    sketch->counts = counts;
    sketch->first_bucket = first;
    sketch->bucket_count = end - first;
}

static bool has_room(const struct sketch *sketch, size_t bucket)
{
    return bucket - sketch->first_bucket < sketch->bucket_count; /* a lower one wraps around */
}

static void add_to_bucket(struct sketch *sketch, size_t bucket, int64_t count)
{
    if (!has_room(sketch, bucket))
        make_room(sketch, bucket);
    sketch->counts[bucket - sketch->first_bucket] += count;
    sketch->count += count;
}

/* Call it before the buckets get the values. */
static void add_totals(struct sketch *sketch, double sum, int64_t lowest, int64_t highest)
{
    sketch->least = sketch->count == 0 ? lowest : least(sketch->least, lowest);
    sketch->greatest = greatest(sketch->greatest, highest);
    sketch->sum += sum;
}

void sketch_add(struct sketch *sketch, const struct metric *metric, double value)
{
    double units = fmin(fmax(0, value * units_in_one(metric)), LARGEST_VALUE);
    add_totals(sketch, units, llround(units), llround(units));
    add_to_bucket(sketch, histogram_bucket_number(llround(units)), 1);
}

/* The shortest gap is known only by its bucket. */
void sketch_add_gaps(struct sketch *sketch, const struct token_gaps *gaps)
{
    const struct histogram *histogram = &gaps->histogram;
    if (histogram->total == 0)
        return;
    add_totals(sketch, (double)greatest(0, gaps->sum_us), histogram_value_at(histogram, 1),
               gaps->longest_us);
    for (size_t i = 0; i < histogram->length; i++)
        add_to_bucket(sketch, histogram->buckets[i].number, histogram->buckets[i].count);
}

void sketch_merge(struct sketch *sketch, const struct sketch *other)
{
    if (other->count == 0)
        return;
    add_totals(sketch, other->sum, other->least, other->greatest);
    for (size_t i = 0; i < other->bucket_count; i++) {
        if (other->counts[i] > 0)
            add_to_bucket(sketch, other->first_bucket + i, other->counts[i]);
    }
}

void sketch_fini(struct sketch *sketch)
{
    free(sketch->counts);
    *sketch = (struct sketch){0};
}

/* After the totals come two varints for each bucket in use: the step to it, and its count. */
void sketch_encode(const struct sketch *sketch, struct buffer *out)
{
    if (sketch->count == 0)
        return;
    buffer_append_varint(out, (uint64_t)llround(fmin(sketch->sum, LARGEST_SUM)));
    buffer_append_varint(out, (uint64_t)sketch->least);
    buffer_append_varint(out, (uint64_t)sketch->greatest);
    size_t previous = 0;
    for (size_t i = 0; i < sketch->bucket_count; i++) {
        if (sketch->counts[i] == 0)
            continue;
        buffer_append_varint(out, sketch->first_bucket + i - previous);
        buffer_append_varint(out, (uint64_t)sketch->counts[i]);
        previous = sketch->first_bucket + i;
    }
}

/* Adds pairs for as long as each is two single bytes, for a bucket that has room, and gives the
 * last bucket. Nearly all are, and a year's history has some 150 million. */
static size_t add_simple_pairs(struct sketch *sketch, struct span *encoded, size_t bucket)
{
    const unsigned char *bytes = (const unsigned char *)encoded->data;
    const struct sketch range = *sketch;
    const size_t length = encoded->length;
    int64_t added = 0;
    size_t at = 0;
    for (; at + 2 <= length; at += 2) {
        unsigned step = bytes[at];
        unsigned count = bytes[at + 1];
        if ((step | count) >= 0x80 || !has_room(&range, bucket + step))
            break;
        bucket += step;
        range.counts[bucket - range.first_bucket] += count;
        added += count;
    }
    sketch->count += added;
    *encoded = span_after(*encoded, at);
    return bucket;
}

bool sketch_merge_encoded(struct sketch *sketch, struct span encoded)
{
    uint64_t sum = 0;
    uint64_t lowest = 0;
    uint64_t highest = 0;
    if (encoded.length == 0)
        return true;
    if (!span_take_varint(&encoded, &sum) || !span_take_varint(&encoded, &lowest) ||
        !span_take_varint(&encoded, &highest))
        return false;
    add_totals(sketch, (double)sum, (int64_t)lowest, (int64_t)highest);
    for (size_t bucket = 0; encoded.length > 0;) {
        uint64_t step = 0;
        uint64_t count = 0;
        if (!span_take_varint(&encoded, &step) || !span_take_varint(&encoded, &count) ||
            step >= HISTOGRAM_BUCKET_LIMIT - bucket || count > LARGEST_COUNT)
            return false;
        add_to_bucket(sketch, bucket + step, (int64_t)count);
        bucket = add_simple_pairs(sketch, &encoded, bucket + step);
    }
    return true;
}

double sketch_mean(const struct sketch *sketch, const struct metric *metric)
{
    return sketch->count == 0 ? NAN : sketch->sum / (double)sketch->count / units_in_one(metric);
}

static int64_t bucket_value_at(const struct sketch *sketch, int64_t rank)
{
    size_t i = 0;
    for (; rank > sketch->counts[i]; i++)
        rank -= sketch->counts[i];
    return histogram_bucket_value(
        &(struct histogram_bucket){.number = (int)(sketch->first_bucket + i)});
}

static int64_t units_at(const struct sketch *sketch, int64_t rank)
{
    if (rank >= sketch->count)
        return sketch->greatest;
    int64_t units = rank == 1 ? sketch->least : bucket_value_at(sketch, rank);
    return least(greatest(units, sketch->least), sketch->greatest);
}

double sketch_percentile(const struct sketch *sketch, const struct metric *metric, double percent)
{
    if (sketch->count == 0)
        return NAN;
    return (double)units_at(sketch, nearest_rank(sketch->count, percent)) / units_in_one(metric);
}
