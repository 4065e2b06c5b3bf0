/* coordinator/analysis/timeline.h: a group's requests over the measured time.
 *
 * Every request counts, for all the time that it was open. So a server that stands still shows as
 * requests that wait, and not as a gap. No I/O. */
#pragma once

#include "common/plan/plan.h"
#include "coordinator/analysis/availability.h"
#include "coordinator/statistics/periods.h"

/* A zeroed struct with `periods.origin_us` set is empty. */
struct timeline {
    struct periods periods;
    bool sends_documents;
    int64_t requests;    /* the measured ones, sent or not */
    struct window shown; /* from the first of them to the end of the last; set once there is one */
};

/* A warm-up request counts only as load. It reads the columns of SYMPTOM_COLUMNS, OUTAGE_COLUMNS
 * and the metrics. */
void timeline_add(struct timeline *timeline, const struct record *record, const struct plan *plan,
                  struct measured_time time);
void timeline_add_unsent(struct timeline *timeline, struct unsent_span unsent);

/* Extends the timeline over the time and the requests of `other`, which has the same origin. It
 * takes none of their figures. */
void timeline_cover(struct timeline *timeline, const struct timeline *other);

void timeline_fini(struct timeline *timeline);
