/* coordinator/demo/past_requests.h: makes up the records of a past run: those that the agents would
 * have got from the simulators under the conditions of that time.
 *
 * Arrivals, regions and lengths come from the plan as they do in a real run, and times from the
 * simulator's latency model. The plan must have an open loop, one turn and no warm-up. No I/O. */
#pragma once

#include "common/plan/plan.h"
#include "common/plan/share.h"
#include "common/record.h"
#include "coordinator/demo/simulators.h"

/* One region of the run. */
struct past_sender {
    enum story_region_id region;
    const char *agent; /* NULL if it had none, so that its requests were not sent */
};

struct past_load {
    const struct simulators *simulators;
    const struct plan *plan;
    const char *run_key;
    int64_t started_at_us;
    const struct share *share;                      /* any agent's, for the regions' weights */
    struct past_sender senders[STORY_REGION_COUNT]; /* in the order of those weights */
};

/* Adds them to the list. */
void past_requests_make(struct record_list *records, const struct past_load *load);
