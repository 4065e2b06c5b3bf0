#include "coordinator/store/notes.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

static void note_free(void *argument)
{
    struct note *note = argument;
    free(note->text);
    free(note);
}

/* Takes over `rows`, which may be NULL. */
static GPtrArray *notes_of_rows(json_t *rows)
{
    if (!rows)
        return NULL;
    GPtrArray *notes = g_ptr_array_new_with_free_func(note_free);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct note *note = memory_new(1, sizeof *note);
        note->id = field_integer(row, "id");
        note->at_us = field_integer(row, "at_us");
        note->text = memory_copy_text(field_text(row, "text"));
        g_ptr_array_add(notes, note);
    }
    json_decref(rows);
    return notes;
}

GPtrArray *notes_read(sqlite3 *database, int64_t from_us, int64_t to_us, struct error *error)
{
    static const char SELECT_BETWEEN[] =
        "SELECT * FROM notes WHERE at_us >= ? AND at_us < ? ORDER BY at_us, id";
    json_t *times = json_pack("[II]", (json_int_t)from_us, (json_int_t)to_us);
    return notes_of_rows(sql_rows(database, SELECT_BETWEEN, times, error));
}

bool notes_add(sqlite3 *database, struct note *note, struct error *error)
{
    if (!sql_run(database, "INSERT INTO notes (at_us, text) VALUES (?, ?)",
                 json_pack("[Is]", (json_int_t)note->at_us, note->text), error))
        return false;
    note->id = sqlite3_last_insert_rowid(database);
    return true;
}

GPtrArray *notes_remove(sqlite3 *database, int64_t id, struct error *error)
{
    return notes_of_rows(sql_rows(database, "DELETE FROM notes WHERE id = ? RETURNING *",
                                  json_pack("[I]", (json_int_t)id), error));
}
