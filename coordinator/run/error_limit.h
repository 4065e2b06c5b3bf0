/* coordinator/run/error_limit.h: decides whether too large a share of a run's requests has failed.
 *
 * With `errors_for`, the share must stay above the limit for that long, so that a long run survives
 * a restart of its server. Without it, the share is that of the whole run so far, once ten requests
 * have ended. No I/O: the caller supplies monotonic time. */
#pragma once

#include "coordinator/spec/spec.h"

/* Start with {.limits = ...}. */
struct error_limit {
    const struct limits *limits;
    int64_t ended; /* requests: in this period with `errors_for`, else in the whole run */
    int64_t failed;
    int64_t period_start_ns; /* when the period's first request ended */
    bool is_failing;         /* the last period was over the limit */
    int64_t failing_since_ns;
};

/* Counts one request that has ended. */
void error_limit_add(struct error_limit *limit, bool failed, int64_t now_ns);

/* Call it often, since it also closes each period. */
bool error_limit_has_tripped(struct error_limit *limit, int64_t now_ns);
