#include "coordinator/sim/latency_model.h"

#include <math.h>

#include "common/clock.h"
#include "common/random.h"

const struct model_settings MODEL_DEFAULTS = {
    .slots = 64,
    .base_ns = 30 * MILLISECOND_NS,
    .prefill_per_1k_ns = 80 * MILLISECOND_NS,
    .token_ns = 10 * MILLISECOND_NS,
    .slowdown = 0.01,
    .stall_ns = 2 * SECOND_NS,
    .seed = 1,
    .cache_tokens = INT64_C(16) * 1000 * 1000,
};

struct request_profile latency_model_admit(struct latency_model *model, int64_t input_tokens,
                                           int64_t output_tokens)
{
    const struct model_settings *settings = &model->settings;
    struct random random =
        random_for((uint64_t)settings->seed, RANDOM_OTHER, model->requests_so_far++);
    struct request_profile profile = {.input_tokens = input_tokens};
    profile.fails = random_unit(&random) < settings->error_share;
    profile.jitter = random_gamma(&random, 16);
    if (random_unit(&random) < settings->stall_share && output_tokens > 1)
        profile.stall_after = 1 + (int64_t)random_below(&random, (uint64_t)output_tokens - 1);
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
