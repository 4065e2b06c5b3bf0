#include "coordinator/store/ended_run.h"

#include "common/wire/agent_state.h"
#include "coordinator/store/captures.h"
#include "coordinator/store/records.h"
#include "coordinator/store/sql.h"

static bool insert_run(sqlite3 *database, const struct ended_run *run, struct error *error)
{
    const struct new_run *row = &run->row;
    return sql_run_cached(
        database,
        "INSERT INTO runs (key, parent, name, created_at_us, started_at_us, ended_at_us,"
        " spec_json, plan_json, served_json) VALUES (?, nullif(?, ''), ?, ?, nullif(?, 0), ?, ?, "
        "?, ?)",
        json_pack("[sssIIIOOO?]", run->key, row->parent, row->name, (json_int_t)run->created_at_us,
                  (json_int_t)run->started_at_us, (json_int_t)run->ended_at_us, row->spec,
                  row->plan, row->resume_state),
        error);
}

static bool insert_absent_region(sqlite3 *database, json_int_t id, const char *region,
                                 struct error *error)
{
    return sql_run(database,
                   "INSERT INTO run_agents (run, process, name, region, state)"
                   " VALUES (?1, 'none in ' || ?2, '', ?2, ?3)",
                   json_pack("[Iss]", id, region, agent_state_name(AGENT_ABSENT)), error);
}

/* Its counts come from its records, which are stored first, as if in one batch. */
static bool insert_agent(sqlite3 *database, json_int_t id, const struct ended_run *run,
                         const struct ended_agent *agent, struct error *error)
{
    return sql_run_cached(
        database,
        "INSERT INTO run_agents (run, process, name, region, serial, timezone, readiness_json,"
        " state, detail, ended_us, last_sequence, started, recorded, measured, succeeded)"
        " SELECT ?1, ?2, ?2, ?3, ?4, ?5, ?6, ?7, '', ?8, 1, count(*), count(*),"
        "  total(warmup IS NOT 1), total(warmup IS NOT 1 AND status = 'ok')"
        " FROM records WHERE run = ?1 AND agent = ?2",
        json_pack("[IssssO?sI]", id, agent->name, agent->region, agent->serial, agent->zone_name,
                  agent->readiness, agent_state_name(AGENT_DONE),
                  (json_int_t)(run->ended_at_us - run->started_at_us)),
        error);
}

bool ended_runs_begin(sqlite3 *database, struct error *error)
{
    return sql_run(database, "BEGIN IMMEDIATE", NULL, error);
}

bool ended_runs_add(sqlite3 *database, const struct ended_run *run, struct error *error)
{
    if (!insert_run(database, run, error))
        return false;
    json_int_t id = sqlite3_last_insert_rowid(database);
    bool stored = records_insert(database, id, &run->records, error) &&
                  captures_store(database, id, run->captures, error);
    for (size_t i = 0; stored && i < run->agent_count; i++) {
        const struct ended_agent *agent = &run->agents[i];
        stored = agent->name ? insert_agent(database, id, run, agent, error)
                             : insert_absent_region(database, id, agent->region, error);
    }
    return stored;
}

bool ended_runs_set_end(sqlite3 *database, const char *key, int64_t ended_at_us,
                        struct error *error)
{
    return sql_run(database, "UPDATE runs SET ended_at_us = ?2 WHERE key = ?1",
                   json_pack("[sI]", key, (json_int_t)ended_at_us), error);
}

bool ended_runs_commit(sqlite3 *database, struct error *error)
{
    return sql_run(database, "COMMIT", NULL, error);
}
