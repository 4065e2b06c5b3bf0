/* coordinator/analysis/slo.h: rules such as "ttft p95 < 800ms", read and judged.
 *
 * An overloaded server must not pass. So in an open loop the clock runs from when a request was
 * due, a failed or unsent request is infinitely slow, and no samples means not met. */
#pragma once

#include "common/error.h"
#include "coordinator/analysis/group.h"
#include "coordinator/spec/slo_rule.h"

/* Whether the rule bounds something that a single request has, such as its TTFT. */
bool slo_bounds_requests(const struct slo_rule *rule);

/* Whether a successful request is itself within such a bound. */
bool slo_admits(const struct slo_rule *rule, const struct record *record, bool open_loop);

/* "ms", "%", "/s" or "". */
const char *slo_unit(const struct slo_rule *rule);

/* Adds a measured request to the rule's own samples; `at_us` is as for samples_add. */
void slo_observe(const struct slo_rule *rule, struct samples *samples, const struct record *record,
                 bool open_loop, int64_t at_us);

/* For a user of the samples who is not slo_judge, which counts unsent requests by itself. */
void slo_observe_unsent(const struct slo_rule *rule, struct samples *samples, int64_t count);

struct slo_verdict {
    double value; /* not finite when it is infinitely slow, or there are no samples */
    bool met;
};

/* `fields` is the group's JSON. */
struct slo_verdict slo_judge(const struct slo_rule *rule, struct samples *samples,
                             const struct group *group, const json_t *fields);
