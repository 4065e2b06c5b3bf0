#include "coordinator/store/recent_cells.h"

#include "common/json_fields.h"
#include "coordinator/store/sql.h"

/* The inner SELECT reads an index alone, and so spares the rows of all the older runs. */
static const char SELECT_CELLS[] =
    "SELECT runs.name, json_extract(planned.value, '$.name') AS target, run_agents.region"
    " FROM runs CROSS JOIN run_agents ON run_agents.run = runs.id"
    " CROSS JOIN json_each(plan_json, '$.targets') AS planned"
    " WHERE runs.id IN (SELECT id FROM runs WHERE created_at_us >= ?)"
    " AND json_extract(served_json, '$.schedule') = ''"
    " GROUP BY 1, 2, 3 ORDER BY max(runs.id) DESC LIMIT ?";

bool recent_cells_visit(sqlite3 *database, int64_t since_us, int64_t most,
                        recent_cell_visitor *visit, void *owner, struct error *error)
{
    json_t *rows = sql_rows(database, SELECT_CELLS,
                            json_pack("[II]", (json_int_t)since_us, (json_int_t)most), error);
    if (!rows)
        return false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        visit(owner, field_text(row, "name"), field_text(row, "target"), field_text(row, "region"));
    }
    json_decref(rows);
    return true;
}
