/* coordinator/run/run_state.h: the state machine of one run: what its agents are to do, and when to
 * give up on one.
 *
 * There is one order for the whole run, and it is repeated with every heartbeat's reply, so a lost
 * message changes nothing. A run typed by hand starts with all of its agents or not at all, and a
 * scheduled one with those that are ready in time. Every wait has a deadline, so a run always ends.
 * No I/O: the caller reports what it hears, with monotonic time, and calls run_state_advance often.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/wire/agent_state.h"
#include "coordinator/store/stop_reason.h"

/* A run only ever moves down this list. */
enum run_order {
    ORDER_HOLD,   /* prepare, and send no load yet */
    ORDER_GO,     /* send load from the start time on */
    ORDER_DRAIN,  /* start no more requests */
    ORDER_CANCEL, /* and cancel those in flight */
};

enum participant_phase {
    PARTICIPANT_PREPARING,
    PARTICIPANT_READY, /* it has done its preflight, or does it after the start */
    PARTICIPANT_ENDED, /* its last batch is stored */
    PARTICIPANT_LOST,
};

/* Why the coordinator gives up on a participant. */
enum loss_cause {
    LOSS_NONE,
    LOSS_SILENT_BEFORE_START,
    LOSS_NOT_READY_IN_TIME,
    LOSS_SILENT_PAST_LEASE,
    LOSS_SILENT_AT_END,
    LOSS_NO_PROGRESS,

    /* The caller finds these, and reports them with run_state_give_up_on. */
    LOSS_INVITE_REVOKED,
    LOSS_SHARE_NOT_SENT,
    LOSS_STOPPED_WITH_SERVE,
    LOSS_PROCESS_DIED,
    LOSS_SAID_GOODBYE, /* before its share was sent */
};

const char *loss_cause_text(enum loss_cause cause);

struct participant_state {
    char name[NAME_BYTES];
    enum participant_phase phase;
    enum loss_cause loss;
    int64_t heard_ns;    /* its latest heartbeat */
    int64_t progress_ns; /* its latest sign of not being stuck */
    int64_t started;     /* requests */
    int64_t ended;
    bool has_job;           /* its latest heartbeat listed this run */
    bool was_ordered_to_go; /* set by the caller */
    int64_t renewed_ns;     /* the last time that its lease can have been renewed */

    bool is_successor;
    bool has_finished;        /* it went to the end of its share */
    bool has_left_share;      /* and no successor has taken it over yet */
    int64_t awaited_until_ns; /* the run stays open for a successor until then */
    int64_t barred_until_ns;  /* its agent takes over no share until then */
};

static inline bool participant_is_active(const struct participant_state *participant)
{
    return participant->phase == PARTICIPANT_PREPARING || participant->phase == PARTICIPANT_READY;
}

struct run_timing {
    int64_t lease_ns;
    int64_t heartbeat_period_ns;
    int64_t timeout_ns;   /* of one request */
    int64_t preparing_ns; /* the most that preparing may take */
    int64_t length_ns;    /* from the start until no more requests begin; 0 if it is not timed */

    bool awaits_successors; /* as under `serve`, whose agents come back */
    bool is_scheduled;
    int64_t patience_ends_ns; /* of a scheduled run: when it should make way for the next slot */
};

struct run_state {
    struct run_timing timing;
    struct participant_state *participants;
    size_t participant_count;

    enum run_order order;
    int64_t ordered_ns;     /* when the order last changed */
    int64_t first_ready_ns; /* when a target was first ready somewhere, or 0 */
    bool has_started;
    int64_t start_ns;
    struct stop_reason stop_reason;
    double spent_tokens; /* by the agents that have ended */
    double spent_cost;

    int64_t advanced_ns;          /* the latest call of run_state_advance */
    int64_t excused_until_ns;     /* after the coordinator itself stalls, no agent times out */
    int64_t only_silent_since_ns; /* since when only silent agents have kept the run open, or 0 */
};

void run_state_init(struct run_state *state, struct run_timing timing, size_t participant_count,
                    int64_t now_ns);
void run_state_fini(struct run_state *state);

/* Appends a participant in place of the one at that index. Pointers to the others go stale. */
void run_state_add_successor(struct run_state *state, size_t predecessor, int64_t now_ns);

/* What a heartbeat says about this run. */
struct job_report {
    bool exists;
    bool ready;            /* every preflight has ended */
    bool has_target_ready; /* at least one has passed */
    int64_t started;
    int64_t ended;
};

void run_state_on_heartbeat(struct run_state *state, struct participant_state *participant,
                            struct job_report job, int64_t now_ns);
void run_state_on_batch(struct participant_state *participant, int64_t now_ns);

/* `detail` is for people. It goes into the stop reason if this end stops the whole run. */
void run_state_on_ended(struct run_state *state, struct participant_state *participant,
                        enum agent_state end_reason, const char *detail, int64_t now_ns);

/* Takes effect in the next run_state_advance, unless the participant has ended by then. */
void run_state_give_up_on(struct participant_state *participant, enum loss_cause cause);

/* For a while from now no agent times out, since the coordinator itself is held up. */
void run_state_excuse_all(struct run_state *state, int64_t now_ns);

/* Its heartbeat is long overdue. */
bool run_state_is_silent(const struct run_state *state, const struct participant_state *participant,
                         int64_t now_ns);

/* Whether every participant is ready, and has sent a heartbeat lately; or in a scheduled run,
 * whether those that are have waited long enough for the others. */
bool run_state_may_start(const struct run_state *state, int64_t now_ns);
void run_state_start(struct run_state *state, int64_t start_ns, int64_t now_ns);

/* `order` is ORDER_DRAIN or ORDER_CANCEL; a run that has not started is always cancelled. A later
 * call can turn a drain into a cancel, but the first reason is kept. */
void run_state_stop(struct run_state *state, enum run_order order, struct stop_reason reason,
                    int64_t now_ns);

/* Returns a participant that it has just given up on, or NULL. Call it until it returns NULL. */
struct participant_state *run_state_advance(struct run_state *state, int64_t now_ns);

/* Whether every participant has ended or is lost, and no successor is awaited. */
bool run_state_is_over(const struct run_state *state);
