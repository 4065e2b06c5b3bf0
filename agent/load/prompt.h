/* agent/load/prompt.h: builds a request's prompt, and chooses its output length.
 *
 * Lengths depend on the plan's seed and the request's index, so two runs have the same shape. Words
 * depend on the run's nonce too, so no run finds another's text in the server's cache. A "given"
 * prompt is one from the user's file; the others are random words. No I/O. */
#pragma once

#include "agent/load/planned_request.h"
#include "agent/load/random_text.h"

struct prompt_source {
    const struct plan *plan;
    uint64_t nonce;
    struct word_fit fit;
};

struct prompt {
    struct buffer system;
    json_t *messages;            /* the earlier turns, then the new user message */
    json_t *more_fields;         /* from a given prompt; may be NULL */
    const char *part;            /* the name of the mix's part, or "" */
    int64_t prefix_group;        /* or UNKNOWN */
    int64_t asked_input_tokens;  /* UNKNOWN if any of it is given text */
    int64_t likely_input_tokens; /* the same, or else an estimate */
    int64_t output_tokens;
    int64_t hang_up_after;
    int64_t history;      /* whose rows may hit each other's cache, as in struct given_turn */
    bool shares_messages; /* it is a row of a history, whose other rows repeat its messages */
};

void prompt_init(struct prompt *prompt, const struct prompt_source *source,
                 const struct planned_request *planned);
void prompt_fini(struct prompt *prompt);

/* Appends {"role", "content"}; bytes that are not UTF-8 are replaced. */
void prompt_add_message(json_t *messages, const char *role, struct span text);
