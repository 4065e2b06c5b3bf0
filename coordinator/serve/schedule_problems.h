/* coordinator/serve/schedule_problems.h: finds what is wrong with the schedules and with what they
 * measure, and what is not known of them. It runs on the loop. */
#pragma once

#include "coordinator/serve/handlers.h"
#include "coordinator/serve/problems.h"

/* Whether it repeats and has not ended, so that its results are expected to be current. */
bool schedule_is_standing(const struct schedule *schedule, const struct schedule_alerts *alerts);

/* For an alert that fires, or whose status is not ok. */
enum problem_kind problem_kind_of_alert(const struct alert *alert);

/* Whether a slot or a change of the spec has come since the cell's latest result. */
enum staleness {
    NOT_STALE,
    STALE_BY_CHANGE,
    STALE_BY_SLOT,
};

enum staleness staleness_of_cell(const struct scheduler *scheduler, const struct schedule *schedule,
                                 const struct alert *cell);

void schedule_problems_find(struct problems *problems, const struct serve_context *context);

/* For a cell whose status is ok: whether many of its requests failed, with no SLO to allow that. */
bool cell_has_unjudged_errors(const struct schedule_alerts *alerts, const struct alert *cell);
