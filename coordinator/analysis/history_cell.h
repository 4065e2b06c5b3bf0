/* coordinator/analysis/history_cell.h: the requests that one figure of a history is pooled from.
 * A zeroed struct is empty. */
#pragma once

#include "coordinator/analysis/slo.h"

struct cell {
    int64_t ok;
    int64_t failed; /* or never sent */
    struct samples samples;
    struct histogram gaps;
    int64_t gap_sum_us;
    int64_t longest_gap_us;
};

void cell_add(struct cell *cell, const struct slo_rule *subject, const struct record *record);

/* {"value", "count", "failed", "is_thin"} */
json_t *cell_to_json(struct cell *cell, const struct slo_rule *subject);
void cell_fini(struct cell *cell);
