/* agent/load/request_draft.h: the text and the body of a request that is yet to be sent.
 *
 * It is planned, which is cheap, and then built, on any thread. In a conversation of several turns,
 * one draft takes each answer into its history and becomes the next turn's. Each request of a
 * script has a draft of its own. No I/O. */
#pragma once

#include "agent/llm/client.h"
#include "agent/load/build_queue.h"
#include "agent/load/documents.h"
#include "agent/load/prompt.h"

struct request_draft {
    const struct prompt_source *source;
    const struct llm_client *client;
    struct build_job job;             /* runs request_draft_build */
    STAILQ_ENTRY(request_draft) link; /* for whoever holds it before its first turn */

    /* Planning sets these. */
    struct arrival arrival;
    int64_t turn;
    struct given_turn given;
    int64_t likely_body_bytes;
    struct unpacked_script *script; /* or NULL. The arrival then has this turn's row */
    bool has_recorded_text;         /* the script has its content, and that is what is sent */

    /* Building sets these. The prompt keeps its text only if another turn follows. */
    bool is_built;
    struct request_names names;
    struct prompt prompt;
    struct documents documents; /* in place of its messages, for embeddings or a ranking */
    struct buffer body;
    int64_t body_bytes;
    struct aws_body_hash body_hash;
    bool keeps_whole_history; /* of recorded text: it begins with the prompt that it continues */
};

/* Plans its first turn. The source and the client must not change while a turn is built. */
struct request_draft *request_draft_new(const struct prompt_source *source,
                                        const struct llm_client *client,
                                        const struct arrival *arrival);

/* For any request of a script, which it shares. */
struct request_draft *request_draft_new_scripted(const struct prompt_source *source,
                                                 const struct llm_client *client,
                                                 const struct arrival *arrival,
                                                 struct unpacked_script *script, int64_t turn);

/* Accepts NULL, and one whose job is in a queue. */
void request_draft_free(struct request_draft *draft);

/* The one function here that another thread may call. */
void request_draft_build(struct request_draft *draft);

/* For a turn that is built. The caller owns the result. */
struct buffer request_draft_take_body(struct request_draft *draft);

/* Whether it will take the answer into its history. */
bool request_draft_has_next_turn(const struct request_draft *draft);

/* Adds the answer to the turn whose body was taken, and plans the next. */
void request_draft_continue(struct request_draft *draft, const struct llm_result *result);
