/* coordinator/analysis/cache_expiry.h: judges which requests found their conversation in the
 * server's cache, and whether fewer do after a long pause. docs/cache.md has the method. */
#pragma once

#include "coordinator/analysis/idle_request.h"

enum cache_outcome {
    CACHE_OUTCOME_UNKNOWN,
    CACHE_OUTCOME_HIT,
    CACHE_OUTCOME_MISS,
};

/* By its cached tokens, of which the first `shared_tokens` may be another conversation's. For a
 * server that reports them, though it may leave out a count of 0. */
enum cache_outcome cache_outcome_of(struct prompt_tokens prompt, int64_t shared_tokens);

/* The requests are in order of idle time, and have their bins. */
struct cache_expiry cache_expiry_by_counts(struct idle_requests requests, int64_t shared_tokens);
struct cache_expiry cache_expiry_by_ttft(struct idle_requests requests, int64_t shared_tokens);
