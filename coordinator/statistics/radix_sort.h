/* coordinator/statistics/radix_sort.h: a stable sort by integer keys, several times as fast as
 * qsort. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sort_item {
    uint64_t key;
    size_t position; /* of what it stands for, in an array of the caller's */
};

void radix_sort(struct sort_item *items, size_t count);

/* Keys that are in the order of the numbers. A double must not be NAN. */
uint64_t sort_key_of_integer(int64_t number);
uint64_t sort_key_of_double(double number);
