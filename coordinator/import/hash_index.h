/* coordinator/import/hash_index.h: finds a number by the 64-bit hash of a text, so that a reader
 * need not keep the text. Two texts with one hash count as equal. */
#pragma once

#include <glib.h>

#include "common/buffer.h"

/* The hash of these bytes after those that gave `before`, which is 0 for none. Never 0. */
uint64_t hash_continue(uint64_t before, struct span bytes);

/* A zeroed struct is empty. */
struct hash_index {
    GHashTable *table;
};

/* Numbers start at 1, and 0 means that the hash is not there. */
uint32_t hash_index_get(const struct hash_index *index, uint64_t hash);
void hash_index_set(struct hash_index *index, uint64_t hash, uint32_t number);
void hash_index_fini(struct hash_index *index);
