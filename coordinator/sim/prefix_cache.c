#include "coordinator/sim/prefix_cache.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/memory.h"

struct block {
    uint64_t hash; /* first, so that a block is its own key */
    int64_t stored_ns;
    TAILQ_ENTRY(block) age_entry;
};

struct prefix_cache {
    int64_t capacity_blocks;
    int64_t lifetime_ns;
    GHashTable *blocks; /* a set, which owns them */
    TAILQ_HEAD(, block) oldest_first;
};

/* The hash is FNV-1a. */
struct hashed_prompt hashed_prompt_of(const char *text)
{
    struct hashed_prompt prompt = {0};
    size_t capacity = 0;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *at = text; *at; at++) {
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
        bool ends_word = !g_ascii_isspace(at[0]) && (!at[1] || g_ascii_isspace(at[1]));
        if (!ends_word || ++prompt.tokens % CACHE_BLOCK_TOKENS != 0)
            continue;
        prompt.blocks = memory_grow(prompt.blocks, &capacity, prompt.block_count + 1, sizeof hash);
        prompt.blocks[prompt.block_count++] = hash;
    }
    return prompt;
}

void hashed_prompt_fini(struct hashed_prompt *prompt)
{
    free(prompt->blocks);
    *prompt = (struct hashed_prompt){0};
}

struct prefix_cache *prefix_cache_new(int64_t capacity_tokens, int64_t lifetime_ns)
{
    struct prefix_cache *cache = memory_new(1, sizeof *cache);
    cache->capacity_blocks = capacity_tokens / CACHE_BLOCK_TOKENS;
    cache->lifetime_ns = lifetime_ns;
    cache->blocks = g_hash_table_new_full(g_int64_hash, g_int64_equal, free, NULL);
    TAILQ_INIT(&cache->oldest_first);
    return cache;
}

void prefix_cache_free(struct prefix_cache *cache)
{
    g_hash_table_unref(cache->blocks);
    free(cache);
}

static bool must_forget(const struct prefix_cache *cache, const struct block *oldest,
                        int64_t now_ns)
{
    bool has_expired = cache->lifetime_ns > 0 && now_ns - oldest->stored_ns > cache->lifetime_ns;
    return has_expired || g_hash_table_size(cache->blocks) > cache->capacity_blocks;
}

static void forget_old_blocks(struct prefix_cache *cache, int64_t now_ns)
{
    struct block *oldest = TAILQ_FIRST(&cache->oldest_first);
    while (oldest && must_forget(cache, oldest, now_ns)) {
        TAILQ_REMOVE(&cache->oldest_first, oldest, age_entry);
        g_hash_table_remove(cache->blocks, oldest);
        oldest = TAILQ_FIRST(&cache->oldest_first);
    }
}

int64_t prefix_cache_find(struct prefix_cache *cache, const struct hashed_prompt *prompt,
                          int64_t now_ns)
{
    forget_old_blocks(cache, now_ns);
    size_t found = 0;
    while (found < prompt->block_count &&
           g_hash_table_contains(cache->blocks, &prompt->blocks[found]))
        found++;
    return (int64_t)found * CACHE_BLOCK_TOKENS;
}

static void store_block(struct prefix_cache *cache, uint64_t hash, int64_t now_ns)
{
    struct block *block = g_hash_table_lookup(cache->blocks, &hash);
    if (block) {
        TAILQ_REMOVE(&cache->oldest_first, block, age_entry);
    } else {
        block = memory_new(1, sizeof *block);
        block->hash = hash;
        g_hash_table_add(cache->blocks, block);
    }
    block->stored_ns = now_ns;
    TAILQ_INSERT_TAIL(&cache->oldest_first, block, age_entry);
}

/* From the last block to the first, since a prompt's end is of no use without its start. */
void prefix_cache_store(struct prefix_cache *cache, const struct hashed_prompt *prompt,
                        int64_t now_ns)
{
    for (size_t i = prompt->block_count; i > 0; i--)
        store_block(cache, prompt->blocks[i - 1], now_ns);
    forget_old_blocks(cache, now_ns);
}
