/* coordinator/analysis/spend_estimate.h: what a plan would send and spend, with no request sent. */
#pragma once

#include "common/plan/plan.h"

/* For one target. The input is approximate, and the output an upper bound. */
struct usage_estimate {
    double requests;
    double input_tokens;
    double output_tokens;
    bool is_open_ended; /* a timed closed loop: the figures are for an arbitrary 1,000 requests */
};

struct usage_estimate estimate_usage(const struct plan *plan);

/* The same over all targets. */
struct plan_estimate {
    int64_t regions;
    int64_t requests;
    int64_t tokens;
    double cost; /* NAN if a target has no price */
    bool is_open_ended;
};

struct plan_estimate estimate_plan(const struct plan *plan);
