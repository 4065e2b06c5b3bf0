/* coordinator/sim/latency_model.h: how long the simulated server takes, and when it misbehaves.
 *
 * Prefill grows with the tokens that are not in the prefix cache, and decoding slows with the
 * batch. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct model_settings {
    int64_t slots;
    int64_t base_ns;           /* before the first token, whatever the prompt */
    int64_t prefill_per_1k_ns; /* for each 1,000 tokens that are not cached */
    int64_t token_ns;          /* between tokens, for a request alone */
    double slowdown;           /* the share of token_ns that each other request adds */
    double error_share;
    double stall_share;
    int64_t stall_ns;
    int64_t seed;
    int64_t context_tokens;    /* the most that a prompt and its answer may have; 0 for no limit */
    int64_t cache_tokens;      /* the size of the prefix cache */
    int64_t cache_lifetime_ns; /* 0 for no limit */
};

extern const struct model_settings MODEL_DEFAULTS;

struct latency_model {
    struct model_settings settings;
    uint64_t requests_so_far;
};

/* One request's size, and the random draws that decide how it is served. */
struct request_profile {
    int64_t input_tokens;
    int64_t cached_tokens;
    bool fails;
    int64_t stall_after; /* it stalls after this many tokens; 0 for never */
    double jitter;       /* multiplies the base time */
};

/* Makes the draws for the next request. None of its tokens is cached yet. */
struct request_profile latency_model_admit(struct latency_model *model, int64_t input_tokens,
                                           int64_t output_tokens);

int64_t latency_model_prefill_ns(const struct latency_model *model,
                                 const struct request_profile *profile);

/* The wait for the next token, with `batch_size` requests in the slots. */
int64_t latency_model_gap_ns(const struct latency_model *model,
                             const struct request_profile *profile, int64_t tokens_sent,
                             int64_t batch_size);
