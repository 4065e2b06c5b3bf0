/* coordinator/demo/past_runs.h: stores the runs that requests would have made in the past. They
 * follow one another, as in the queue of `serve`. Times are Unix microseconds. */
#pragma once

#include "coordinator/demo/simulators.h"
#include "coordinator/run/request.h"

struct past_runs {
    const struct simulators *simulators;
    sqlite3 *database;     /* after ended_runs_begin */
    int64_t last_ended_us; /* no run begins before it */
};

/* Adds a single run, or a sweep with fixed steps. The request is of no further use afterwards. */
bool past_runs_add(struct past_runs *runs, struct run_request *request, int64_t submitted_at_us,
                   struct error *error);
