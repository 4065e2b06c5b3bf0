/* coordinator/analysis/agent_overload.h: whether ttfleet's own agents harmed a run's figures.
 *
 * If they did, the figures may show their limits and not the server's. The findings describe that,
 * and a capacity search does not take such a step as a failure of the server. A busy agent that
 * did no harm is not overloaded. No I/O. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/store/run_events.h"

/* An agent has the first that applies. */
enum loop_overload {
    LOOP_KEPT_UP,
    LOOP_STOOD_STILL,    /* once, for a long time, and requests felt it */
    LOOP_TIMED_LATE,     /* it ran late, and so token times can be late by enough to matter */
    LOOP_READ_ENDS_LATE, /* so a closed loop's users sent less than they should */
    LOOP_FELL_BEHIND,    /* for a noticeable share of the run, and it gave no error bound */
};

enum loop_overload overload_of_agent(const struct summary *summary,
                                     const struct agent_summary *agent);

/* What an agent's longest delay did: the first that applies. */
enum stall_harm {
    STALL_HARMLESS,     /* or too short to be a stall */
    STALL_HARM_UNKNOWN, /* the agent gave no error bound */
    STALL_DELAYED_TOKENS,
    STALL_DELAYED_STARTS,
    STALL_HELD_USERS_UP, /* in a closed loop */
};

enum stall_harm overload_harm_of_stall(const struct summary *summary,
                                       const struct agent_summary *agent);

/* What was measured in an agent's region, to judge its delays by. Each is the shortest or the
 * longest of all targets, in milliseconds; NAN where there is none. */
struct region_times {
    double median_ttft_ms;
    double mean_gap_ms; /* the median falls to 0 when tokens are read in bunches */
    double median_e2e_ms;
    double cycle_ms;         /* the median E2E plus a user's mean pause */
    double longest_start_ms; /* a request's lag, or its set-up and upload */
};

struct region_times overload_times_in(const struct summary *summary, const char *region);

/* Whether its token times can be late by enough to matter, though nothing shows it overloaded. */
bool overload_leaves_timing_unexplained(const struct summary *summary,
                                        const struct agent_summary *agent);

/* Whether its loop was ever late by enough to be a cause of its tokens' error at p99. */
bool overload_could_explain_error(const struct loop_summary *loop);

/* How late requests started: at p90 in an open loop, and at the median in a closed one. */
double overload_lag_ms(const struct plan *plan, const struct group_summary *all);

/* Whether that lag shows an agent that could not keep up. */
bool overload_shows_in_lag(const struct plan *plan, const struct group_summary *all);

/* Whether a region's new connections waited for their agent by enough to show in its TTFT. */
bool overload_shows_in_setup(const struct group_summary *region);

/* Whether any agent's loop, or any target's lag or set-up shows it, or an agent held requests
 * back. */
bool overload_in_run(const struct summary *summary, const struct run_events *events);
