/* coordinator/analysis/cache_use.h: the tokens that a prefix cache could have served, beside those
 * that the server says it did. A zeroed struct is empty. */
#pragma once

#include "coordinator/analysis/conversation_summary.h"

/* One request's prompt, in the server's own tokens. */
struct prompt_tokens {
    float input; /* each is NAN if it is unknown */
    float cacheable;
    float cached;
};

struct prompt_tokens prompt_tokens_of(const struct record *record);

struct cache_totals {
    int64_t requests;
    double input_tokens;
    double cacheable_tokens;
    double cached_tokens;
    bool has_cached_counts; /* some servers leave out a count of 0, so one speaks for all */
};

/* A prompt whose length or cacheable tokens are unknown adds nothing. */
void cache_totals_add(struct cache_totals *totals, struct prompt_tokens prompt);

/* The result has no name yet. */
struct cache_use cache_totals_summarize(const struct cache_totals *totals);

/* To the millionth, and NAN if the whole is 0. */
double reported_share(double part, double whole);
