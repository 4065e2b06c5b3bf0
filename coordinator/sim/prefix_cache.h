/* coordinator/sim/prefix_cache.h: the starts of prompts that the simulated server remembers.
 *
 * A word is a token. As in vLLM, a block of tokens is known by a hash of all the text up to its
 * end, and the least recently used block makes room for a new one. No I/O; the caller supplies
 * monotonic time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_BLOCK_TOKENS = 16
};

struct hashed_prompt {
    int64_t tokens;
    uint64_t *blocks; /* the whole ones, in order */
    size_t block_count;
};

struct hashed_prompt hashed_prompt_of(const char *text);
void hashed_prompt_fini(struct hashed_prompt *prompt);

struct prefix_cache;

/* A block is forgotten `lifetime_ns` after it was last stored; with 0, only to make room. */
struct prefix_cache *prefix_cache_new(int64_t capacity_tokens, int64_t lifetime_ns);
void prefix_cache_free(struct prefix_cache *cache);

/* How many of the prompt's first tokens it has. */
int64_t prefix_cache_find(struct prefix_cache *cache, const struct hashed_prompt *prompt,
                          int64_t now_ns);

/* Adds the prompt's blocks, and renews those that it has. */
void prefix_cache_store(struct prefix_cache *cache, const struct hashed_prompt *prompt,
                        int64_t now_ns);
