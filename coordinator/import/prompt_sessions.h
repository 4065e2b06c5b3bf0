/* coordinator/import/prompt_sessions.h: joins the rows of one AIPerf session into a conversation.
 *
 * Only rows that hold new turns are joined. One with `messages` has its own history, and one with a
 * plain `text` or `prompt` stands alone. */
#pragma once

#include <glib.h>

#include "common/plan/attachment.h"
#include "coordinator/import/row.h"

/* A zeroed struct has no sessions. */
struct prompt_sessions {
    GHashTable *by_id; /* -> struct session */
    GArray *links;     /* a struct session_link for each row, up to the last that was joined */
    int64_t joined_rows;
    int64_t rows_with_other_settings;
};

/* Takes the row's `session_id` if the row is of a kind to join, and gives it; else NULL. */
const json_t *prompt_sessions_take_id(const struct row *row);

/* Notes that the prompt, which has turns, is in a session and will be the row of that index. Gives
 * the turns that its session had before it: 0 if it is the first, or if `id` is NULL. */
size_t prompt_sessions_add(struct prompt_sessions *sessions, const json_t *id, const json_t *prompt,
                           size_t row);

/* After the last row: replaces the rows with prompts, in which a session stands where it began. */
void prompt_sessions_join(struct prompt_sessions *sessions, struct attachment **rows);

/* Notes in the reading what was joined. */
void prompt_sessions_fini(struct prompt_sessions *sessions, struct reading *reading);
