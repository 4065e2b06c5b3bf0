#include "coordinator/store/run_timing.h"

#include "common/json_fields.h"
#include "common/plan/sequence.h"
#include "coordinator/store/records.h"
#include "coordinator/store/sql.h"

/* The first that applies: a spending limit was reached; the run was stopped; an agent went to the
 * planned end; the last thing that any agent is known to have done. */
static const char SELECT_STOP[] =
    "SELECT coalesce("
    " (SELECT min(ended_us) FROM run_agents WHERE run = ?1 AND state = 'limit'),"
    " (SELECT stopped_us FROM runs WHERE id = ?1),"
    " (SELECT 1 << 60 FROM run_agents WHERE run = ?1 AND state IN ('done', 'late')),"
    " max((SELECT coalesce(max(ended_us), 0) FROM run_agents WHERE run = ?1),"
    "  (SELECT coalesce(max(" RECORD_END_SQL "), 0) + 1 FROM records WHERE run = ?1))"
    ") AS stop_us";

static const char SELECT_SHARE_DUE[] =
    "SELECT coalesce(avg(due_us >= ?2 AND due_us < ?3), 0) AS share FROM records"
    " WHERE run = ?1 AND warmup IS NOT 1";

static const char SELECT_AGENT_STARTS[] =
    "SELECT agent, min(due_us) AS start_us FROM records"
    " WHERE run = ? AND target = ? AND conversation IS NOT NULL"
    " AND request_id NOT GLOB '*-" PRIMING_ID_MARK "[0-9]*' GROUP BY agent";

bool run_timing_read_stop(sqlite3 *database, int64_t run, int64_t *stop_us, struct error *error)
{
    json_t *rows = sql_rows(database, SELECT_STOP, json_pack("[I]", (json_int_t)run), error);
    if (!rows)
        return false;
    *stop_us = field_integer(json_array_get(rows, 0), "stop_us");
    json_decref(rows);
    return true;
}

bool run_timing_read_share_due(sqlite3 *database, int64_t run, int64_t from_us, int64_t to_us,
                               double *share, struct error *error)
{
    json_t *parameters =
        json_pack("[III]", (json_int_t)run, (json_int_t)from_us, (json_int_t)to_us);
    json_t *rows = sql_rows(database, SELECT_SHARE_DUE, parameters, error);
    if (!rows)
        return false;
    *share = field_number(json_array_get(rows, 0), "share");
    json_decref(rows);
    return true;
}

GHashTable *run_timing_read_agent_starts(sqlite3 *database, int64_t run, const char *target,
                                         struct error *error)
{
    json_t *parameters = json_pack("[Is]", (json_int_t)run, target);
    json_t *rows = sql_rows(database, SELECT_AGENT_STARTS, parameters, error);
    if (!rows)
        return NULL;
    GHashTable *starts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        int64_t start_us = field_integer(row, "start_us");
        g_hash_table_insert(starts, g_strdup(field_text(row, "agent")),
                            g_memdup2(&start_us, sizeof start_us));
    }
    json_decref(rows);
    return starts;
}
