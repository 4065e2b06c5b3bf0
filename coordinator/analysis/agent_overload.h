/* coordinator/analysis/agent_overload.h: whether ttfleet's own agents kept up with a run.
 *
 * If they did not, its figures may show their limits and not the server's. The findings describe
 * that, and a capacity search does not take such a step as a failure of the server. No I/O. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/store/run_events.h"

enum loop_overload {
    LOOP_KEPT_UP,
    LOOP_STOOD_STILL, /* once, for a long time */
    LOOP_FELL_BEHIND, /* for a noticeable share of the run */
};

enum loop_overload overload_of_loop(const struct loop_summary *loop);

/* How late requests started: at p90 in an open loop, and at the median in a closed one. */
double overload_lag_ms(const struct plan *plan, const struct group_summary *all);

/* Whether that lag shows an agent that could not keep up. */
bool overload_shows_in_lag(const struct plan *plan, const struct group_summary *all);

/* Whether any agent's loop or any target's lag shows it, or an agent held requests back. */
bool overload_in_run(const struct summary *summary, const struct run_events *events);
