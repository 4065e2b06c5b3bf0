/* coordinator/analysis/timing_bounds.h: the error bounds of token times, from what the agents
 * reported of themselves. No I/O. */
#pragma once

#include "coordinator/analysis/timing_summary.h"
#include "coordinator/store/stored_run.h"

/* Covers the tokens up to the loop's last report. */
struct timing_summary timing_bounds_of_loop(const struct loop_stats *loop);

/* The share over all agents' events, and the worst agent's errors; in a sweep, of all steps. It is
 * unknown unless every agent that has records covers all of them. */
struct timing_summary timing_bounds_of_run(const struct stored_run *run);
