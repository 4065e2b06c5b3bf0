#include "coordinator/store/rollups.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/store/sql.h"

/* It changes with all that makes a trigger drop the rollup of run ?1, and is NULL with no run. */
#define STAMP                                                                                      \
    "(SELECT json_array(started_at_us, ended_at_us, stopped_us,"                                   \
    " (SELECT group_concat(last_sequence || state) FROM run_agents WHERE run = ?1))"               \
    " FROM runs WHERE id = ?1)"

enum statement_name {
    SELECT_COUNTS,
    SELECT_SKETCHES,
    SELECT_STAMP,
    REPLACE_COUNTS,
    REPLACE_SKETCHES,
    STATEMENT_COUNT,
};

/* Parameter 1 of each is the key of a row. */
static const char *const STATEMENTS[STATEMENT_COUNT] = {
    [SELECT_COUNTS] = "SELECT counts FROM rollups WHERE run = ?1 AND version = ?2",
    [SELECT_SKETCHES] = "SELECT sketches FROM rollup_sketches WHERE id = ?1",
    [SELECT_STAMP] = "SELECT " STAMP,
    [REPLACE_COUNTS] = "REPLACE INTO rollups SELECT ?1, ?2, ?3 WHERE " STAMP " = ?4",
    [REPLACE_SKETCHES] = "REPLACE INTO rollup_sketches VALUES (?1, ?2)",
};

struct rollups {
    sqlite3 *database;
    int version;
    sqlite3_stmt *statements[STATEMENT_COUNT];
};

/* A history reads one metric of many runs, so the sketches lie in order of metric. */
static int64_t sketches_id(int metric, int64_t run)
{
    return ((int64_t)metric << 48) + run;
}

void encoded_rollup_fini(struct encoded_rollup *rollup)
{
    buffer_fini(&rollup->stamp);
    buffer_fini(&rollup->counts);
    for (int metric = 0; metric < MAX_ROLLUP_METRICS; metric++)
        buffer_fini(&rollup->sketches[metric]);
}

struct rollups *rollups_new(sqlite3 *database, int version, struct error *error)
{
    struct rollups *rollups = memory_new(1, sizeof *rollups);
    *rollups = (struct rollups){.database = database, .version = version};
    for (size_t i = 0; i < STATEMENT_COUNT; i++) {
        rollups->statements[i] = sql_prepare(database, STATEMENTS[i], error);
        if (!rollups->statements[i]) {
            rollups_free(rollups);
            return NULL;
        }
    }
    sqlite3_bind_int(rollups->statements[SELECT_COUNTS], 2, version);
    sqlite3_bind_int(rollups->statements[REPLACE_COUNTS], 2, version);
    return rollups;
}

void rollups_free(struct rollups *rollups)
{
    for (size_t i = 0; rollups && i < STATEMENT_COUNT; i++)
        sqlite3_finalize(rollups->statements[i]);
    free(rollups);
}

GArray *rollups_list_missing(struct rollups *rollups, const char *name, int64_t from_us,
                             int64_t to_us, struct error *error)
{
    return sql_integers(
        rollups->database,
        "SELECT id FROM runs INDEXED BY runs_by_start WHERE name = coalesce(?1, name)"
        " AND parent IS NULL AND ended_at_us >= ?2 AND created_at_us < ?3"
        " AND NOT EXISTS (SELECT 1 FROM rollups INDEXED BY rollups_by_version"
        " WHERE version = ?4 AND run = id) ORDER BY id DESC",
        json_pack("[s?IIi]", name, (json_int_t)from_us, (json_int_t)to_us, rollups->version),
        error);
}

/* Runs the statement for that key. `value` gets the first column of its row, and may be NULL. */
static bool execute(struct rollups *rollups, enum statement_name name, int64_t key,
                    struct buffer *value, struct error *error)
{
    sqlite3_stmt *statement = rollups->statements[name];
    sqlite3_bind_int64(statement, 1, key);
    int result = sqlite3_step(statement);
    if (value)
        buffer_clear(value);
    if (value && result == SQLITE_ROW) {
        const void *bytes = sqlite3_column_blob(statement, 0);
        buffer_append(value, bytes, (size_t)sqlite3_column_bytes(statement, 0));
    }
    bool done = result == SQLITE_ROW || result == SQLITE_DONE || sql_fail(rollups->database, error);
    sqlite3_reset(statement);
    return done;
}

bool rollups_read(struct rollups *rollups, int64_t run, int metric, struct encoded_rollup *rollup,
                  struct error *error)
{
    rollup->run = run;
    if (!execute(rollups, SELECT_COUNTS, run, &rollup->counts, error))
        return false;
    return metric == NO_ROLLUP_METRIC || execute(rollups, SELECT_SKETCHES, sketches_id(metric, run),
                                                 &rollup->sketches[metric], error);
}

bool rollups_stamp(struct rollups *rollups, struct encoded_rollup *rollup, struct error *error)
{
    return execute(rollups, SELECT_STAMP, rollup->run, &rollup->stamp, error);
}

static void bind_bytes(sqlite3_stmt *statement, int position, const struct buffer *bytes)
{
    sqlite3_bind_blob64(statement, position, buffer_text(bytes), bytes->length, SQLITE_STATIC);
}

static bool save_if_current(struct rollups *rollups, const struct encoded_rollup *rollup,
                            struct error *error)
{
    sqlite3_stmt *replace_counts = rollups->statements[REPLACE_COUNTS];
    bind_bytes(replace_counts, 3, &rollup->counts);
    sqlite3_bind_text(replace_counts, 4, buffer_text(&rollup->stamp), -1, SQLITE_STATIC);
    if (!execute(rollups, REPLACE_COUNTS, rollup->run, NULL, error))
        return false;
    if (sqlite3_changes(rollups->database) == 0)
        return true;
    for (int metric = 0; metric < MAX_ROLLUP_METRICS; metric++) {
        if (rollup->sketches[metric].length == 0)
            continue;
        bind_bytes(rollups->statements[REPLACE_SKETCHES], 2, &rollup->sketches[metric]);
        if (!execute(rollups, REPLACE_SKETCHES, sketches_id(metric, rollup->run), NULL, error))
            return false;
    }
    return true;
}

/* In WAL mode, a power cut can then lose the commit but cannot damage the store. */
bool rollups_save(struct rollups *rollups, const struct encoded_rollup *items, size_t count,
                  int wait_ms, struct error *error)
{
    sqlite3 *database = rollups->database;
    sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    if (count == 0)
        return true;
    sqlite3_busy_timeout(database, wait_ms);
    bool saved = sql_run(database, "PRAGMA synchronous = NORMAL", NULL, error) &&
                 sql_run(database, "BEGIN IMMEDIATE", NULL, error);
    for (size_t i = 0; saved && i < count; i++)
        saved = save_if_current(rollups, &items[i], error);
    if (saved && sql_run(database, "COMMIT", NULL, error))
        return true;
    sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

bool rollups_delete(sqlite3 *database, int64_t run, struct error *error)
{
    json_t *ids = json_array();
    for (int metric = 0; metric < MAX_ROLLUP_METRICS; metric++)
        json_array_append_new(ids, json_integer(sketches_id(metric, run)));
    return sql_run(database,
                   "DELETE FROM rollup_sketches WHERE id IN (SELECT value FROM json_each(?))",
                   json_pack("[o]", ids), error) &&
           sql_run(database, "DELETE FROM rollups WHERE run = ?", json_pack("[I]", (json_int_t)run),
                   error);
}
