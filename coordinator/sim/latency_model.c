#include "coordinator/sim/latency_model.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/random.h"

enum {
    BLOCK_TOKENS = 16,
    CACHE_BLOCKS = 1 << 16,
    CACHE_WAYS = 8
};

const struct model_settings MODEL_DEFAULTS = {
    .slots = 64,
    .base_ns = 30 * MILLISECOND_NS,
    .prefill_per_1k_ns = 80 * MILLISECOND_NS,
    .token_ns = 10 * MILLISECOND_NS,
    .slowdown = 0.01,
    .stall_ns = 2 * SECOND_NS,
    .seed = 1,
};

void latency_model_init(struct latency_model *model, const struct model_settings *settings)
{
    *model = (struct latency_model){*settings,
                                    memory_new(CACHE_BLOCKS, sizeof *model->cached_blocks), 0};
}

void latency_model_fini(struct latency_model *model)
{
    free(model->cached_blocks);
}

/* Puts the block first in its set; a new one evicts the least recently used. True on a hit. */
static bool touch_block(struct latency_model *model, uint64_t hash)
{
    uint64_t *set = &model->cached_blocks[(hash >> 24) % (CACHE_BLOCKS / CACHE_WAYS) * CACHE_WAYS];
    size_t way = 0;
    while (way + 1 < CACHE_WAYS && set[way] != hash)
        way++;
    bool was_there = set[way] == hash;
    memmove(set + 1, set, way * sizeof *set);
    set[0] = hash;
    return was_there;
}

/* A block is known by a hash (FNV-1a) of all the text up to its end, as in vLLM. */
static void read_prompt(struct latency_model *model, const char *prompt,
                        struct request_profile *profile)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    bool still_hitting = true;
    for (const unsigned char *at = (const unsigned char *)prompt; *at; at++) {
        hash = (hash ^ *at) * UINT64_C(0x100000001b3);
        bool ends_word = !isspace(at[0]) && (!at[1] || isspace(at[1]));
        if (!ends_word || ++profile->input_tokens % BLOCK_TOKENS != 0)
            continue;
        still_hitting &= touch_block(model, hash);
        profile->cached_tokens += still_hitting ? BLOCK_TOKENS : 0;
    }
}

struct request_profile latency_model_admit(struct latency_model *model, const char *prompt,
                                           int64_t output_tokens)
{
    const struct model_settings *settings = &model->settings;
    struct random random =
        random_for((uint64_t)settings->seed, RANDOM_OTHER, model->requests_so_far++);
    struct request_profile profile = {.fails = random_unit(&random) < settings->error_share};
    profile.jitter = random_gamma(&random, 16);
    if (random_unit(&random) < settings->stall_share && output_tokens > 1)
        profile.stall_after = 1 + (int64_t)random_below(&random, (uint64_t)output_tokens - 1);
    read_prompt(model, prompt, &profile);
    return profile;
}

int64_t latency_model_prefill_ns(const struct latency_model *model,
                                 const struct request_profile *profile)
{
    double thousands = (double)(profile->input_tokens - profile->cached_tokens) / 1000;
    return llround((double)model->settings.base_ns * profile->jitter +
                   (double)model->settings.prefill_per_1k_ns * thousands);
}

int64_t latency_model_gap_ns(const struct latency_model *model,
                             const struct request_profile *profile, int64_t tokens_sent,
                             int64_t batch_size)
{
    const struct model_settings *settings = &model->settings;
    double gap_ns =
        (double)settings->token_ns * (1 + settings->slowdown * (double)(batch_size - 1));
    return llround(gap_ns) + (tokens_sent == profile->stall_after ? settings->stall_ns : 0);
}
