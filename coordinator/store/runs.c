#include "coordinator/store/runs.h"

#include <stdio.h>

#include "common/json_fields.h"
#include "common/text.h"
#include "coordinator/store/run_lock.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

enum {
    STATUS_WRITE_WAIT_MS = 20
};

#define SELECT_RUNS                                                                                \
    "SELECT *, coalesce(started_at_us, created_at_us) AS origin_us,"                               \
    " (SELECT count(started_at_us) FROM runs steps"                                                \
    " WHERE steps.parent = runs.key) AS started_steps,"                                            \
    " (SELECT count(*) FROM runs steps WHERE steps.parent = runs.key) AS step_count,"              \
    " CASE WHEN started_at_us IS NULL THEN (SELECT json_extract(event_json, '$.limit')"            \
    " FROM events WHERE run = runs.id AND kind = 'ended'"                                          \
    " AND json_extract(event_json, '$.limit') IS NOT NULL) END AS preflight_limit,"                \
    " (SELECT json_extract(event_json, '$.cause') FROM events"                                     \
    " WHERE run = runs.id AND agent IS NULL AND kind = 'stop'"                                     \
    " ORDER BY events.rowid DESC LIMIT 1) AS stop_cause,"                                          \
    " (SELECT json_group_array(json_extract(event_json, '$.run')) FROM events"                     \
    " WHERE run = runs.id AND agent IS NULL AND kind = 'shared') AS shared_with_json FROM runs"

/* With each agent's first clock sample, since its clock matters most at the start. */
static const char SELECT_AGENTS[] =
    "SELECT a.*,"
    " CASE WHEN a.state = 'failed' THEN (SELECT json_extract(event_json, '$.target') FROM events e"
    " WHERE e.run = a.run AND e.agent = a.name AND e.kind = 'ended') END AS failed_target,"
    " (SELECT value FROM samples s WHERE s.run = a.run AND s.source = a.name"
    " AND s.name = 'clock_offset_ms' ORDER BY s.rowid LIMIT 1) AS clock_offset_ms,"
    " (SELECT value FROM samples s WHERE s.run = a.run AND s.source = a.name"
    " AND s.name = 'clock_error_ms' ORDER BY s.rowid LIMIT 1) AS clock_error_ms"
    " FROM run_agents a WHERE run = ?1 OR run IN (SELECT id FROM runs WHERE parent = ?2)"
    " ORDER BY a.rowid";

/* Through a connection of its own, since the caller's may see the store as it was a moment ago. */
static bool has_ended_by_now(const char *store_path, const char *key)
{
    struct error ignored;
    sqlite3 *database = store_open(store_path, STORE_TO_READ, &ignored);
    if (!database)
        return false;
    json_t *rows =
        sql_rows(database, "SELECT 1 FROM runs WHERE key = ? AND ended_at_us IS NOT NULL",
                 json_pack("[s]", key), &ignored);
    bool has_ended = json_array_size(rows) > 0;
    json_decref(rows);
    store_close(database);
    return has_ended;
}

/* Whether a coordinator was driving the run when its row was read. It may have ended the
 * run and released its lock since. */
static bool is_driven(sqlite3 *database, const json_t *row)
{
    const char *store_path = sqlite3_db_filename(database, "main");
    const char *key = field_text(row, "key");
    if (field_is_set(row, "ended_at_us"))
        return false;
    return run_lock_is_held(store_path, key) || has_ended_by_now(store_path, key);
}

enum driver_check {
    CHECK_FOR_DRIVER,
    ASSUME_DRIVER,
};

static struct stored_run *read_run(sqlite3 *database, json_t *row, enum driver_check check,
                                   struct error *error)
{
    json_t *parameters = json_pack("[OO]", json_object_get(row, "id"), json_object_get(row, "key"));
    json_t *agent_rows = sql_rows(database, SELECT_AGENTS, parameters, error);
    if (!agent_rows)
        return NULL;
    struct stored_run *run =
        stored_run_new(row, agent_rows, check == ASSUME_DRIVER || is_driven(database, row));
    json_decref(agent_rows);
    return run;
}

