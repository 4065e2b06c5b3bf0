/* agent/load/conversation.h: a conversation's text so far, and the body of its next request.
 *
 * Each turn is planned, which is cheap, and then built, on any thread. Most conversations have one
 * turn. No I/O. */
#pragma once

#include "agent/llm/client.h"
#include "agent/load/build_queue.h"
#include "agent/load/prompt.h"

struct conversation {
    const struct prompt_source *source;
    const struct llm_client *client;
    struct build_job job;            /* runs conversation_build */
    STAILQ_ENTRY(conversation) link; /* for whoever holds it before its first turn */

    /* Planning sets these. */
    struct arrival arrival;
    int64_t turn;
    struct given_turn given;
    int64_t likely_body_bytes;

    /* Building sets these. The prompt keeps its text only if another turn follows. */
    bool is_built;
    struct request_names names;
    struct prompt prompt;
    struct buffer body;
    int64_t body_bytes;
};

/* Plans its first turn. The source and the client must not change while a turn is built. */
struct conversation *conversation_new(const struct prompt_source *source,
                                      const struct llm_client *client,
                                      const struct arrival *arrival);

/* Accepts NULL, and one whose job is in a queue. */
void conversation_free(struct conversation *conversation);

/* The one function here that another thread may call. */
void conversation_build(struct conversation *conversation);

/* For a turn that is built. The caller owns the result. */
struct buffer conversation_take_body(struct conversation *conversation);

bool conversation_has_next_turn(const struct conversation *conversation);

/* Adds the answer to the turn whose body was taken, and plans the next. */
void conversation_continue(struct conversation *conversation, const struct llm_result *result);
