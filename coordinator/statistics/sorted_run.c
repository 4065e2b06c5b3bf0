#include "coordinator/statistics/sorted_run.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* An entry is a varint of twice the step from the value before, plus one if a varint of its repeats
 * follows. No processor can predict whether a step takes one byte or two, or whether a value
 * repeats, so those cases have no branches. They touch a byte past their own, hence the padding. */
enum {
    LONGEST_ENTRY_BYTES = 20,
    PADDING_BYTES = 1,
    VARINT_BITS = 7,
    VARINT_MORE = 1 << VARINT_BITS,
};

static const uint64_t PAST_THE_END = UINT64_MAX;

struct run_writer {
    uint8_t *start;
    uint8_t *next;
    uint64_t value;
    int64_t count;
};

static inline uint8_t *put_varint(uint8_t *next, uint64_t number)
{
    for (; number >> (2 * VARINT_BITS) != 0; number >>= VARINT_BITS)
        *next++ = (uint8_t)(number | VARINT_MORE);
    uint64_t more = number >= VARINT_MORE;
    next[0] = (uint8_t)(number | more << VARINT_BITS);
    next[1] = (uint8_t)(number >> VARINT_BITS);
    return next + 1 + more;
}

static inline void put_entry(struct run_writer *writer, uint64_t value, int64_t repeats)
{
    uint64_t is_repeated = repeats > 1;
    writer->next = put_varint(writer->next, (value - writer->value) << 1 | is_repeated);
    if (repeats >= VARINT_MORE) {
        writer->next = put_varint(writer->next, (uint64_t)repeats);
    } else {
        *writer->next = (uint8_t)repeats;
        writer->next += is_repeated;
    }
    writer->value = value;
    writer->count += repeats;
}

static struct run_writer begin_run(size_t most_bytes)
{
    uint8_t *bytes = memory_checked(malloc(most_bytes + LONGEST_ENTRY_BYTES));
    return (struct run_writer){.start = bytes, .next = bytes};
}

static struct sorted_run end_run(struct run_writer writer)
{
    size_t length = (size_t)(writer.next - writer.start);
    memset(writer.next, 0, PADDING_BYTES);
    uint8_t *bytes = g_rc_box_dup(length + PADDING_BYTES, writer.start);
    free(writer.start);
    return (struct sorted_run){bytes, length, writer.count};
}

static inline uint64_t take_long_varint(struct run_reader *reader)
{
    uint64_t number = *reader->next % VARINT_MORE;
    for (unsigned shift = VARINT_BITS; *reader->next++ >= VARINT_MORE; shift += VARINT_BITS)
        number |= (uint64_t)(*reader->next % VARINT_MORE) << shift;
    return number;
}

static inline uint64_t take_varint(struct run_reader *reader)
{
    uint64_t first = reader->next[0];
    uint64_t second = reader->next[1];
    if (first & second & VARINT_MORE)
        return take_long_varint(reader);
    uint64_t more = first >> VARINT_BITS;
    reader->next += 1 + more;
    return first % VARINT_MORE | (second * more) << VARINT_BITS;
}

static inline int64_t take_repeats(struct run_reader *reader, uint64_t is_repeated)
{
    uint64_t first = reader->next[0] * is_repeated;
    if (first >= VARINT_MORE)
        return (int64_t)take_long_varint(reader);
    reader->next += is_repeated;
    return (int64_t)(first + 1 - is_repeated);
}

static inline void take_entry(struct run_reader *reader)
{
    if (reader->left == 0) {
        reader->value = PAST_THE_END;
        return;
    }
    uint64_t head = take_varint(reader);
    reader->value += head >> 1;
    reader->repeats = take_repeats(reader, head & 1);
    reader->left -= reader->repeats;
}

struct run_reader run_reader_start(const struct sorted_run *run)
{
    struct run_reader reader = {.next = run->bytes, .left = run->count};
    take_entry(&reader);
    return reader;
}

