/* coordinator/analysis/slo_tracker.h: follows one SLO rule in one region, and gives its result.
 *
 * A rule that ends in `every` is judged separately in each period, by the requests that were due in
 * it. Its result is that of the worst period. A period with no request is passed over, unless an
 * outage is the reason. For bad answers, so is a period with no checked answer. */
#pragma once

#include "coordinator/analysis/slo.h"
#include "coordinator/analysis/summary.h"

/* Start with {.rule = ...}. The rule must outlive it. */
struct slo_tracker {
    const struct slo_rule *rule;
    struct slo_rule resolved; /* what `rule` points to after slo_tracker_set_usual */
    struct usual_comparison against_usual;

    struct samples samples; /* for a rule over the whole run */
    double prevented;       /* requests that outages and lockouts kept users from making */

    int64_t origin_us;
    GPtrArray *periods; /* in the order of their first requests */
    GHashTable *periods_by_number;
};

/* `origin_us` is when measuring began, and so when the first period does. */
void slo_tracker_add(struct slo_tracker *tracker, const struct record *record, bool open_loop,
                     int64_t origin_us);
void slo_tracker_add_unsent(struct slo_tracker *tracker, struct unsent_span unsent,
                            int64_t origin_us);

/* For a rule against the usual: call it before the two below. The tracker must not move after it.
 */
void slo_tracker_set_usual(struct slo_tracker *tracker, struct usual_comparison comparison);

/* Call it once the region's `group` is summarized. An open loop keeps sending through an outage,
 * but the users of a closed loop fall silent, as they do when locked out. This counts that silence
 * against the rule. */
void slo_tracker_add_silences(struct slo_tracker *tracker, const struct group *group,
                              const struct plan *plan);

/* `group` and `summary` are the region's. The caller fills in the result's target and region. */
struct slo_result slo_tracker_result(struct slo_tracker *tracker, const struct group *group,
                                     const struct group_summary *summary, struct arena *arena);

void slo_tracker_fini(struct slo_tracker *tracker);
