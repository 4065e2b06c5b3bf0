/* coordinator/serve/problems.h: a list of what is wrong with a `serve` now, and what that adds up
 * to. No I/O. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

/* The most urgent first, which is the order that they are listed in. */
enum problem_kind {
    /* Faults: something is known to be wrong. */
    PROBLEM_STORE_LOCKED,
    PROBLEM_STORE_FAILING,
    PROBLEM_ALERTS_FAILING,
    PROBLEM_ALERTS_DROPPED,
    PROBLEM_DOWN,
    PROBLEM_MISSED,
    PROBLEM_ERRORS,
    PROBLEM_NO_DATA,
    PROBLEM_NO_AGENT,
    PROBLEM_BROKEN,
    PROBLEM_SPENT,
    PROBLEM_SKIPPING,
    PROBLEM_RECOVERING,
    PROBLEM_RELOAD_FAILED,
    PROBLEM_AGENT_LOST,

    /* Gaps: it is not known that all is well. */
    PROBLEM_STALE,
    PROBLEM_NO_RESULT,
    PROBLEM_NO_PAST,
    PROBLEM_PAUSED,
    PROBLEM_NO_SCHEDULE,
};

enum problem_alert {
    PROBLEM_RAISES_NO_ALERT,
    PROBLEM_ALERT_PENDING,
    PROBLEM_ALERT_FIRING,
};

struct problem {
    enum problem_kind kind;

    /* What it is about. Each is NULL where it does not apply. */
    const char *schedule;
    const char *target;
    const char *region;
    const char *name; /* of an agent, a file or a receiver of alerts */

    const char *cause; /* for people */
    int64_t since_us;  /* Unix time; 0 if it is not known */
    int64_t run;       /* the latest that showed it, or 0 */
    enum problem_alert alert;
};

struct problems {
    GArray *list;
    GStringChunk *texts;

    /* What was looked at. */
    size_t schedule_count;
    size_t agent_count;
    size_t region_count;
};

const char *problem_kind_name(enum problem_kind kind);
const char *problem_kind_label(enum problem_kind kind); /* for people */

void problems_init(struct problems *problems);
void problems_fini(struct problems *problems);

/* Copies its strings. */
void problems_add(struct problems *problems, struct problem problem);

/* Sorts them, and gives the answer of GET /status, which the caller owns. */
json_t *problems_describe(struct problems *problems, int64_t now_us);
