#include "coordinator/store/submissions.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/sql.h"

struct save_task {
    char run_key[RANDOM_ID_BYTES];
    json_t *fields;
    const json_t *files;
    writer_done *done;
    void *owner;
};

/* Written in place, since SQLite would make a copy of a bound value. */
static bool save_file(sqlite3 *database, const char *run_key, const char *path, const json_t *text,
                      struct error *error)
{
    size_t length = json_string_length(text);
    if (!sql_run(database, "INSERT INTO submission_files VALUES (?, ?, zeroblob(?))",
                 json_pack("[ssI]", run_key, path, (json_int_t)length), error))
        return false;
    sqlite3_blob *blob = NULL;
    bool saved = sqlite3_blob_open(database, "main", "submission_files", "text",
                                   sqlite3_last_insert_rowid(database), true, &blob) == SQLITE_OK &&
                 sqlite3_blob_write(blob, json_string_value(text), (int)length, 0) == SQLITE_OK;
    if (!saved)
        sql_fail(database, error);
    sqlite3_blob_close(blob);
    return saved;
}

static bool save(sqlite3 *database, void *argument, struct error *error)
{
    struct save_task *task = argument;
    const char *path = NULL;
    json_t *text = NULL;
    json_object_foreach ((json_t *)task->files, path, text) {
        if (json_is_string(text) && !save_file(database, task->run_key, path, text, error))
            return false;
    }
    return sql_run(database, "INSERT INTO submissions VALUES (?, ?)",
                   json_pack("[sO]", task->run_key, task->fields), error);
}

static void finish_saving(void *argument, const char *failure)
{
    struct save_task *task = argument;
    task->done(task->owner, failure);
    json_decref(task->fields);
    free(task);
}

void submissions_save(struct writer *writer, struct new_submission submission, writer_done *done,
                      void *owner)
{
    struct save_task *task = memory_new(1, sizeof *task);
    *task = (struct save_task){
        /* A copy, since jansson's values must not be shared between threads. */
        .fields = json_deep_copy(submission.fields),
        .files = submission.files,
        .done = done,
        .owner = owner,
    };
    text_clean(task->run_key, sizeof task->run_key, submission.run_key);
    json_decref(submission.fields);
    writer_submit(writer, save, finish_saving, task);
}

static bool read_files(sqlite3 *database, const char *run_key, json_t *files, struct error *error)
{
    json_t *rows = sql_rows(database, "SELECT path, text FROM submission_files WHERE run_key = ?",
                            json_pack("[s]", run_key), error);
    if (!rows)
        return false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_object_set(files, field_text(row, "path"), json_object_get(row, "text"));
    }
    json_decref(rows);
    return true;
}

bool submissions_read(sqlite3 *database, const char *run_key, json_t **fields, struct error *error)
{
    json_t *rows = sql_rows(database, "SELECT fields_json FROM submissions WHERE run_key = ?",
                            json_pack("[s]", run_key), error);
    json_t *found = json_object_get(json_array_get(rows, 0), "fields");
    bool is_stored = json_is_object(found);
    bool read =
        rows && (!is_stored || read_files(database, run_key, field_object(found, "files"), error));
    *fields = read && is_stored ? json_incref(found) : NULL;
    json_decref(rows);
    return read;
}

bool submissions_read_of_schedule(sqlite3 *database, const char *name, json_t **fields,
                                  struct error *error)
{
    json_t *rows = sql_rows(database,
                            "SELECT source_json FROM schedules JOIN schedule_sources USING (name)"
                            " WHERE name = ? AND NOT is_from_file",
                            json_pack("[s]", name), error);
    if (!rows)
        return false;
    *fields = json_incref(json_object_get(json_array_get(rows, 0), "source"));
    json_decref(rows);
    return true;
}

#define HAS_NO_RUN " NOT EXISTS (SELECT 1 FROM runs WHERE key = run_key)"

bool submissions_clear_partial_writes(sqlite3 *database, struct error *error)
{
    return sql_run(database, "DELETE FROM submissions WHERE" HAS_NO_RUN, NULL, error) &&
           sql_run(database, "DELETE FROM submission_files WHERE" HAS_NO_RUN, NULL, error) &&
           sql_run(database,
                   "DELETE FROM runs WHERE parent IN (SELECT run_key FROM submissions)"
                   " AND ended_at_us IS NULL"
                   " AND NOT EXISTS (SELECT 1 FROM run_agents WHERE run = runs.id)",
                   NULL, error);
}

bool submissions_abandon_run(sqlite3 *database, const struct stored_run *run, const char *reason,
                             struct error *error)
{
    return sql_run(database, "BEGIN IMMEDIATE", NULL, error) &&
           sql_run(database, "UPDATE runs SET stop_reason = coalesce(stop_reason, ?) WHERE key = ?",
                   json_pack("[ss]", reason, run->key), error) &&
           runs_end_abandoned(database, run, error) && sql_run(database, "COMMIT", NULL, error);
}
