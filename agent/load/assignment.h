/* agent/load/assignment.h: one agent's part of one run. It does not change once the load engine
 * has it, so both threads may read it. */
#pragma once

#include "agent/load/rate_limiter.h"
#include "common/plan/plan.h"
#include "common/plan/share.h"
#include "common/plan/takeover.h"
#include "common/random.h"

enum {
    MAX_WORKERS = 64
};

struct assignment {
    char run[RANDOM_ID_BYTES]; /* its id, which also seeds the prompts' words */
    const char *region;
    struct plan plan;
    struct share share;
    struct takeover takeover;

    /* In a scheduled run a target that fails is a result, and the others go on. One that gives no
     * answer is given up at `patience_ends_ns`, on our monotonic clock, as the next slot is near.
     */
    bool is_scheduled;
    int64_t patience_ends_ns;

    int64_t workers;                   /* measuring loops, the engine's own included; 0 is as 1 */
    int64_t stream_limit;              /* for each target */
    int64_t reserved_streams;          /* not available to the agent's other runs */
    struct rate_limiter *rate_limiter; /* shared by all the agent's runs */
};

/* A scheduled run for a count of requests. */
static inline bool assignment_is_probe(const struct assignment *assignment)
{
    return assignment->is_scheduled && plan_duration_ns(&assignment->plan) == 0;
}