static void free_run(void *run)
{
    stored_run_free(run);
}

GPtrArray *runs_new_list(void)
{
    return g_ptr_array_new_with_free_func(free_run);
}

static GPtrArray *select_runs(sqlite3 *database, const char *sql, json_t *parameters,
                              enum driver_check check, struct error *error)
{
    json_t *rows = sql_rows(database, sql, parameters, error);
    GPtrArray *runs = rows ? runs_new_list() : NULL;
    for (size_t i = 0; runs && i < json_array_size(rows); i++) {
        struct stored_run *run = read_run(database, json_array_get(rows, i), check, error);
        if (run)
            g_ptr_array_add(runs, run);
        else
            g_clear_pointer(&runs, g_ptr_array_unref);
    }
    json_decref(rows);
    return runs;
}

#define LAST_THAT_IS_NO_STEP " parent IS NULL ORDER BY id DESC LIMIT 1"

/* Each kind of reference has its own statement, so that each is answered from an index. */
static const char *statement_to_find(const char *reference)
{
    if (text_equals(reference, "last"))
        return SELECT_RUNS " INDEXED BY runs_by_parent WHERE" LAST_THAT_IS_NO_STEP;
    if (text_ends_with(reference, "@last"))
        return SELECT_RUNS " INDEXED BY runs_by_name"
                           " WHERE name = substr(?1, 1, length(?1) - length('@last'))"
                           " AND" LAST_THAT_IS_NO_STEP;
    return SELECT_RUNS " WHERE key = ?1 OR (id = ?1 AND '' || id = ?1)";
}

enum run_lookup runs_find(sqlite3 *database, const char *reference, struct stored_run **run,
                          struct error *error)
{
    json_t *parameters = json_pack("[o]", json_string_nocheck(reference));
    GPtrArray *runs =
        select_runs(database, statement_to_find(reference), parameters, CHECK_FOR_DRIVER, error);
    *run = runs && runs->len > 0 ? g_ptr_array_steal_index(runs, 0) : NULL;
    if (!runs)
        return RUN_UNREADABLE;
    g_ptr_array_unref(runs);
    if (*run)
        return RUN_FOUND;
    error_set(error,
              "the store %s has no run '%s'; give a number from `ttfleet runs`, `last` or "
              "NAME@last",
              sqlite3_db_filename(database, "main"), reference);
    return RUN_NOT_FOUND;
}

enum run_lookup runs_find_id(sqlite3 *database, int64_t id, struct stored_run **run,
                             struct error *error)
{
    char number[24];
    snprintf(number, sizeof number, "%lld", (long long)id);
    return runs_find(database, number, run, error);
}

GPtrArray *runs_steps_of(sqlite3 *database, const struct stored_run *sweep, struct error *error)
{
    return select_runs(
        database, SELECT_RUNS " WHERE parent = ? ORDER BY json_extract(plan_json, '$.step'), id",
        json_pack("[s]", sweep->key), CHECK_FOR_DRIVER, error);
}

GPtrArray *runs_list(sqlite3 *database, const struct run_filter *filter, enum list_order order,
                     int64_t most, struct error *error)
{
    if (!run_filter_add_functions(filter, database, error))
        return NULL;
    const char *direction = order == NEWEST_FIRST ? "DESC" : "ASC";
    struct buffer sql = {0};
    json_t *parameters = json_array();
    buffer_append_text(&sql, SELECT_RUNS " WHERE id IN (");
    run_filter_append_select(filter, &sql, parameters);
    buffer_format(&sql, " ORDER BY id %s LIMIT %lld) ORDER BY id %s", direction, (long long)most,
                  direction);
    GPtrArray *runs = select_runs(database, sql.data, parameters, CHECK_FOR_DRIVER, error);
    buffer_fini(&sql);
    return runs;
}

