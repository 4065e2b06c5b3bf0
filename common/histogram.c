#include "common/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

enum {
    STEP_BITS = 6,
    STEPS_PER_DOUBLING = 1 << STEP_BITS,
    EXACT_BELOW = 2 * STEPS_PER_DOUBLING,
};

int histogram_bucket_number(int64_t value)
{
    if (value < EXACT_BELOW)
        return value < 0 ? 0 : (int)value;
    int shift = 63 - __builtin_clzll((uint64_t)value) - STEP_BITS;
    return shift * STEPS_PER_DOUBLING + (int)(value >> shift);
}

int64_t histogram_bucket_value(const struct histogram_bucket *bucket)
{
    if (bucket->number < EXACT_BELOW)
        return bucket->number;
    int shift = bucket->number / STEPS_PER_DOUBLING - 1;
    int64_t lowest = (int64_t)(bucket->number - shift * STEPS_PER_DOUBLING) << shift;
    return lowest + (INT64_C(1) << (shift - 1));
}

static size_t position_of(const struct histogram *histogram, int number)
{
    size_t low = 0;
    size_t high = histogram->length;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (histogram->buckets[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Gives the bucket's position. If `guess` is that position, no search is needed. */
static size_t add_to_bucket(struct histogram *histogram, int number, int64_t count, size_t guess)
{
    bool is_right = guess < histogram->length && histogram->buckets[guess].number == number;
    size_t at = is_right ? guess : position_of(histogram, number);
    if (at == histogram->length || histogram->buckets[at].number != number) {
        histogram->buckets = memory_grow(histogram->buckets, &histogram->capacity,
                                         histogram->length + 1, sizeof *histogram->buckets);
        memmove(&histogram->buckets[at + 1], &histogram->buckets[at],
                (histogram->length - at) * sizeof *histogram->buckets);
        histogram->buckets[at] = (struct histogram_bucket){.number = number};
        histogram->length++;
    }
    histogram->buckets[at].count += count;
    histogram->total += count;
    return at;
}

void histogram_add(struct histogram *histogram, int64_t value_us)
{
    add_to_bucket(histogram, histogram_bucket_number(value_us), 1, 0);
}

void histogram_add_many(struct histogram *histogram, int64_t value_us, int64_t count)
{
    add_to_bucket(histogram, histogram_bucket_number(value_us), count, 0);
}

int64_t histogram_value_at(const struct histogram *histogram, int64_t rank)
{
    for (size_t i = 0; i < histogram->length; i++) {
        rank -= histogram->buckets[i].count;
        if (rank <= 0)
            return histogram_bucket_value(&histogram->buckets[i]);
    }
    return 0;
}

void histogram_encode(const struct histogram *histogram, struct buffer *out)
{
    int previous = 0;
    for (size_t i = 0; i < histogram->length; i++) {
        buffer_append_varint(out, (uint64_t)(histogram->buckets[i].number - previous));
        buffer_append_varint(out, (uint64_t)histogram->buckets[i].count);
        previous = histogram->buckets[i].number;
    }
}

void histogram_merge(struct histogram *histogram, const struct histogram *other)
{
    size_t at = 0;
    for (size_t i = 0; i < other->length; i++)
        at = add_to_bucket(histogram, other->buckets[i].number, other->buckets[i].count, at + 1);
}

bool histogram_merge_encoded(struct histogram *histogram, struct span encoded)
{
    uint64_t number = 0;
    size_t at = 0;
    while (encoded.length > 0) {
        uint64_t step = 0;
        uint64_t count = 0;
        if (!span_take_varint(&encoded, &step) || !span_take_varint(&encoded, &count))
            return false;
        if (step >= HISTOGRAM_BUCKET_LIMIT - number || count > UINT32_MAX)
            return false;
        number += step;
        at = add_to_bucket(histogram, (int)number, (int64_t)count, at + step);
    }
    return true;
}

void histogram_fini(struct histogram *histogram)
{
    free(histogram->buckets);
    *histogram = (struct histogram){0};
}
