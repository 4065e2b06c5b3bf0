#include "coordinator/store/slot_history.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

/* The status comes from an index, since a run's own row holds its whole spec and plan. */
static const char SELECT_NEWEST[] =
    "SELECT *, (SELECT status FROM runs INDEXED BY runs_to_list WHERE id = run_id) AS status,"
    " (SELECT min(state = 'done' AND recorded >= started) FROM run_agents WHERE run = run_id)"
    " AS all_agents_finished"
    " FROM (SELECT due_at_us, count, skipped, met, is_settled, is_by_hand,"
    " (SELECT id FROM runs WHERE key = run_key) AS run_id"
    " FROM slots WHERE schedule = ? AND due_at_us < ? ORDER BY due_at_us DESC LIMIT ?)"
    " ORDER BY due_at_us";

static bool read_slot_totals(struct slot_history *history, sqlite3 *database, const char *name,
                             struct error *error)
{
    static const char SELECT_TOTALS[] = "SELECT runs, skips FROM slot_totals WHERE schedule = ?";
    json_t *rows = sql_rows(database, SELECT_TOTALS, json_pack("[s]", name), error);
    if (!rows)
        return false;
    history->total_runs = field_integer(json_array_get(rows, 0), "runs");
    history->total_skips = field_integer(json_array_get(rows, 0), "skips");
    json_decref(rows);
    return true;
}

static enum slot_state read_slot_state(const json_t *row)
{
    if (field_is_set(row, "skipped"))
        return SLOT_SKIPPED;
    if (field_integer(row, "is_settled"))
        return SLOT_RAN;
    return field_is_set(row, "run_id") ? SLOT_RUNNING : SLOT_WAITING;
}

static struct stored_slot read_slot(const json_t *row)
{
    struct stored_slot slot = {
        .slot_us = field_integer(row, "due_at_us"),
        .state = read_slot_state(row),
        .is_by_hand = field_integer(row, "is_by_hand") != 0,
        .count = field_integer(row, "count"),
        .skip_text = json_string_value(json_object_get(row, "skipped")),
        .slo = SLOT_SLO_UNKNOWN,
        .run_id = field_integer(row, "run_id"),
        .run_status = json_string_value(json_object_get(row, "status")),
        .all_agents_finished = field_integer(row, "all_agents_finished") != 0,
    };
    if (field_is_set(row, "met"))
        slot.slo = field_integer(row, "met") ? SLOT_SLO_MET : SLOT_SLO_MISSED;
    return slot;
}

bool slot_history_read(struct slot_history *history, sqlite3 *database, const char *name,
                       struct slot_page page, struct error *error)
{
    *history = (struct slot_history){0};
    if (!read_slot_totals(history, database, name, error))
        return false;
    json_t *parameters =
        json_pack("[sII]", name, (json_int_t)page.before_us, (json_int_t)page.most_slots + 1);
    history->rows = sql_rows(database, SELECT_NEWEST, parameters, error);
    if (!history->rows)
        return false;
    history->has_older = (int64_t)json_array_size(history->rows) > page.most_slots;
    if (history->has_older)
        json_array_remove(history->rows, 0);
    history->slot_count = json_array_size(history->rows);
    history->slots = memory_new(history->slot_count, sizeof *history->slots);
    for (size_t i = 0; i < history->slot_count; i++)
        history->slots[i] = read_slot(json_array_get(history->rows, i));
    return true;
}

void slot_history_fini(struct slot_history *history)
{
    json_decref(history->rows);
    free(history->slots);
}
