/* coordinator/analysis/availability.h: when a target answered a group's requests, and when it did
 * not. It applies statistics/outages.h to a plan and its agents. A zeroed struct is empty. */
#pragma once

#include "common/plan/plan.h"
#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/group_summary.h"
#include "coordinator/statistics/outages.h"
#include "coordinator/store/stored_run.h"

/* The time that is reported on, for one agent. */
struct measured_time {
    int64_t origin_us;       /* when the agent began to measure */
    struct window asked_for; /* the summary's window */
    struct window window;    /* in a timed run: the part of its measuring that lies in that */
};

/* The record's columns that it reads besides OUTAGE_COLUMNS; NULL-terminated. */
extern const char *const AVAILABILITY_COLUMNS[];

struct availability {
    struct outage_log log;
    bool has_requests;
    struct measured_time time; /* of all its agents together */
    bool has_agent_to_the_end;
    int64_t request_count;
    double paused_s;  /* before all of those together */
    GArray *sending;  /* a struct window for each agent */
    GArray *lockouts; /* a struct window for each time that the server told a user to stay away */

    /* Set by availability_find_outages. */
    GArray *outages;      /* of struct outage */
    double usual_cycle_s; /* from one request of a user to the next */
};

void availability_fini(struct availability *availability);

void availability_add_agent(struct availability *availability, const struct stored_agent *agent);
void availability_add_request(struct availability *availability, const struct record *record,
                              const struct plan *plan, struct measured_time time);

/* Call it after the last request. It also cuts the lockouts to the measured time outside outages.
 * `group` gives the usual times, so its metrics must be set. */
void availability_find_outages(struct availability *availability, const struct plan *plan,
                               const struct group_summary *group);

struct outage_list availability_summarize(const struct availability *availability,
                                          double duration_s, struct arena *arena);

/* How long a user pauses, on average, for each request. */
double availability_mean_pause_s(const struct availability *availability, const struct plan *plan);

/* For a timed run: the measured time less its outages. */
double availability_served_s(const struct availability *availability);

/* How many users were locked out on average; 0 unless the run is a timed closed loop. */
double availability_locked_out_users(const struct availability *availability);
