#include "coordinator/store/known_agents.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

const char *const PRESENCE_NAMES[] = {
    [PRESENCE_CONNECTED] = "connected", [PRESENCE_STOPPED] = "stopped", [PRESENCE_LOST] = "lost",
    [PRESENCE_REPLACED] = "replaced",   [PRESENCE_REVOKED] = "revoked", NULL,
};

static struct known_agent *read_row(const json_t *row)
{
    struct known_agent *agent = memory_new(1, sizeof *agent);
    int presence = text_index(PRESENCE_NAMES, field_text(row, "state"));
    text_clean(agent->process, sizeof agent->process, field_text(row, "process"));
    text_clean(agent->name, sizeof agent->name, field_text(row, "name"));
    text_clean(agent->region, sizeof agent->region, field_text(row, "region"));
    text_clean(agent->version, sizeof agent->version, field_text(row, "version"));
    text_clean(agent->reason, sizeof agent->reason, field_text(row, "reason"));
    agent->presence = presence < 0 ? PRESENCE_LOST : (enum presence)presence;
    agent->last_seen_us = field_integer(row, "last_seen_us");
    return agent;
}

GPtrArray *known_agent_rows_load(sqlite3 *database, struct error *error)
{
    json_t *rows = sql_rows(database, "SELECT * FROM known_agents", NULL, error);
    if (!rows)
        return NULL;
    GPtrArray *agents = g_ptr_array_new_with_free_func(free);
    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(agents, read_row(json_array_get(rows, i)));
    json_decref(rows);
    return agents;
}

static void on_written(void *owner, const char *failure)
{
    (void)owner;
    if (failure)
        log_line("cannot write the list of agents to %s", failure);
}

void known_agent_rows_save(struct writer *writer, const struct known_agent *agent)
{
    json_t *values = json_pack("[ssssIss]", agent->process, agent->name, agent->region,
                               PRESENCE_NAMES[agent->presence], (json_int_t)agent->last_seen_us,
                               agent->reason, agent->version);
    writer_submit_sql(writer,
                      "REPLACE INTO known_agents (process, name, region, state, last_seen_us, "
                      "reason, version) VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''))",
                      values, on_written, NULL);
}

void known_agent_rows_delete(struct writer *writer, const struct known_agent *agent)
{
    writer_submit_sql(writer, "DELETE FROM known_agents WHERE process = ?",
                      json_pack("[s]", agent->process), on_written, NULL);
}

void known_agent_rows_touch(struct writer *writer, int64_t now_us)
{
    writer_submit_sql(writer, "UPDATE known_agents SET last_seen_us = ? WHERE state = ?",
                      json_pack("[Is]", (json_int_t)now_us, PRESENCE_NAMES[PRESENCE_CONNECTED]),
                      on_written, NULL);
}
