#include "coordinator/store/run_rows.h"

#include "common/buffer.h"
#include "common/json_fields.h"
#include "coordinator/store/run_lock.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

#define SELECT_RUNS                                                                                \
    "SELECT *, coalesce(started_at_us, created_at_us) AS origin_us,"                               \
    " (SELECT count(started_at_us) FROM runs steps"                                                \
    " WHERE steps.parent = runs.key) AS started_steps,"                                            \
    " (SELECT json_group_array(json_extract(event_json, '$.run')) FROM events"                     \
    " WHERE run = runs.id AND agent IS NULL AND kind = 'shared') AS shared_with_json FROM runs"

/* With the clock as it stood at the start, which is when it matters most. */
static const char SELECT_AGENTS[] =
    "SELECT a.*,"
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
    sqlite3_close(database);
    return has_ended;
}

/* As of when its row was read. Its coordinator may have ended it and let go of the claim since. */
static bool is_driven(sqlite3 *database, const json_t *run)
{
    const char *store_path = sqlite3_db_filename(database, "main");
    const char *key = field_text(run, "key");
    if (field_is_set(run, "ended_at_us"))
        return false;
    return run_lock_is_held(store_path, key) || has_ended_by_now(store_path, key);
}

static void explain(struct buffer *reason, const json_t *run, const json_t *first_unfinished)
{
    if (field_is_set(run, "stop_reason"))
        buffer_append_text(reason, field_text(run, "stop_reason"));
    else if (!field_is_set(run, "ended_at_us"))
        buffer_append_text(reason, "its coordinator ended before it did");
    else if (field_is(first_unfinished, "state", "absent"))
        buffer_format(reason, "region %s had no agent", field_text(first_unfinished, "region"));
    else
        buffer_format(reason, "agent %s did not do, or deliver, its whole share",
                      field_text(first_unfinished, "name"));
}

static void add_up_agents(json_t *run, bool is_live)
{
    int64_t measured = 0;
    int64_t succeeded = 0;
    size_t i = 0;
    json_t *agent = NULL;
    json_array_foreach (json_object_get(run, "agents"), i, agent) {
        measured += field_integer(agent, "measured");
        succeeded += field_integer(agent, "succeeded");
        if (!is_live && field_is(agent, "state", "working"))
            field_set_text(agent, "state", "lost");
    }
    field_set_integer(run, "measured", measured);
    field_set_integer(run, "succeeded", succeeded);
}

/* The first that did not do and deliver its whole share, or NULL. */
static const json_t *find_unfinished(const json_t *agents)
{
    size_t i = 0;
    const json_t *agent = NULL;
    json_array_foreach (agents, i, agent) {
        if (!field_is(agent, "state", "done") ||
            field_integer(agent, "recorded") < field_integer(agent, "started"))
            return agent;
    }
    return NULL;
}

/* Gives the state of a run that nobody drives, and appends why it is not complete. */
static const char *judge_ending(const json_t *run, struct buffer *reason)
{
    const json_t *agents = json_object_get(run, "agents");
    const json_t *first_unfinished = find_unfinished(agents);
    bool series_stopped = run_rows_has_steps(run) &&
                          (field_is_set(run, "stop_reason") || !field_is_set(run, "ended_at_us"));
    bool fell_short = first_unfinished || series_stopped || json_array_size(agents) == 0;
    if (fell_short)
        explain(reason, run, first_unfinished);
    if (field_integer(run, "succeeded") > 0)
        return fell_short ? "incomplete" : "complete";
    if (reason->length == 0)
        buffer_append_text(reason, "no request succeeded");
    return "failed";
}

static void work_out_state(json_t *run, bool is_live)
{
    const json_t *agents = json_object_get(run, "agents");
    const char *live_state = json_array_size(agents) > 0 ? "running" : "waiting";
    struct buffer reason = {0};
    add_up_agents(run, is_live);
    field_set_flag(run, "went_to_its_end", !find_unfinished(agents));
    field_set_flag(run, "has_started",
                   field_is_set(run, "started_at_us") || field_integer(run, "started_steps") > 0);
    field_set_text(run, "state", is_live ? live_state : judge_ending(run, &reason));
    field_set_text(run, "reason", buffer_text(&reason));
    buffer_fini(&reason);
}

