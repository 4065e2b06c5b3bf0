/* agent/load/conversation_flow.h: what a conversation sends next, and when.
 *
 * It is told how each request ended, and releases those that waited for it: a live conversation's
 * next turn after the think time, or whatever a script says, of which several may be in flight at
 * once. A request that got no whole answer releases none. Times count from the run's start. It
 * holds no text, and does no I/O. */
#pragma once

#include <sys/queue.h>

#include "agent/load/prefix_tree.h"
#include "common/plan/sequence.h"
#include "common/plan/unpacked_script.h"

struct request_draft;

struct request_outcome {
    int64_t ended_ns;
    int64_t closing_ns; /* from an answer's last token to that end */
    bool is_answered;
    bool has_failed;        /* one that was hung up on is neither answered nor failed */
    int64_t retry_after_ns; /* 0 if the server did not say */
    int64_t input_tokens;   /* of one that was answered; may be UNKNOWN */
};

struct earlier_answer {
    int64_t ended_ns;     /* at its last token */
    int64_t input_tokens; /* of its request; may be UNKNOWN */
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
    int64_t until_ns;      /* it releases nothing that is due from then on; its owner may set it */
    int64_t open_requests; /* taken, and not ended */

    /* Of a live conversation. */
    bool has_next;
    struct released_request next;
    struct earlier_answer last_answer;

    /* Of a replayed one; else NULL and empty. */
    struct unpacked_script *script;
    struct script_progress *progress;
    struct prefix_tree answered_prompts; /* for agent/load/cacheable.h */
};

/* Its first request, which is due at `start_ns`, counts as taken. Others may be released too. */
struct conversation_flow *conversation_flow_new(const struct plan *plan,
                                                const struct arrival *arrival, int64_t start_ns);
void conversation_flow_free(struct conversation_flow *flow);

/* Gives each released request once; false if there is none now. */
bool conversation_flow_take(struct conversation_flow *flow, struct released_request *released);

void conversation_flow_start_request(struct conversation_flow *flow, int64_t turn);
void conversation_flow_end_request(struct conversation_flow *flow, int64_t turn,
                                   const struct request_outcome *outcome);

/* Ask it once all that was released has been taken. */
bool conversation_flow_is_over(const struct conversation_flow *flow);

/* When the user goes on after that request: with the next turn, or with another conversation. */
int64_t conversation_flow_resume_ns(const struct conversation_flow *flow, int64_t turn,
                                    const struct request_outcome *outcome);

/* Finds a script's request with no draft, that may be due by that time and almost as soon as
 * `turn`, which has started, is answered. */
bool conversation_flow_find_imminent(const struct conversation_flow *flow, int64_t turn,
                                     int64_t by_ns, int64_t *follower);

/* Takes over the draft of a request that is not released yet. */
void conversation_flow_keep_draft(struct conversation_flow *flow, int64_t turn,
                                  struct request_draft *draft);

/* The answer whose history the request carries on. NULL if there is none, or it has not come. */
const struct earlier_answer *conversation_flow_earlier_answer(const struct conversation_flow *flow,
                                                              int64_t turn);
