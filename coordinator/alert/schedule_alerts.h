/* coordinator/alert/schedule_alerts.h: all the alerts of one schedule: one for each target in each
 * region that it has measured, and one for each problem of its own.
 *
 * Each function takes one thing that happened, and adds to `notices` what people must be told of
 * it. No I/O; the caller supplies Unix time. */
#pragma once

#include "coordinator/alert/alert_state.h"
#include "coordinator/analysis/cell_assessment.h"

enum alert_kind {
    ALERT_CELL, /* one target in one region */

    /* Problems of the schedule itself. While one lasts, its status is VERDICT_NO_DATA. */
    ALERT_NO_REGIONS, /* it measured nothing, and knows of no region to say that of */
    ALERT_SKIPPING,
    ALERT_BUDGET_SPENT,
    ALERT_CANNOT_RUN, /* it no longer compiles, as when its key is missing */
};

/* NULL-terminated, in the order of the enum. */
extern const char *const ALERT_KIND_NAMES[];

struct alert {
    enum alert_kind kind;
    char target[NAME_BYTES]; /* these two are empty unless it is an ALERT_CELL */
    char region[NAME_BYTES];
    struct alert_state state;
    struct evidence evidence;      /* for its latest status; empty if that is ok */
    int64_t run;                   /* that gave that status, or 0 if no run did */
    bool lacks_past;               /* in that run, a rule against the usual could not be judged */
    struct cell_latency latency;   /* in that run */
    struct cell_requests requests; /* in that run */
    int64_t observed_at_us; /* when that run began, or the lack of data was noted; 0 if unknown */
};

struct notice {
    enum alert_event event;
    enum verdict_status status_told_before;
    struct alert alert; /* as the event left it */
};

enum watch_state {
    WATCH_ACTIVE,
    WATCH_SPENT,
    WATCH_BROKEN,
    WATCH_PAUSED,
    WATCH_ENDED, /* no slot is to come, and its last run has been judged */
    WATCH_REMOVED,
};

/* What alerts need to know of a schedule. Everything is borrowed. */
struct watched_schedule {
    enum watch_state state;
    const char *problem;     /* with WATCH_SPENT and WATCH_BROKEN, in words */
    const struct spec *spec; /* NULL if it does not compile, or was removed */
    bool is_one_off;
};

struct schedule_alerts {
    char name[NAME_BYTES];
    GPtrArray *alerts; /* of struct alert, in order of first appearance */
    GArray *notices;   /* of struct notice; the caller empties it */

    /* These are stored, with the alerts. */
    int64_t last_run;       /* so that a run that is judged again counts once */
    int64_t reminded_at_us; /* or when the first of those that now fire began */
    bool skipped_since_last_run;
    bool missed_before_upgrade; /* 0.1.0 told of a miss, and did not keep where it was */

    /* The caller sets it while a slot is open that `serve` was stopped in. Data that such a slot
     * lacks says nothing of the fleet, and counts for nothing. */
    bool is_slot_interrupted;

    /* From the latest schedule_alerts_watch. Of the rules, `remind_ns` is also stored, for a
     * schedule that no longer compiles. */
    enum watch_state state;
    struct alert_rules rules;
    bool has_slo;
    bool is_one_off;
    json_t *targets; /* these two have the names as keys; NULL allows any */
    json_t *regions;
};

struct schedule_alerts *schedule_alerts_new(const char *name);
void schedule_alerts_free(struct schedule_alerts *alerts);

/* Call it first, and whenever the schedule may have changed. It closes the alerts of a target or
 * region that the spec has dropped, and all alerts of a schedule that is paused or removed. */
void schedule_alerts_watch(struct schedule_alerts *alerts, const struct watched_schedule *schedule,
                           int64_t now_us);

/* `cells` holds struct cell_assessment. A known cell that it lacks has no data; the result is
 * false if there was one. */
bool schedule_alerts_add_run(struct schedule_alerts *alerts, int64_t run, const GArray *cells,
                             int64_t now_us);

/* A slot measured nothing anywhere. `run` is 0 if it had none. */
void schedule_alerts_add_no_data(struct schedule_alerts *alerts, int64_t run, const char *cause,
                                 int64_t now_us);

void schedule_alerts_add_skip(struct schedule_alerts *alerts, const char *cause, int64_t now_us);

/* Call it about once a second. It reminds, and closes the alerts of a schedule that has ended. */
void schedule_alerts_tick(struct schedule_alerts *alerts, int64_t now_us);

/* Borrowed; NULL if no slot has given that target a status in that region. */
const struct alert *schedule_alerts_find_cell(const struct schedule_alerts *alerts,
                                              const char *target, const char *region);

/* Whether it has skipped a slot since its last clean run. */
bool schedule_alerts_is_skipping(const struct schedule_alerts *alerts);

size_t schedule_alerts_count_firing(const struct schedule_alerts *alerts);
