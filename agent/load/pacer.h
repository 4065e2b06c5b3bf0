/* agent/load/pacer.h: when this agent's requests to one target are due, and which may start.
 *
 * In an open loop a conversation is due when the sequence says, however the server is doing; one
 * that a cap holds back keeps its due time. In a closed loop each user's next conversation is due
 * when its last conversation ends. A conversation's later requests are due when its flow says.
 * Times count from the run's start. No I/O. */
#pragma once

#include "agent/load/conversation_flow.h"
#include "agent/load/request_queue.h"
#include "common/plan/share.h"

/* A place among this agent's arrivals. A copy moves on its own. */
struct arrival_cursor {
    struct sequence sequence;
    struct round_robin round_robin;
    bool has_arrival;
    struct arrival arrival; /* its due time counts from the run's start */
};

struct pacer {
    const struct plan *plan;
    int64_t stream_limit;
    int64_t in_flight;
    int64_t measuring_start_ns; /* NEVER_NS until it is known */
    int64_t duration_ns;
    int64_t delay_ns;           /* by which every due time is later than planned */
    int64_t first_conversation; /* as in struct takeover */

    bool has_opened_several_turns;

    struct arrival_cursor upcoming; /* at our next arrival */

    int64_t *users; /* ours of the fleet's users, or of its cap's slots; ascending */
    size_t user_count;

    struct request_queue waiting;   /* idle users, and later turns that have their drafts */
    struct request_queue undrafted; /* later turns that have none yet */

    /* While the first conversations prime the cache, all else is held, since it would have to wait
     * for their long prompts. */
    bool is_priming;
    struct request_queue held;

    LIST_HEAD(, conversation_flow) flows; /* of the conversations that have begun, and not ended */
    size_t flow_count;
};

/* The plan and the share must outlive it, and it must not move. It never lets more than
 * `stream_limit` be in flight. */
void pacer_init(struct pacer *pacer, const struct plan *plan, const struct share *share,
                int64_t stream_limit);
void pacer_fini(struct pacer *pacer);

/* When to try pacer_take. NEVER_NS if nothing can start until a request ends; with none in flight,
 * nothing more will be sent. */
int64_t pacer_next_ns(const struct pacer *pacer, int64_t now_ns);

/* When a timed run's time is up; 0 for a run for a count. */
int64_t pacer_least_length_ns(const struct pacer *pacer);

/* False if none may start now. That may be so after a peek, since priming holds requests back. */
bool pacer_take(struct pacer *pacer, int64_t now_ns, struct planned_request *planned);

/* Whether a request is due now, for pacer_take. If so, `later_turn` is that request until the pacer
 * next changes; or NULL for a first turn, whose arrival is then the `upcoming` one. */
bool pacer_peek(struct pacer *pacer, int64_t now_ns, const struct planned_request **later_turn);

/* Gives the first of the `undrafted` requests its draft. */
void pacer_add_draft(struct pacer *pacer, struct request_draft *draft);

/* Moves a copy of `upcoming` to our next arrival, passing from the warm-up's sequence into the
 * measured one. False if there is none. */
bool pacer_advance(const struct pacer *pacer, struct arrival_cursor *cursor);

/* Call it when a request ends. Queues what waited for it, or else its user's next conversation. */
void pacer_end_request(struct pacer *pacer, struct planned_request planned,
                       struct request_outcome outcome);

/* Whether the run's time is up for a request with that due time. */
bool pacer_is_too_late(const struct pacer *pacer, int64_t due_ns, int64_t now_ns);

size_t pacer_stage_at(const struct pacer *pacer, int64_t at_ns);

/* Whether a timed run is past its warm-up. */
bool pacer_is_measuring_time(const struct pacer *pacer, int64_t now_ns);

/* Whether a request that is due is held back by the agent's own limit, and not by the plan's
 * cap. */
bool pacer_is_at_stream_limit(const struct pacer *pacer, int64_t now_ns);

/* Drops an open loop's earliest request, and what would have followed it, if it was due before
 * `until_ns`. The request is given only to be counted. False if there is none. */
bool pacer_drop_overdue(struct pacer *pacer, int64_t until_ns, struct planned_request *planned);