/* Takes over the runs, which may be NULL, and gives them back. */
static json_t *add_agents(sqlite3 *database, json_t *runs, struct error *error)
{
    size_t i = 0;
    json_t *run = NULL;
    json_array_foreach (runs, i, run) {
        json_t *agents = sql_rows(
            database, SELECT_AGENTS,
            json_pack("[OO]", json_object_get(run, "id"), json_object_get(run, "key")), error);
        if (json_object_set_new(run, "agents", agents) != 0) {
            json_decref(runs);
            return NULL;
        }
    }
    return runs;
}

static json_t *select_runs(sqlite3 *database, const char *sql, json_t *parameters,
                           struct error *error)
{
    json_t *runs = add_agents(database, sql_rows(database, sql, parameters, error), error);
    for (size_t i = 0; i < json_array_size(runs); i++)
        work_out_state(json_array_get(runs, i), is_driven(database, json_array_get(runs, i)));
    return runs;
}

json_t *run_rows_find(sqlite3 *database, const char *reference, struct error *error)
{
    json_t *runs =
        select_runs(database,
                    SELECT_RUNS " WHERE ?1 IN (key, '' || id)"
                                " OR (parent IS NULL AND ?1 IN ('last', name || '@last'))"
                                " ORDER BY id DESC LIMIT 1",
                    json_pack("[o]", json_string_nocheck(reference)), error);
    json_t *run = json_incref(json_array_get(runs, 0));
    if (runs && !run)
        error_set(error,
                  "the store %s has no run '%s'; give a number from `ttfleet runs`, `last` or "
                  "NAME@last",
                  sqlite3_db_filename(database, "main"), reference);
    json_decref(runs);
    return run;
}

json_t *run_rows_list(sqlite3 *database, const char *name, int64_t most, struct error *error)
{
    return select_runs(database,
                       "SELECT * FROM (" SELECT_RUNS " WHERE ?1 IN ('', name)"
                       " ORDER BY id DESC LIMIT ?2) ORDER BY id",
                       json_pack("[sI]", name, (json_int_t)most), error);
}

json_t *run_rows_list_live(sqlite3 *database, struct error *error)
{
    json_t *runs =
        select_runs(database, SELECT_RUNS " WHERE ended_at_us IS NULL ORDER BY id", NULL, error);
    for (size_t i = json_array_size(runs); i-- > 0;) {
        if (!run_rows_is_live(json_array_get(runs, i)))
            json_array_remove(runs, i);
    }
    return runs;
}

bool run_rows_is_live(const json_t *run)
{
    return field_is(run, "state", "waiting") || field_is(run, "state", "running");
}

json_t *run_rows_names(sqlite3 *database, struct error *error)
{
    json_t *names =
        sql_rows(database, "SELECT name FROM runs GROUP BY name ORDER BY max(id) DESC LIMIT 200",
                 NULL, error);
    for (size_t i = 0; i < json_array_size(names); i++)
        json_array_set(names, i, json_object_get(json_array_get(names, i), "name"));
    return names;
}

json_t *run_rows_left_by_serve(sqlite3 *database, struct error *error)
{
    json_t *runs = sql_rows(
        database, SELECT_RUNS " WHERE served_json IS NOT NULL AND ended_at_us IS NULL ORDER BY id",
        NULL, error);
    return add_agents(database, runs, error);
}

bool run_rows_has_steps(const json_t *run)
{
    return field_is_set(json_object_get(run, "plan"), "sweep");
}

json_t *run_rows_children(sqlite3 *database, const json_t *run, struct error *error)
{
    return select_runs(
        database, SELECT_RUNS " WHERE parent = ? ORDER BY json_extract(plan_json, '$.step'), id",
        json_pack("[O]", json_object_get(run, "key")), error);
}
