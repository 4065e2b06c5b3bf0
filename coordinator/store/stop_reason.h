/* coordinator/store/stop_reason.h: why the coordinator stopped a run, as a cause for code and as a
 * sentence for people. The store keeps both. */
#pragma once

#include <stdbool.h>

enum stop_cause {
    STOP_CAUSE_NONE,

    /* Each of these has a fixed sentence, which stop_reason_for gives. */
    STOP_CAUSE_BY_HAND,     /* `ttfleet stop`, or the API */
    STOP_CAUSE_INTERRUPTED, /* a signal to `ttfleet run` */
    STOP_CAUSE_SCHEDULE_REMOVED,
    STOP_CAUSE_ERROR_LIMIT,

    /* The sentence of each of these gives the particulars. */
    STOP_CAUSE_SHUTDOWN,         /* `serve` was stopped, and could not resume the run */
    STOP_CAUSE_SETUP_FAILED,     /* the coordinator could not open its store, or listen */
    STOP_CAUSE_TOO_FEW_AGENTS,   /* by the end of its wait */
    STOP_CAUSE_AGENTS_BUSY,      /* with another run, until the end of its wait */
    STOP_CAUSE_UNUSABLE_PLAN,    /* for the agents that were there */
    STOP_CAUSE_AGENT_LEFT,       /* one refused, failed or was lost before the start */
    STOP_CAUSE_MODELS_DIFFER,    /* the agents' preflights found different models */
    STOP_CAUSE_SPENDING_LIMIT,   /* on tokens or cost */
    STOP_CAUSE_SPOOL_FAILED,     /* an agent could not keep its results */
    STOP_CAUSE_STORE_FAILED,     /* the store could not be written or read */
    STOP_CAUSE_STEP_INCOMPLETE,  /* a step of the sweep did not go to its end */
    STOP_CAUSE_NEXT_STEP_FAILED, /* the sweep's next step could not be compiled */

    STOP_CAUSE_UNKNOWN, /* 0.1.0 stored no cause, and a later version may store a new one */
};

/* The name under which it is stored. */
const char *stop_cause_name(enum stop_cause cause);

/* STOP_CAUSE_UNKNOWN for a name that this version does not know. */
enum stop_cause stop_cause_named(const char *name);

/* A zeroed struct says that nothing stopped the run. */
struct stop_reason {
    enum stop_cause cause;
    char text[1024];
};

/* For a cause that has a fixed sentence. */
struct stop_reason stop_reason_for(enum stop_cause cause);

/* Removes control characters, and cuts the text to fit. */
struct stop_reason stop_reason_format(enum stop_cause cause, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool stop_reason_is_set(const struct stop_reason *reason)
{
    return reason->cause != STOP_CAUSE_NONE;
}
