/* coordinator/store/notes.h: notes, which mark a moment in history, such as a deploy.
 *
 * A note belongs to no name or run. Times are Unix microseconds. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdint.h>

#include "common/error.h"

struct note {
    int64_t id; /* never used again */
    int64_t at_us;
    char *text; /* one line of UTF-8, as a user typed it: escape it wherever it is shown */
};

/* Every struct note with from_us <= at_us < to_us, oldest first; NULL on failure. Free it with
 * g_ptr_array_unref. */
GPtrArray *notes_read(sqlite3 *database, int64_t from_us, int64_t to_us, struct error *error);

/* Stores the note's time and text, and sets its id. */
bool notes_add(sqlite3 *database, struct note *note, struct error *error);

/* Gives the removed note as notes_read would, so the array is empty if none had that id. */
GPtrArray *notes_remove(sqlite3 *database, int64_t id, struct error *error);
