/* coordinator/run/error_limit.h: has too large a share of the fleet's requests failed?
 *
 * With `errors_for`, the share must stay above the limit for that long, so a soak rides out a
 * restart. Without it, the run so far is judged once ten requests have ended. No I/O. */
#pragma once

#include "coordinator/spec/spec.h"

/* Start with {.limits = ...}. */
struct error_limit {
    const struct limits *limits;
    int64_t ended;
    int64_t failed;
    int64_t period_start_ns;
    bool failing;
    int64_t failing_since_ns;
};

void error_limit_add(struct error_limit *watch, bool failed, int64_t now_ns);
bool error_limit_has_tripped(struct error_limit *watch, int64_t now_ns);
