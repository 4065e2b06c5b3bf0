/* coordinator/analysis/estimate.h: what a plan would send and spend, with no request sent. */
#pragma once

#include "common/plan/plan.h"

/* For one target. Output is at most this; input is about this. */
struct usage_estimate {
    double requests;
    double input_tokens;
    double output_tokens;
    bool is_open_ended; /* a timed closed loop, so `requests` is only a yardstick */
};

struct usage_estimate estimate_usage(const struct plan *plan);

/* Over all targets: {"regions", "requests", "tokens", "cost", "is_open_ended"}. The cost is null if
 * a target has no price. The caller owns it. */
json_t *estimate_describe(const struct plan *plan);
