/* agent/load/prompt.h: builds a conversation's prompt turn by turn, and chooses each output length.
 *
 * Lengths depend on the plan's seed and the request's index, so two runs have the same shape. Words
 * depend on the run's nonce too, so no run finds another's text in the server's cache. A "given"
 * prompt is one from the user's file; the others are random words. A long text is counted and
 * encoded once, when it is added, so later turns only copy it. No I/O. */
#pragma once

#include "agent/load/random_text.h"
#include "common/plan/sequence.h"
#include "common/plan/unpacked_script.h"
#include "common/text.h"

struct prompt_source {
    const struct plan *plan;
    uint64_t nonce;
    struct word_fit fit;
    char name_start[NAME_BYTES]; /* of its requests and conversations: the run and the target */
};

/* What one turn's text is made from. */
struct turn {
    const struct prompt_source *source;
    const struct arrival *arrival;
    int64_t index; /* from 0 */
    const struct given_turn *given;

    /* If it is a script's request, the turn is the whole prompt. */
    const struct unpacked_script *script;
    bool needs_cache_marks; /* the API caches only what is marked */
};

/* A zeroed struct is ready for its first turn. It shares no JSON value with the plan or the given
 * turn, not even by a reference count, so it may move between threads. */
struct prompt {
    struct buffer encoded; /* the long texts, to which the next two refer (common/json_writer.h) */
    struct buffer system;
    json_t *messages;       /* the earlier turns, then the new user message */
    json_t *more_fields;    /* from a given prompt; may be NULL */
    size_t system_bytes;    /* of its text, whether or not that is encoded */
    int64_t prefix_group;   /* or UNKNOWN */
    int64_t history;        /* whose rows may hit each other's cache, as in struct given_turn */
    int64_t earlier_tokens; /* of all before the next turn; the caller sets it after each answer */

    /* Of the latest turn. */
    const char *part;            /* the name of the mix's part, or "" */
    int64_t asked_input_tokens;  /* UNKNOWN if any of it is given text */
    int64_t likely_input_tokens; /* the same, or else an estimate */
    int64_t least_input_tokens;  /* it cannot have fewer; each new message adds to this */
    int64_t output_tokens;
    int64_t hang_up_after;
};

/* Roughly how much the turn will add to a request's body. It reads no text. */
int64_t prompt_likely_added_bytes(const struct turn *turn);

void prompt_add_turn(struct prompt *prompt, const struct turn *turn);

/* `tool_calls` is a list in the chat API's form, or NULL. It adds their tokens to the earlier ones.
 */
void prompt_add_answer(struct prompt *prompt, struct span answer, json_t *tool_calls);

/* Frees the text and leaves the numbers. It may be called again. */
void prompt_fini(struct prompt *prompt);

/* Appends {"role", "content"}; bytes that are not UTF-8 are replaced. */
void prompt_add_message(json_t *messages, const char *role, struct span text);
