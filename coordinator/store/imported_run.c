#include "coordinator/store/imported_run.h"

#include <math.h>

#include "coordinator/store/records.h"
#include "coordinator/store/sql.h"

/* The plan says only what reports need: the targets, and nothing that would raise a finding. */
static const char INSERT_RUN[] =
    "INSERT INTO runs (id, key, name, created_at_us, ended_at_us, spec_json, plan_json)"
    " SELECT ?2, 'file', ?1, min(due_us), max(" RECORD_END_SQL "), '{}', json_object("
    "  'from_file', ?1, 'step', ?3,"
    "  'prompt', json_object('cache', 'full', 'documents', coalesce(max(inputs), 0)),"
    "  'load', json_object('arrival', 'closed',"
    "   'stages', json_array(json_object('requests', 1, 'concurrency', 1000000))),"
    "  'targets', (SELECT json_group_array(json_object('name', target, 'timeout_ns', 1))"
    "   FROM (SELECT DISTINCT target FROM records)))"
    " FROM records";

/* The records have Unix times, and the store counts from the run's start. */
static const char SHIFT_TIMES[] =
    "UPDATE records SET due_us = due_us - created_at_us, start_us = start_us - created_at_us"
    " FROM runs WHERE runs.name = ?1";

static const char INSERT_AGENTS[] =
    "INSERT INTO run_agents"
    " (run, process, name, region, state, detail, started, recorded, measured, succeeded)"
    " SELECT run, region || '/' || coalesce(agent, ''), coalesce(agent, region), region, 'done', "
    "?1,"
    "  count(*), count(*), sum(warmup IS NOT 1), sum(warmup IS NOT 1 AND status = 'ok')"
    " FROM records GROUP BY region, agent ORDER BY region";

sqlite3 *imported_run_begin(struct error *error)
{
    /* With an empty path, SQLite makes a temporary file and deletes it on closing. */
    sqlite3 *database = store_open("", STORE_TO_WRITE, error);
    if (database && !sql_run(database, "BEGIN", NULL, error)) {
        store_close(database);
        return NULL;
    }
    return database;
}

bool imported_run_add(sqlite3 *database, const struct imported_run *run,
                      const struct record_list *records, struct error *error)
{
    return records_insert(database, run->id, records, error);
}

/* A request's id starts with twelve characters that name its run. */
bool imported_run_has_several_runs(sqlite3 *database, bool *has_several_runs, struct error *error)
{
    json_t *runs = sql_rows(database,
                            "SELECT DISTINCT substr(request_id, 1, 12) FROM records"
                            " WHERE substr(request_id, 13, 1) = '-' LIMIT 2",
                            NULL, error);
    if (!runs)
        return false;
    *has_several_runs = json_array_size(runs) > 1;
    json_decref(runs);
    return true;
}

bool imported_run_finish(sqlite3 *database, const struct imported_run *run, struct error *error)
{
    const char *name = run->name;
    json_t *step = isnan(run->step_value) ? NULL : json_real(run->step_value);
    return sql_run(database, INSERT_RUN, json_pack("[sIo?]", name, (json_int_t)run->id, step),
                   error) &&
           sql_run(database, SHIFT_TIMES, json_pack("[s]", name), error) &&
           sql_run(database, INSERT_AGENTS, json_pack("[s]", name), error) &&
           sql_run(database, "COMMIT", NULL, error);
}
