/* coordinator/analysis/slo.h: measures requests against a rule such as "ttft p95 < 800ms".
 *
 * An overloaded server must not pass. So in an open loop the clock runs from when a request was
 * due, a failed or unsent request is infinitely slow, and a rule with no samples is not met. */
#pragma once

#include "common/error.h"
#include "coordinator/analysis/group.h"
#include "coordinator/spec/slo_rule.h"

/* The record's columns that it reads besides those of a rule's metric; NULL-terminated. */
extern const char *const SLO_COLUMNS[];

struct slo_rules {
    struct slo_rule items[MAX_SLO_RULES];
    size_t count;
};

bool slo_rules_of_plan(struct slo_rules *rules, const struct plan *plan, struct error *error);

/* Whether the rule bounds something that a single request has, such as its TTFT, by a fixed
 * number, or bounds bad answers. Goodput goes by those, since it would not compare between runs if
 * the bound moved. */
bool slo_bounds_requests(const struct slo_rule *rule);

/* A rule against the usual, with the bound that this usual value gives. */
struct slo_rule slo_with_usual(const struct slo_rule *rule, double usual);

/* Whether a successful request is itself within such a bound. */
bool slo_admits(const struct slo_rule *rule, const struct record *record, bool open_loop);

/* Whether a request counts toward goodput: it succeeded, and is within every such bound. */
bool slo_rules_admit(const struct slo_rules *rules, const struct record *record, bool open_loop);

/* "ms", "%", "/s" or "". */
const char *slo_unit(const struct slo_rule *rule);

/* Adds a measured request to the rule's own samples; `at_us` is as for samples_add. */
void slo_observe(const struct slo_rule *rule, struct samples *samples, const struct record *record,
                 bool open_loop, int64_t at_us);

/* Adds unsent requests as infinitely slow samples. Do not use it on samples for slo_judge, which
 * takes their number from the group. */
void slo_observe_unsent(const struct slo_rule *rule, struct samples *samples, int64_t count);

struct slo_measurement {
    double value; /* not finite when it is infinitely slow, or there are no samples */
    bool met;
};

/* `samples` are from slo_observe, and `group` has counted the same requests. Only a rule on
 * throughput needs `summary`, the group's own. */
struct slo_measurement slo_judge(const struct slo_rule *rule, struct samples *samples,
                                 const struct group *group, const struct group_summary *summary);

/* The values that slo_judge would give the rule at other percentiles. Only a rule on a percentile
 * has a curve. One on the TTFT of the whole run has none either, since the group has that curve. */
struct curve slo_curve(const struct slo_rule *rule, struct samples *samples,
                       const struct group *group, struct arena *arena);
