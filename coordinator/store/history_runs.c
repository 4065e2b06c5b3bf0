#include "coordinator/store/history_runs.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

static const char SELECT_RUNS[] =
    "SELECT id, started_at_us, json_extract(plan_json, '$.targets') AS targets_json,"
    " json_extract(plan_json, '$.prompt', '$.output', '$.load') AS workload,"
    " (SELECT readiness_json FROM run_agents WHERE run = id ORDER BY rowid LIMIT 1)"
    "  AS readiness_json,"
    " EXISTS (SELECT 1 FROM events WHERE run = id AND kind = 'unsent') AS has_unsent,"
    " EXISTS (SELECT 1 FROM events WHERE run = id AND kind = 'shared') AS was_shared,"
    " EXISTS (SELECT 1 FROM run_agents WHERE run = id AND state = 'failed') AS has_failed"
    " FROM runs WHERE name = ?1 AND parent IS NULL AND json_extract(plan_json, '$.sweep') IS NULL"
    " AND created_at_us < ?3 AND coalesce(ended_at_us, ?2) >= ?2 ORDER BY id";

/* With max(), SQLite takes the other columns from the row that has the maximum. */
static const char SELECT_TIMEZONES[] =
    "SELECT region, timezone, max(run) FROM run_agents"
    " WHERE timezone IS NOT NULL AND run IN (SELECT id FROM runs WHERE name = ?) GROUP BY region";

static struct history_target read_target(const json_t *planned, const json_t *readiness)
{
    return (struct history_target){
        .name = field_text(planned, "name"),
        .url = field_text(planned, "url"),
        .model = field_text(field_is(planned, "model", "") ? readiness : planned, "model"),
    };
}

static struct history_run read_run(const json_t *row)
{
    const json_t *targets = json_object_get(row, "targets");
    const json_t *readiness = json_object_get(row, "readiness");
    struct history_run run = {
        .id = field_integer(row, "id"),
        .started_at_us = field_integer(row, "started_at_us"),
        .failed_preflight = !field_is_set(row, "started_at_us") && field_integer(row, "has_failed"),
        .was_shared = field_integer(row, "was_shared") != 0,
        .has_unsent = field_integer(row, "has_unsent") != 0,
        .workload = field_text(row, "workload"),
        .target_count = json_array_size(targets),
    };
    run.targets = memory_new(run.target_count, sizeof *run.targets);
    for (size_t i = 0; i < run.target_count; i++)
        run.targets[i] = read_target(json_array_get(targets, i), json_array_get(readiness, i));
    return run;
}

static bool read_timezones(GHashTable *timezones, sqlite3 *database, const char *name,
                           struct error *error)
{
    json_t *rows = sql_rows(database, SELECT_TIMEZONES, json_pack("[s]", name), error);
    if (!rows)
        return false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_hash_table_insert(timezones, g_strdup(field_text(row, "region")),
                            g_strdup(field_text(row, "timezone")));
    }
    json_decref(rows);
    return true;
}

bool history_runs_read(struct history_runs *runs, sqlite3 *database, const char *name,
                       int64_t from_us, int64_t to_us, struct error *error)
{
    json_t *parameters = json_pack("[sII]", name, (json_int_t)from_us, (json_int_t)to_us);
    runs->rows = sql_rows(database, SELECT_RUNS, parameters, error);
    runs->count = json_array_size(runs->rows);
    runs->items = memory_new(runs->count, sizeof *runs->items);
    runs->timezones = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < runs->count; i++)
        runs->items[i] = read_run(json_array_get(runs->rows, i));
    return runs->rows && read_timezones(runs->timezones, database, name, error);
}

void history_runs_fini(struct history_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        free(runs->items[i].targets);
    free(runs->items);
    g_hash_table_unref(runs->timezones);
    json_decref(runs->rows);
}
