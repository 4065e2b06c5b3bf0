/* coordinator/analysis/aggregate.h: the one pass over a stored run's records that gives the groups
 * and the SLO results of its summary. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/summary.h"
#include "coordinator/statistics/window.h"
#include "coordinator/store/run_events.h"

/* A run, and the part of it to report on: the requests that were due inside `window`. */
struct run_source {
    sqlite3 *database;
    const struct stored_run *run;
    const struct run_events *events;
    struct window window;
};

/* Sets the summary's targets and SLO results. Its plan must have been read. */
bool aggregate_records(struct summary *summary, const struct run_source *source,
                       struct error *error);
