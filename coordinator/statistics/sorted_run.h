/* coordinator/statistics/sorted_run.h: integers below 2^62 in rising order, with repeats, at a byte
 * or two for each distinct value. A run never changes, so several owners on one thread can share
 * it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sorted_run {
    uint8_t *bytes;
    size_t length;
    int64_t count;
};

/* Release each result with sorted_run_release. */
struct sorted_run sorted_run_of(const uint64_t *sorted_values, size_t count);
struct sorted_run sorted_run_merge(const struct sorted_run *runs, size_t run_count);
struct sorted_run sorted_run_share(const struct sorted_run *run);
void sorted_run_release(struct sorted_run *run);

/* A place in a run. A copy of it can go on from there. */
struct run_reader {
    const uint8_t *next;
    uint64_t value;
    int64_t repeats;
    int64_t left; /* after these repeats */
};

/* At the least value. */
struct run_reader run_reader_start(const struct sorted_run *run);

/* Goes on to the first value that has at most `left` values above it. */
void run_reader_advance(struct run_reader *reader, int64_t left);
