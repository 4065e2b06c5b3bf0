#include "coordinator/store/history_names.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

/* `run_names` steps through the index from one name to the next, so a name with many runs costs no
 * more than one with few. A sweep has no agents of its own, and its steps have a parent. */
static const char SELECT_NAMES[] =
    "WITH RECURSIVE run_names (name) AS ("
    "  SELECT min(name) FROM runs WHERE name >= ?1 UNION ALL"
    "  SELECT (SELECT min(name) FROM runs WHERE name > run_names.name) FROM run_names"
    "  WHERE name IS NOT NULL AND ?1 = ''),"
    " found AS MATERIALIZED (SELECT name,"
    "  (SELECT started_at_us FROM runs INDEXED BY runs_by_start"
    "   WHERE runs.name = names.name AND parent IS NULL AND started_at_us IS NOT NULL"
    "   AND EXISTS (SELECT 1 FROM run_agents WHERE run = runs.id AND measured > 0)"
    "   ORDER BY started_at_us DESC LIMIT 1) AS run_us,"
    "  (SELECT max(due_at_us) FROM slots WHERE schedule = names.name) AS slot_us,"
    "  name IN (SELECT name FROM schedules) AS is_scheduled"
    "  FROM (SELECT name FROM run_names UNION SELECT name FROM schedules) AS names"
    "  WHERE ?1 IN ('', name) AND instr(lower(name), lower(?2)) > 0)"
    " SELECT name, is_scheduled, max(coalesce(run_us, 0), coalesce(slot_us, 0)) AS last_us"
    " FROM found WHERE last_us > 0"
    " ORDER BY run_us IS NULL, is_scheduled DESC, last_us DESC, name LIMIT ?3";

static void history_name_free(void *argument)
{
    struct history_name *name = argument;
    free(name->name);
    free(name);
}

GPtrArray *history_names_read(sqlite3 *database, struct history_name_filter filter,
                              struct error *error)
{
    json_t *parameters = json_pack("[ssI]", filter.name, filter.search, (json_int_t)filter.limit);
    json_t *rows = sql_rows(database, SELECT_NAMES, parameters, error);
    if (!rows)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(history_name_free);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct history_name *name = memory_new(1, sizeof *name);
        name->name = memory_copy_text(field_text(row, "name"));
        name->is_scheduled = field_integer(row, "is_scheduled") != 0;
        name->last_us = field_integer(row, "last_us");
        g_ptr_array_add(names, name);
    }
    json_decref(rows);
    return names;
}
