/* agent/load/unsent.h: counts the requests that a pacer had planned, and that never started. */
#pragma once

#include "agent/load/pacer.h"

/* The requests of one stage that were due and never started. */
struct unsent {
    int64_t count;
    int64_t first_due_ns;
    int64_t last_due_ns;
};

/* Counts a request that was never started, unless it belongs to the warm-up. Add them in the order
 * of their due times. */
void unsent_add(struct unsent *by_stage, const struct planned_request *planned);

/* Adds to each stage's count what was due before `until_ns` and never started, and drops
 * it. */
void pacer_count_unsent(struct pacer *pacer, int64_t until_ns, struct unsent *by_stage);

/* For a target that was given up at `now_ns`: adds all that is left of the share, or in a timed
 * closed loop one request for each user. Call it last. */
void pacer_count_remaining(struct pacer *pacer, int64_t now_ns, struct unsent *by_stage);
