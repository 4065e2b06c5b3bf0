/* agent/load/conversation_flow.h: what a conversation sends next, and when.
 *
 * It is told how each request ended, and releases those that waited for it; several may be in
 * flight at once. A request that got no whole answer releases none. Times count from the run's
 * start. It holds no text, and does no I/O. */
#pragma once

#include <sys/queue.h>

#include "common/plan/sequence.h"

struct request_draft;

struct request_outcome {
    int64_t ended_ns;
    bool is_answered;
    bool has_failed;        /* one that was hung up on is neither answered nor failed */
    int64_t retry_after_ns; /* 0 if the server did not say */
};

struct released_request {
    int64_t turn;
    int64_t due_ns;
    struct request_draft *draft; /* if one was kept for it; the taker owns it */
};

struct conversation_flow {
    LIST_ENTRY(conversation_flow) link; /* for its owner */
    const struct plan *plan;
    struct arrival arrival;
    int64_t open_requests; /* released, and not ended */

    bool has_next;
    struct released_request next;
};

/* Its first request is released and taken already. */
struct conversation_flow *conversation_flow_new(const struct plan *plan,
                                                const struct arrival *arrival);
void conversation_flow_free(struct conversation_flow *flow);

/* Takes over the draft of a request that is not released yet. */
void conversation_flow_keep_draft(struct conversation_flow *flow, int64_t turn,
                                  struct request_draft *draft);

void conversation_flow_end_request(struct conversation_flow *flow, int64_t turn,
                                   const struct request_outcome *outcome);

/* Gives each released request once; false if there is none now. */
bool conversation_flow_take(struct conversation_flow *flow, struct released_request *released);

bool conversation_flow_is_over(const struct conversation_flow *flow);

/* When the user goes on after that request: with the next turn, or with another conversation. */
int64_t conversation_flow_resume_ns(const struct conversation_flow *flow,
                                    const struct request_outcome *outcome);
