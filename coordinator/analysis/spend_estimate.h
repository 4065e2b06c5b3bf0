/* coordinator/analysis/spend_estimate.h: what a plan would send and spend, with no request sent. */
#pragma once

#include "common/buffer.h"
#include "common/plan/plan.h"

/* For one target. The input is approximate, and the output an upper bound. */
struct usage_estimate {
    double requests;
    double input_tokens;
    double output_tokens;
    bool is_open_ended; /* a timed closed loop: the figures are for an arbitrary 1,000 requests */
};

struct usage_estimate estimate_usage(const struct plan *plan);

/* Appends what that usage would cost at one of the plan's targets, with no full stop. */
void estimate_describe_cost(struct buffer *text, const struct plan *plan,
                            const struct target *target, struct usage_estimate usage);

/* The most that it would cost at all of them together; NAN as in struct plan_estimate. */
double estimate_cost(const struct plan *plan, struct usage_estimate usage);

/* For the time that is measured. NAN unless the plan sets that time, and every target is priced by
 * the hour, in one currency. */
double estimate_cost_by_the_hour(const struct plan *plan);

/* The usage over all targets. */
struct plan_estimate {
    int64_t regions;
    int64_t requests;
    int64_t tokens;
    double cost; /* NAN unless every target has prices for tokens, in one currency */
    bool is_open_ended;
};

struct plan_estimate estimate_plan(const struct plan *plan);
