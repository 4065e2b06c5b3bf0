/* coordinator/analysis/slo_periods.h: what one SLO rule has seen of one region.
 *
 * A rule that ends in `every` is judged in each period by itself, by the requests that were due in
 * it, and its verdict is that of the worst. A zeroed struct is empty. */
#pragma once

#include "coordinator/analysis/slo.h"

struct slo_period {
    struct group group;
    struct samples samples;
};

struct slo_tally {
    struct samples samples;
    int64_t origin_us;
    json_t *positions; /* period number -> index */
    struct slo_period *periods;
    size_t period_count;
    size_t period_capacity;
};

/* `origin_us` is when measuring began. */
void slo_tally_add(struct slo_tally *tally, const struct slo_rule *rule,
                   const struct record *record, bool open_loop, int64_t origin_us);
void slo_tally_add_unsent(struct slo_tally *tally, const struct slo_rule *rule,
                          struct unsent_span unsent, int64_t origin_us);

/* {"value", "unit", "met"}, and with `every`, "worst_from_s" since the run's start. */
json_t *slo_tally_judge(struct slo_tally *tally, const struct slo_rule *rule,
                        const struct group *group, const json_t *fields);

void slo_tally_fini(struct slo_tally *tally);
