/* coordinator/analysis/run_times.h: whether a run belongs to some time, as a history counts it:
 * where it started, and wherever a measured request of it was due. */
#pragma once

#include <sqlite3.h>

#include "coordinator/store/stored_run.h"
#include "coordinator/time/time_filter.h"

/* For a run that was going at some moment that the filter passes. That alone decides for a sweep,
 * for a run that is still going, and for a large one whose rollup has not been made. */
bool run_times_pass(const struct time_filter *filter, sqlite3 *database,
                    const struct stored_run *run);
