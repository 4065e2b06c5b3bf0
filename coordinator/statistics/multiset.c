#include "coordinator/statistics/multiset.h"

#include <stdbool.h>
#include <stdlib.h>

#include "common/memory.h"

enum {
    MOST_UNSORTED = 4096,
    RUNS_PER_MERGE = 16,
    MOST_COPIED = 256, /* values; more are sorted once, and shared */
    MOST_SHARED_RUNS = 256,
    VALUES_PER_CACHE_LINE = 8,
    RANKS_PER_MARK = 1024,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

/* Places in the one run that is left, so that a search need not begin at its start. */
struct rank_index {
    struct run_reader cursor;  /* where the last rank was found */
    struct run_reader marks[]; /* at rank 1, and then at every RANKS_PER_MARK ranks */
};

static void merge_last(struct multiset *multiset, size_t count)
{
    struct sorted_run *first = &multiset->runs[multiset->run_count - count];
    struct sorted_run merged = sorted_run_merge(first, count);
    for (size_t i = 0; i < count; i++)
        sorted_run_release(&first[i]);
    *first = merged;
    multiset->run_count -= count - 1;
}

/* A run that is itself the result of such a merge waits for others of its size. */
static bool has_runs_to_merge(const struct multiset *multiset)
{
    if (multiset->run_count < RUNS_PER_MERGE)
        return false;
    const struct sorted_run *first = &multiset->runs[multiset->run_count - RUNS_PER_MERGE];
    return first->count < first[RUNS_PER_MERGE - 1].count * (RUNS_PER_MERGE / 2);
}

static void push_run(struct multiset *multiset, struct sorted_run run)
{
    multiset->runs =
        memory_grow(multiset->runs, &multiset->run_capacity, multiset->run_count + 1, sizeof run);
    multiset->runs[multiset->run_count++] = run;
    free(multiset->index);
    multiset->index = NULL;
}

static void sort_by_digit(uint64_t *sorted, const uint64_t *values, size_t count, unsigned shift)
{
    uint32_t places[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        places[(values[i] >> shift) % DIGITS]++;
    for (uint32_t digit = 0, next = 0; digit < DIGITS; digit++) {
        uint32_t with_digit = places[digit];
        places[digit] = next;
        next += with_digit;
    }
    for (size_t i = 0; i < count; i++)
        sorted[places[(values[i] >> shift) % DIGITS]++] = values[i];
}

/* A radix sort, over the digits in which the values differ; qsort takes ten times as long. Gives
 * whichever of the two arrays then holds them. */
static const uint64_t *sort(uint64_t *values, uint64_t *spare, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= values[i] ^ values[0];
    while (differing != 0) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        uint64_t *sorted = spare;
        sort_by_digit(sorted, values, count, shift);
        spare = values;
        values = sorted;
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    return values;
}

static void sort_into_run(struct multiset *multiset)
{
    uint64_t spare[MOST_UNSORTED];
    size_t count = multiset->unsorted_count;
    multiset->unsorted_count = 0;
    push_run(multiset, sorted_run_of(sort(multiset->unsorted, spare, count), count));
    while (has_runs_to_merge(multiset))
        merge_last(multiset, RUNS_PER_MERGE);
}

void multiset_compact(struct multiset *multiset)
{
    if (multiset->unsorted_count > 0)
        sort_into_run(multiset);
    free(multiset->unsorted);
    multiset->unsorted = NULL;
    multiset->unsorted_capacity = 0;
}

static void settle(struct multiset *multiset)
{
    multiset_compact(multiset);
    if (multiset->run_count > 1)
        merge_last(multiset, multiset->run_count);
}

void multiset_add(struct multiset *multiset, uint64_t value)
{
    if (multiset->unsorted_count == multiset->unsorted_capacity)
        multiset->unsorted = memory_grow(multiset->unsorted, &multiset->unsorted_capacity,
                                         multiset->unsorted_count + 1, sizeof value);
    multiset->unsorted[multiset->unsorted_count++] = value;
    /* A report fills hundreds of these in turn, which is more than the processor can follow. */
    if (multiset->unsorted_count + VALUES_PER_CACHE_LINE < multiset->unsorted_capacity)
        __builtin_prefetch(&multiset->unsorted[multiset->unsorted_count + VALUES_PER_CACHE_LINE]);
    if (multiset->unsorted_count == MOST_UNSORTED)
        sort_into_run(multiset);
}

void multiset_add_all(struct multiset *multiset, struct multiset *other)
{
    if (other->run_count == 0 && other->unsorted_count <= MOST_COPIED) {
        for (size_t i = 0; i < other->unsorted_count; i++)
            multiset_add(multiset, other->unsorted[i]);
        return;
    }
    settle(other);
    push_run(multiset, sorted_run_share(&other->runs[0]));
    if (multiset->run_count >= MOST_SHARED_RUNS)
        settle(multiset);
}

static struct rank_index *index_ranks(const struct sorted_run *run)
{
    size_t mark_count = (size_t)(run->count - 1) / RANKS_PER_MARK + 1;
    struct rank_index *index = memory_new(1, sizeof *index + mark_count * sizeof *index->marks);
    struct run_reader reader = run_reader_start(run);
    index->cursor = reader;
    for (size_t mark = 0; mark < mark_count; mark++) {
        run_reader_advance(&reader, run->count - 1 - (int64_t)mark * RANKS_PER_MARK);
        index->marks[mark] = reader;
    }
    return index;
}

uint64_t multiset_value_at(struct multiset *multiset, int64_t rank)
{
    if (multiset->unsorted_count > 0 || !multiset->index) {
        settle(multiset);
        multiset->index = index_ranks(&multiset->runs[0]);
    }
    struct run_reader *cursor = &multiset->index->cursor;
    const struct run_reader *mark = &multiset->index->marks[(rank - 1) / RANKS_PER_MARK];
    int64_t above = multiset->runs[0].count - rank;
    if (above >= cursor->left + cursor->repeats || mark->left < cursor->left)
        *cursor = *mark;
    run_reader_advance(cursor, above);
    return cursor->value;
}

void multiset_fini(struct multiset *multiset)
{
    for (size_t i = 0; i < multiset->run_count; i++)
        sorted_run_release(&multiset->runs[i]);
    free(multiset->runs);
    free(multiset->unsorted);
    free(multiset->index);
    *multiset = (struct multiset){0};
}
