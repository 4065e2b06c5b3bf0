#include "coordinator/import/hash_index.h"

#include "common/random.h"

/* FNV-1a, and then SplitMix64 to spread its bits. */
uint64_t hash_continue(uint64_t before, struct span bytes)
{
    struct random mixer = {before ^ UINT64_C(0xcbf29ce484222325)};
    for (size_t i = 0; i < bytes.length; i++)
        mixer.state = (mixer.state ^ (unsigned char)bytes.data[i]) * UINT64_C(0x100000001b3);
    uint64_t hash = random_bits(&mixer);
    return hash ? hash : 1;
}

uint32_t hash_index_get(const struct hash_index *index, uint64_t hash)
{
    return index->table ? GPOINTER_TO_UINT(g_hash_table_lookup(index->table, &hash)) : 0;
}

void hash_index_set(struct hash_index *index, uint64_t hash, uint32_t number)
{
    if (!index->table)
        index->table = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is GLib's way to store a number.
    g_hash_table_insert(index->table, g_memdup2(&hash, sizeof hash), GUINT_TO_POINTER(number));
}

void hash_index_fini(struct hash_index *index)
{
    if (index->table)
        g_hash_table_destroy(index->table);
    index->table = NULL;
}
