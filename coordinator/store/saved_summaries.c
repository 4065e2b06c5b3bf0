#include "coordinator/store/saved_summaries.h"

#include "common/memory.h"
#include "coordinator/store/build_id.h"
#include "coordinator/store/sql.h"

enum {
    /* Fewer are summarized in a moment, and their summary would be large beside them. */
    FEWEST_RECORDS = 10 * 1000,
    SAVE_WAIT_MS = 1000,
};

#define RUN_OR_ITS_STEPS " (SELECT id FROM runs WHERE key = ?1 OR parent = ?1)"

/* ttfleet only ever adds rows to the last four tables, and each batch also changes its agent's row.
 * Saved usual values never change. */
static const char *const SOURCES[] = {
    "SELECT * FROM runs WHERE id IN" RUN_OR_ITS_STEPS " ORDER BY id",
    "SELECT * FROM run_agents WHERE run IN" RUN_OR_ITS_STEPS " ORDER BY rowid",
    "SELECT (SELECT max(rowid) FROM records WHERE run = runs.id),"
    " (SELECT count(*) FROM events WHERE run = runs.id),"
    " (SELECT count(*) FROM samples WHERE run = runs.id),"
    " (SELECT count(*) FROM captures WHERE run = runs.id)"
    " FROM runs WHERE id IN" RUN_OR_ITS_STEPS " ORDER BY id",
};

/* These columns of `runs` are saved from the summary. */
static const char *const DERIVED_COLUMNS[] = {"status", "status_batches", "ttft_json", NULL};

/* Its length comes first, so that no two lists of values hash alike. */
static void hash_bytes(GChecksum *hash, const void *bytes, int64_t length)
{
    g_checksum_update(hash, (const guchar *)&length, sizeof length);
    if (length > 0)
        g_checksum_update(hash, bytes, length);
}

static void hash_row(GChecksum *hash, sqlite3_stmt *row)
{
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        if (text_index(DERIVED_COLUMNS, sqlite3_column_name(row, column)) >= 0)
            continue;
        const unsigned char *text = sqlite3_column_text(row, column);
        hash_bytes(hash, text, text ? sqlite3_column_bytes(row, column) : -1);
    }
}

static bool hash_rows(GChecksum *hash, sqlite3 *database, const char *sql, const char *run_key)
{
    struct error unused;
    sqlite3_stmt *select = sql_prepare(database, sql, &unused);
    if (!select)
        return false;
    sqlite3_bind_text(select, 1, run_key, -1, SQLITE_STATIC);
    while (sqlite3_step(select) == SQLITE_ROW)
        hash_row(hash, select);
    return sql_finish(select, &unused);
}

struct run_fingerprint saved_summaries_fingerprint(sqlite3 *database, const struct stored_run *run)
{
    struct run_fingerprint fingerprint = {0};
    struct span build = build_id();
    if (run->measured < FEWEST_RECORDS || stored_run_state_is_live(run->state) || build.length == 0)
        return fingerprint;
    GChecksum *hash = g_checksum_new(G_CHECKSUM_SHA256);
    hash_bytes(hash, build.data, (int64_t)build.length);
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < ARRAY_LENGTH(SOURCES); i++)
        is_whole = hash_rows(hash, database, SOURCES[i], run->key);
    if (is_whole)
        g_strlcpy(fingerprint.text, g_checksum_get_string(hash), sizeof fingerprint.text);
    g_checksum_free(hash);
    return fingerprint;
}

json_t *saved_summaries_find(sqlite3 *database, int64_t run,
                             const struct run_fingerprint *fingerprint)
{
    struct error unused;
    if (!fingerprint->text[0])
        return NULL;
    json_t *rows =
        sql_rows(database, "SELECT summary_json FROM summaries WHERE run = ? AND fingerprint = ?",
                 json_pack("[Is]", (json_int_t)run, fingerprint->text), &unused);
    json_t *found = json_object_get(json_array_get(rows, 0), "summary");
    json_t *summary = json_is_object(found) ? json_incref(found) : NULL;
    json_decref(rows);
    return summary;
}

/* The run may have been removed since it was read. */
void saved_summaries_save(sqlite3 *database, int64_t run, const struct run_fingerprint *fingerprint,
                          const json_t *summary)
{
    struct error unused;
    if (!fingerprint->text[0])
        return;
    sqlite3_busy_timeout(database, SAVE_WAIT_MS);
    if (sqlite3_get_autocommit(database) || sql_run(database, "ROLLBACK", NULL, &unused))
        sql_run(database,
                "INSERT OR REPLACE INTO summaries SELECT id, ?2, ?3 FROM runs WHERE id = ?1",
                json_pack("[IsO]", (json_int_t)run, fingerprint->text, summary), &unused);
}