void run_reader_advance(struct run_reader *reader, int64_t left)
{
    struct run_reader place = *reader;
    while (place.left > left)
        take_entry(&place);
    *reader = place;
}

struct sorted_run sorted_run_of(const uint64_t *sorted_values, size_t count)
{
    struct run_writer writer = begin_run(count * LONGEST_ENTRY_BYTES);
    for (size_t first = 0, next = 1; first < count; next++) {
        if (next < count && sorted_values[next] == sorted_values[first])
            continue;
        put_entry(&writer, sorted_values[first], (int64_t)(next - first));
        first = next;
    }
    return end_run(writer);
}

/* Runs are merged by a counting sort of one range of values after another. That compares nothing,
 * so many runs cost no more than two. */
enum {
    WORD_BITS = 64,
    RANGE_WORDS = 128,
    RANGE_VALUES = RANGE_WORDS * WORD_BITS,
};

struct range_counts {
    uint64_t first_value;
    uint64_t used_words[RANGE_WORDS / WORD_BITS]; /* a bit for each word of `used_values` */
    uint64_t used_values[RANGE_WORDS];            /* a bit for each of `repeats` that is not 0 */
    int64_t repeats[RANGE_VALUES];
};

static inline uint64_t bit_at(size_t index)
{
    return UINT64_C(1) << index % WORD_BITS;
}

static inline size_t take_lowest_bit(uint64_t *bits)
{
    size_t lowest = (size_t)__builtin_ctzll(*bits);
    *bits &= *bits - 1;
    return lowest;
}

static void count_range(struct range_counts *range, struct run_reader *reader)
{
    struct run_reader place = *reader;
    uint64_t first_value = range->first_value;
    for (; place.value - first_value < RANGE_VALUES; take_entry(&place)) {
        size_t index = place.value - first_value;
        size_t word = index / WORD_BITS;
        range->repeats[index] += place.repeats;
        range->used_values[word] |= bit_at(index);
        range->used_words[word / WORD_BITS] |= bit_at(word);
    }
    *reader = place;
}

/* Leaves the range empty. */
static struct run_writer write_range(struct run_writer writer, struct range_counts *range)
{
    uint64_t first_value = range->first_value;
    for (size_t group = 0; group < ARRAY_LENGTH(range->used_words); group++) {
        while (range->used_words[group] != 0) {
            size_t word = group * WORD_BITS + take_lowest_bit(&range->used_words[group]);
            for (uint64_t used = range->used_values[word]; used != 0;) {
                size_t index = word * WORD_BITS + take_lowest_bit(&used);
                put_entry(&writer, first_value + index, range->repeats[index]);
                range->repeats[index] = 0;
            }
            range->used_values[word] = 0;
        }
    }
    return writer;
}

static uint64_t least_value(const struct run_reader *readers, size_t count)
{
    uint64_t value = PAST_THE_END;
    for (size_t i = 0; i < count; i++)
        value = MIN(value, readers[i].value);
    return value;
}

struct sorted_run sorted_run_merge(const struct sorted_run *runs, size_t run_count)
{
    struct run_reader *readers = memory_new(run_count, sizeof *readers);
    size_t most_bytes = 0;
    for (size_t i = 0; i < run_count; i++) {
        readers[i] = run_reader_start(&runs[i]);
        most_bytes += runs[i].length;
    }
    struct run_writer writer = begin_run(most_bytes);
    struct range_counts *range = memory_new(1, sizeof *range);
    range->first_value = least_value(readers, run_count);
    while (range->first_value != PAST_THE_END) {
        for (size_t i = 0; i < run_count; i++)
            count_range(range, &readers[i]);
        writer = write_range(writer, range);
        range->first_value = least_value(readers, run_count);
    }
    free(range);
    free(readers);
    return end_run(writer);
}

struct sorted_run sorted_run_share(const struct sorted_run *run)
{
    return (struct sorted_run){g_rc_box_acquire(run->bytes), run->length, run->count};
}

void sorted_run_release(struct sorted_run *run)
{
    g_rc_box_release(run->bytes);
}
