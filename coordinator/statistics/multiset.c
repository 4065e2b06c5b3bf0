#include "coordinator/statistics/multiset.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

enum {
    MOST_UNSORTED = 1024,
    LONGEST_ENTRY_BYTES = 20,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

/* An entry is a varint of twice the step, plus one if a varint of its repeats follows. */
struct run_writer {
    uint8_t *start;
    uint8_t *next;
    uint64_t value;
    int64_t count;
};

static inline void put_varint(struct run_writer *writer, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *writer->next++ = (uint8_t)(number | 0x80);
    *writer->next++ = (uint8_t)number;
}

static inline void put_entry(struct run_writer *writer, uint64_t value, int64_t repeats)
{
    put_varint(writer, (value - writer->value) << 1 | (repeats > 1));
    if (repeats > 1)
        put_varint(writer, (uint64_t)repeats);
    writer->value = value;
    writer->count += repeats;
}

static struct run_writer begin_run(size_t most_bytes)
{
    uint8_t *bytes = memory_checked(malloc(most_bytes + LONGEST_ENTRY_BYTES));
    return (struct run_writer){.start = bytes, .next = bytes};
}

static struct sorted_run end_run(const struct run_writer *writer)
{
    size_t length = (size_t)(writer->next - writer->start);
    return (struct sorted_run){memory_checked(realloc(writer->start, length + 1)), length,
                               writer->count};
}

static inline uint64_t take_varint(struct run_reader *reader)
{
    uint64_t number = *reader->next & 0x7f;
    for (unsigned shift = 7; *reader->next++ >= 0x80; shift += 7)
        number |= (uint64_t)(*reader->next & 0x7f) << shift;
    return number;
}

/* Past the end, the value is above any other. */
static inline void take_entry(struct run_reader *reader)
{
    if (reader->left == 0) {
        reader->value = UINT64_MAX;
        return;
    }
    uint64_t head = take_varint(reader);
    reader->value += head >> 1;
    reader->repeats = head & 1 ? (int64_t)take_varint(reader) : 1;
    reader->left -= reader->repeats;
}

static struct run_reader read_run(const struct sorted_run *run)
{
    struct run_reader reader = {.next = run->bytes, .left = run->count};
    take_entry(&reader);
    return reader;
}

static struct sorted_run merge(const struct sorted_run *first, const struct sorted_run *second)
{
    struct run_writer writer = begin_run(first->length + second->length);
    struct run_reader left = read_run(first);
    struct run_reader right = read_run(second);
    while (left.value != UINT64_MAX || right.value != UINT64_MAX) {
        if (left.value < right.value) {
            put_entry(&writer, left.value, left.repeats);
            take_entry(&left);
        } else if (right.value < left.value) {
            put_entry(&writer, right.value, right.repeats);
            take_entry(&right);
        } else {
            put_entry(&writer, left.value, left.repeats + right.repeats);
            take_entry(&left);
            take_entry(&right);
        }
    }
    return end_run(&writer);
}

static void merge_last_two(struct multiset *multiset)
{
    struct sorted_run *last = &multiset->runs[--multiset->run_count];
    struct sorted_run merged = merge(last - 1, last);
    free(last[-1].bytes);
    free(last->bytes);
    last[-1] = merged;
}

static void push_run(struct multiset *multiset, struct sorted_run run)
{
    multiset->runs =
        memory_grow(multiset->runs, &multiset->run_capacity, multiset->run_count + 1, sizeof run);
    multiset->runs[multiset->run_count++] = run;
    multiset->cursor = (struct run_reader){0};
    while (multiset->run_count > 1 && multiset->runs[multiset->run_count - 2].count <=
                                          multiset->runs[multiset->run_count - 1].count)
        merge_last_two(multiset);
}

static void sort_by_digit(uint64_t *values, size_t count, unsigned shift)
{
    uint64_t sorted[MOST_UNSORTED];
    uint16_t places[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(values[i] >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        places[digit] = (uint16_t)(places[digit] + places[digit - 1]);
    for (size_t i = 0; i < count; i++)
        sorted[places[(values[i] >> shift) % DIGITS]++] = values[i];
    memcpy(values, sorted, count * sizeof *values);
}

/* A radix sort, over the digits in which the values differ; qsort takes ten times as long. */
static void sort(uint64_t *values, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= values[i] ^ values[0];
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS != 0)
            sort_by_digit(values, count, shift);
    }
}

static void sort_into_run(struct multiset *multiset)
{
    const uint64_t *values = multiset->unsorted;
    size_t count = multiset->unsorted_count;
    if (count == 0)
        return;
    sort(multiset->unsorted, count);
    struct run_writer writer = begin_run(count * LONGEST_ENTRY_BYTES);
    for (size_t first = 0, next = 1; first < count; next++) {
        if (next < count && values[next] == values[first])
            continue;
        put_entry(&writer, values[first], (int64_t)(next - first));
        first = next;
    }
    multiset->unsorted_count = 0;
    push_run(multiset, end_run(&writer));
}

static void settle(struct multiset *multiset)
{
    sort_into_run(multiset);
    while (multiset->run_count > 1)
        merge_last_two(multiset);
}

void multiset_add(struct multiset *multiset, uint64_t value)
{
    if (multiset->unsorted_count == multiset->unsorted_capacity)
        multiset->unsorted = memory_grow(multiset->unsorted, &multiset->unsorted_capacity,
                                         multiset->unsorted_count + 1, sizeof value);
    multiset->unsorted[multiset->unsorted_count++] = value;
    if (multiset->unsorted_count == MOST_UNSORTED)
        sort_into_run(multiset);
}

void multiset_add_all(struct multiset *multiset, struct multiset *other)
{
    settle(other);
    if (other->run_count == 0)
        return;
    struct sorted_run copy = other->runs[0];
    copy.bytes = memory_new(copy.length, 1);
    memcpy(copy.bytes, other->runs[0].bytes, copy.length);
    push_run(multiset, copy);
}

uint64_t multiset_value_at(struct multiset *multiset, int64_t rank)
{
    settle(multiset);
    struct run_reader *reader = &multiset->cursor;
    int64_t above = multiset->runs[0].count - rank;
    if (!reader->next || above >= reader->left + reader->repeats)
        *reader = read_run(&multiset->runs[0]);
    while (above < reader->left)
        take_entry(reader);
    return reader->value;
}

void multiset_fini(struct multiset *multiset)
{
    for (size_t i = 0; i < multiset->run_count; i++)
        free(multiset->runs[i].bytes);
    free(multiset->runs);
    free(multiset->unsorted);
    *multiset = (struct multiset){0};
}
