/* coordinator/statistics/multiset.h: a compact set of integers with repeats, for exact ranks. Each
 * value takes a byte or two.
 *
 * They are held as a few sorted runs. Runs of like size are merged, as in a merge sort. A zeroed
 * struct is empty. */
#pragma once

#include "coordinator/statistics/sorted_run.h"

struct multiset {
    uint64_t *unsorted;
    size_t unsorted_count;
    size_t unsorted_capacity;
    struct sorted_run *runs;
    size_t run_count;
    size_t run_capacity;
    struct rank_index *index; /* NULL until a rank is asked for */
};

/* The value is below 2^62. */
void multiset_add(struct multiset *multiset, uint64_t value);

/* The two then share memory, so they must stay on one thread. */
void multiset_add_all(struct multiset *multiset, struct multiset *other);

/* Gives memory back, for a set that is unlikely to grow further. */
void multiset_compact(struct multiset *multiset);

/* The rank is from 1 to the count. Rising ranks are found fastest. */
uint64_t multiset_value_at(struct multiset *multiset, int64_t rank);

void multiset_fini(struct multiset *multiset);
