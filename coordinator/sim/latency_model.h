/* coordinator/sim/latency_model.h: how long the simulated server takes, and when it misbehaves.
 *
 * A word is a token. Prefill grows with the tokens that are not in the prefix cache, and decoding
 * slows with the batch. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct model_settings {
    int64_t slots;
    int64_t base_ns;           /* before the first token, whatever the prompt */
    int64_t prefill_per_1k_ns; /* for each 1,000 tokens that are not cached */
    int64_t token_ns;          /* between tokens, for a request alone */
    double slowdown;           /* the part of that which each other request adds */
    double error_share;
    double stall_share;
    int64_t stall_ns;
    int64_t seed;
};

extern const struct model_settings MODEL_DEFAULTS;

struct model {
    struct model_settings settings;
    uint64_t *cached_blocks;
    uint64_t requests_so_far;
};

/* What will become of one request. */
struct fate {
    int64_t input_tokens;
    int64_t cached_tokens;
    bool fails;
    int64_t stall_after; /* the token before a stall, or 0 */
    double jitter;       /* multiplies the base time */
};

void model_init(struct model *model, const struct model_settings *settings);
void model_fini(struct model *model);

/* Also puts the prompt in the cache. */
struct fate model_admit(struct model *model, const char *prompt, int64_t output_tokens);

int64_t model_prefill_ns(const struct model *model, const struct fate *fate);

/* The wait after the token numbered `sent`, with `batch` requests in the slots. */
int64_t model_gap_ns(const struct model *model, const struct fate *fate, int64_t sent,
                     int64_t batch);
