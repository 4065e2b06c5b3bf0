/* coordinator/statistics/multiset.h: a compact set of integers with repeats, for exact ranks. Each
 * value takes a byte or two.
 *
 * They are held as a few sorted runs, each a list of the steps between values and of how often a
 * value repeats. Runs of like size are merged, as in a merge sort. A zeroed struct is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sorted_run {
    uint8_t *bytes;
    size_t length;
    int64_t count;
};

struct run_reader {
    const uint8_t *next;
    uint64_t value;
    int64_t repeats;
    int64_t left; /* after these repeats */
};

struct multiset {
    uint64_t *unsorted;
    size_t unsorted_count;
    size_t unsorted_capacity;
    struct sorted_run *runs; /* largest first */
    size_t run_count;
    size_t run_capacity;
    struct run_reader cursor; /* where the last rank was found */
};

/* The value is below 2^62. */
void multiset_add(struct multiset *multiset, uint64_t value);
void multiset_add_all(struct multiset *multiset, struct multiset *other);

/* The rank is from 1 to the count. Rising ranks are found fastest. */
uint64_t multiset_value_at(struct multiset *multiset, int64_t rank);

void multiset_fini(struct multiset *multiset);
