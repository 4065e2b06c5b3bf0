/* coordinator/run/run_state.h: where a run stands, and what its agents are to do.
 *
 * There is one order for the whole run, and agents are told it over and over, so a lost message
 * changes nothing. Every wait has a deadline, so a run always ends. No I/O: the caller reports
 * what it hears, with monotonic time, and calls run_state_advance often. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

enum run_order {
    ORDER_HOLD,
    ORDER_GO,
    ORDER_DRAIN,
    ORDER_CANCEL,
};

enum member_state {
    MEMBER_PREPARING,
    MEMBER_READY,
    MEMBER_ENDED, /* its last batch is stored */
    MEMBER_LOST,
};

struct member {
    const char *name;
    enum member_state state;
    const char *loss; /* why it was given up; set it to have that happen */
    int64_t heard_ns;
    int64_t progress_ns;
    int64_t started;
    int64_t ended;
    bool has_job;
};

struct run_timing {
    int64_t lease_ns;
    int64_t timeout_ns;   /* of one request */
    int64_t preparing_ns; /* the most that preparing may take */
    int64_t length_ns;    /* from the start until no more requests begin; 0 if nobody can know */
};

struct run_state {
    struct run_timing timing;
    struct member *members;
    size_t member_count;

    enum run_order order;
    int64_t ordered_ns;
    int64_t advanced_ns;
    int64_t excused_until_ns; /* after the coordinator itself stood still */
    bool has_started;
    int64_t start_ns;
    struct error stop_reason;
    double spent_tokens; /* by the agents that have ended */
    double spent_cost;
    int64_t only_silent_since_ns; /* since when it has waited for none but silent agents, or 0 */
};

void run_state_init(struct run_state *state, struct run_timing timing, size_t member_count,
                    int64_t now_ns);
void run_state_fini(struct run_state *state);

struct job_report {
    bool exists;
    bool ready;
    int64_t started;
    int64_t ended;
};

void run_state_on_heartbeat(struct member *member, struct job_report job, int64_t now_ns);
void run_state_on_batch(struct member *member, int64_t now_ns);
void run_state_on_ended(struct run_state *state, struct member *member, const char *reason,
                        const char *detail, int64_t now_ns);

/* Whether every agent is ready, and has just been heard. */
bool run_state_may_start(const struct run_state *state, int64_t now_ns);
void run_state_start(struct run_state *state, int64_t start_ns, int64_t now_ns);

/* The first reason stands, and an order never weakens. */
void run_state_stop(struct run_state *state, enum run_order order, const char *reason,
                    int64_t now_ns);

/* Gives a member that has just been given up, or NULL; call it until NULL. */
struct member *run_state_advance(struct run_state *state, int64_t now_ns);

bool run_state_is_over(const struct run_state *state);
