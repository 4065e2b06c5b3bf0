#include "coordinator/store/history_runs.h"

#include "common/json_fields.h"
#include "coordinator/store/sql.h"

GArray *history_runs_list(sqlite3 *database, const char *name, int64_t from_us, int64_t to_us,
                          struct error *error)
{
    return sql_integers(database,
                        "SELECT id FROM runs INDEXED BY runs_by_start WHERE name = ?1"
                        " AND parent IS NULL AND created_at_us < ?3"
                        " AND coalesce(ended_at_us, ?2) >= ?2"
                        " ORDER BY coalesce(started_at_us, created_at_us), id",
                        json_pack("[sII]", name, (json_int_t)from_us, (json_int_t)to_us), error);
}

bool history_runs_timezone(sqlite3 *database, const char *name, const char *region,
                           struct buffer *zone, struct error *error)
{
    json_t *rows = sql_rows(database,
                            "SELECT timezone FROM run_agents INDEXED BY zones_by_region"
                            " CROSS JOIN runs INDEXED BY runs_by_name ON runs.id = run"
                            " WHERE runs.name = ? AND region = ? AND timezone IS NOT NULL"
                            " ORDER BY run DESC LIMIT 1",
                            json_pack("[ss]", name, region), error);
    if (!rows)
        return false;
    buffer_append_text(zone, field_text(json_array_get(rows, 0), "timezone"));
    json_decref(rows);
    return true;
}

static const char SELECT_SKIPPED[] =
    "SELECT count, due_at_us, coalesce(CASE WHEN count > 1 THEN"
    " (SELECT max(due_at_us) FROM slots earlier"
    "  WHERE earlier.schedule = ?1 AND earlier.due_at_us < slots.due_at_us) END, due_at_us),"
    " skipped FROM slots WHERE schedule = ?1 AND due_at_us >= ?2 AND skipped IS NOT NULL"
    " ORDER BY due_at_us";

GArray *history_runs_skipped(sqlite3 *database, const char *schedule, int64_t from_us,
                             GStringChunk *reasons, struct error *error)
{
    sqlite3_stmt *select = sql_prepare(database, SELECT_SKIPPED, error);
    if (!select)
        return NULL;
    sqlite3_bind_text(select, 1, schedule, -1, SQLITE_STATIC);
    sqlite3_bind_int64(select, 2, from_us);
    GArray *skipped = g_array_new(false, false, sizeof(struct skipped_slots));
    while (sqlite3_step(select) == SQLITE_ROW) {
        const char *reason = (const char *)sqlite3_column_text(select, 3);
        struct skipped_slots slots = {
            .count = sqlite3_column_int64(select, 0),
            .last_us = sqlite3_column_int64(select, 1),
            .previous_us = sqlite3_column_int64(select, 2),
            .reason = g_string_chunk_insert_const(reasons, reason),
        };
        g_array_append_val(skipped, slots);
    }
    if (!sql_finish(select, error))
        g_clear_pointer(&skipped, g_array_unref);
    return skipped;
}
