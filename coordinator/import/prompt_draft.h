/* coordinator/import/prompt_draft.h: a prompt while it is being put together from a row, in the
 * form that plan_attach reads. */
#pragma once

#include "coordinator/import/chat_parts.h"
#include "coordinator/import/csv.h"
#include "coordinator/import/row.h"

struct prompt_draft {
    json_t *prompt;
    struct chat_converter converter; /* with the reading and the error */
    const struct named_columns *named;
    struct number_style *number_style;
};

/* With no turns. The caller owns it. */
json_t *prompt_draft_new_prompt(void);

size_t prompt_draft_turn_count(const struct prompt_draft *draft);

/* Opens the next turn, and gives its array of messages. */
json_t *prompt_draft_add_turn(const struct prompt_draft *draft);

/* A turn of one user's message. It may be empty, for images to follow. */
void prompt_draft_add_text_turn(const struct prompt_draft *draft, struct span text);

/* Appends to the system prompt. False if the value is no text. */
bool prompt_draft_add_system(const struct prompt_draft *draft, const json_t *value);

/* These take what the row has of each, from the columns that the spec names or else from those with
 * the usual names. The system prompt and the tools belong to the whole prompt. Images and sounds go
 * to the turn of that index. So does the output length, and to the later turns that have none.
 * Expected texts go to the last turn. */
bool prompt_draft_take_system(const struct prompt_draft *draft, const struct row *row);
void prompt_draft_take_tools(const struct prompt_draft *draft, const struct row *row);
bool prompt_draft_take_turn_details(const struct prompt_draft *draft, const struct row *row,
                                    size_t turn);

/* Whether the row has images or sounds, and nothing that could be a text to go with them. */
bool prompt_draft_has_only_media(const struct prompt_draft *draft, const struct row *row);

/* The prompt's array of output lengths, filled up with zeros to at least `count`. Borrowed. */
json_t *prompt_draft_output_lengths(json_t *prompt, size_t count);

/* Takes the fields beside a prompt that change the load, for the targets that can carry them. */
void prompt_draft_take_optional_fields(const struct prompt_draft *draft, const struct row *row);

/* Passes on the fields of a request that nothing has taken, except those that the spec decides. */
void prompt_draft_take_request_fields(const struct prompt_draft *draft, const struct row *request);
