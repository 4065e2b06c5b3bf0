/* coordinator/import/prompt_expect.h: the texts that a row or a turn expects in its answer. */
#pragma once

#include "coordinator/import/prompt_draft.h"

/* Takes the row's `expect`, or the columns that the spec names, for the draft's last turn. */
bool prompt_expect_take(const struct prompt_draft *draft, const struct row *row);

/* The same for a message, whose other fields are left as they are. */
bool prompt_expect_take_from_message(const struct prompt_draft *draft, json_t *message);

/* The prompt's list with a list of texts for each turn, filled up to at least `count`. Borrowed. */
json_t *prompt_expect_lists(json_t *prompt, size_t count);