GPtrArray *runs_list_live(sqlite3 *database, struct error *error)
{
    GPtrArray *runs = select_runs(database, SELECT_RUNS " WHERE ended_at_us IS NULL ORDER BY id",
                                  NULL, CHECK_FOR_DRIVER, error);
    for (guint i = runs ? runs->len : 0; i-- > 0;) {
        const struct stored_run *run = runs->pdata[i];
        if (!stored_run_state_is_live(run->state))
            g_ptr_array_remove_index(runs, i);
    }
    return runs;
}

GPtrArray *runs_left_by_serve(sqlite3 *database, struct error *error)
{
    return select_runs(
        database, SELECT_RUNS " WHERE served_json IS NOT NULL AND ended_at_us IS NULL ORDER BY id",
        NULL, ASSUME_DRIVER, error);
}

bool runs_end_abandoned(sqlite3 *database, const struct stored_run *run, struct error *error)
{
    const char *reason = stored_run_has_steps(run) ? "serve was stopped before its last step"
                                                   : "serve was stopped while it waited";
    if (run->stop_cause == STOP_CAUSE_NONE &&
        !sql_run(database, INSERT_STOP_CAUSE_SQL,
                 json_pack("[ss]", run->key, stop_cause_name(STOP_CAUSE_SHUTDOWN)), error))
        return false;
    return sql_run(
        database,
        "UPDATE runs SET stop_reason = coalesce(stop_reason, ?2), stopped_us = 0,"
        " ended_at_us = coalesce("
        " (SELECT max(coalesce(ended_at_us, created_at_us)) FROM runs WHERE parent = ?1),"
        " created_at_us) WHERE key = ?1",
        json_pack("[ss]", run->key, reason), error);
}

static json_t *ttfts_to_json(const GArray *ttfts)
{
    json_t *array = json_array();
    for (guint i = 0; i < ttfts->len; i++) {
        const struct target_ttft *ttft = &g_array_index(ttfts, struct target_ttft, i);
        json_t *fields = json_object();
        field_set_text(fields, "target", ttft->target);
        field_set_integer(fields, "count", ttft->count);
        field_set_number(fields, "p50_ms", ttft->p50_ms);
        field_set_number(fields, "p95_ms", ttft->p95_ms);
        json_array_append_new(array, fields);
    }
    return array;
}

/* In WAL mode, a power cut can then lose the commit but cannot damage the store. */
void runs_save_status(sqlite3 *database, const struct stored_run *run, const char *status,
                      const GArray *ttfts)
{
    static const char SAVE_UNLESS_OUTDATED[] =
        "UPDATE runs SET status = ?1, ttft_json = ?2, status_batches = ?3 WHERE id = ?4"
        " AND ?3 = (SELECT coalesce(sum(last_sequence), 0) FROM run_agents"
        "  WHERE run = ?4 OR run IN (SELECT id FROM runs WHERE parent = ?5))";
    struct error unused;
    sqlite3_busy_timeout(database, STATUS_WRITE_WAIT_MS);
    if (sql_run(database, "ROLLBACK", NULL, &unused) &&
        sql_run(database, "PRAGMA synchronous = NORMAL", NULL, &unused))
        sql_run(database, SAVE_UNLESS_OUTDATED,
                json_pack("[soIIs]", status, ttfts_to_json(ttfts), (json_int_t)run->batches,
                          (json_int_t)run->id, run->key),
                &unused);
}

/* It jumps from each name to the next in the index, and so does not read every run. */
static const char SELECT_NAMES[] =
    "WITH RECURSIVE names (name) AS (SELECT min(name) FROM runs UNION ALL"
    " SELECT (SELECT min(name) FROM runs WHERE runs.name > names.name) FROM names"
    " WHERE name IS NOT NULL)"
    " SELECT name FROM names WHERE name IS NOT NULL"
    " ORDER BY (SELECT max(id) FROM runs WHERE runs.name = names.name) DESC LIMIT 200";

json_t *runs_names(sqlite3 *database, struct error *error)
{
    json_t *names = sql_rows(database, SELECT_NAMES, NULL, error);
    for (size_t i = 0; i < json_array_size(names); i++)
        json_array_set(names, i, json_object_get(json_array_get(names, i), "name"));
    return names;
}
