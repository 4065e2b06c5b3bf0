#include "coordinator/store/schedules.h"

#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

#define NEVER_BEGAN " NOT is_settled AND NOT EXISTS (SELECT 1 FROM runs WHERE key = run_key)"

json_t *schedules_load(sqlite3 *database, struct error *error)
{
    static const char forget[] =
        "DELETE FROM slots WHERE" NEVER_BEGAN " AND due_at_us ="
        " (SELECT max(due_at_us) FROM slots others WHERE others.schedule = slots.schedule)";
    static const char skip[] =
        "UPDATE slots SET is_settled = 1, run_key = NULL,"
        " skipped = 'serve was stopped while it waited for agents' WHERE" NEVER_BEGAN;
    if (!sql_run(database, forget, NULL, error) || !sql_run(database, skip, NULL, error))
        return NULL;
    return sql_rows(database,
                    "SELECT schedules.*, source_json,"
                    " open.due_at_us AS open_slot_us, open.run_key AS open_run_key,"
                    " (SELECT max(due_at_us) FROM slots WHERE schedule = name) AS last_slot_us"
                    " FROM schedules JOIN schedule_sources USING (name)"
                    " LEFT JOIN slots open ON open.schedule = name AND NOT open.is_settled"
                    " GROUP BY name ORDER BY name",
                    NULL, error);
}

bool schedules_describe(sqlite3 *database, json_t *schedule, int64_t most_slots,
                        struct error *error)
{
    const char *name = field_text(schedule, "name");
    json_t *totals = sql_rows(database,
                              "SELECT count(run_key) AS runs,"
                              " coalesce(sum(count) FILTER (WHERE skipped IS NOT NULL), 0) AS skips"
                              " FROM slots WHERE schedule = ?",
                              json_pack("[s]", name), error);
    json_t *slots =
        sql_rows(database,
                 "SELECT * FROM (SELECT due_at_us / 1e6 AS due_at, count, skipped, met,"
                 " (SELECT id FROM runs WHERE key = run_key) AS run"
                 " FROM slots WHERE schedule = ? ORDER BY due_at_us DESC LIMIT ?) ORDER BY due_at",
                 json_pack("[sI]", name, (json_int_t)most_slots), error);
    size_t i = 0;
    json_t *slot = NULL;
    json_array_foreach (slots, i, slot) {
        if (field_is_set(slot, "met"))
            field_set_flag(slot, "met", field_integer(slot, "met"));
    }
    bool has_totals = json_object_update(schedule, json_array_get(totals, 0)) == 0;
    json_decref(totals);
    return json_object_set_new(schedule, "slots", slots) == 0 && has_totals;
}

static bool run_statements(sqlite3 *database, void *statements, struct error *error)
{
    size_t i = 0;
    const json_t *statement = NULL;
    json_array_foreach ((json_t *)statements, i, statement) {
        if (!sql_run(database, field_text(statement, "sql"),
                     json_incref(json_object_get(statement, "parameters")), error))
            return false;
    }
    return true;
}

static void on_written(void *statements, const char *failure)
{
    if (failure)
        log_line("cannot write a schedule's state to %s", failure);
    json_decref(statements);
}

static json_t *statement_of(const char *sql, json_t *parameters)
{
    return json_pack("{ss so}", "sql", sql, "parameters", parameters);
}

static void submit(struct writer *writer, json_t *statements)
{
    writer_submit(writer, run_statements, on_written, statements);
}

static json_t *saving(const struct schedule *schedule, const char *untold)
{
    const struct standing *standing = &schedule->standing;
    return statement_of("REPLACE INTO schedules VALUES (?1, ?, ?, ?, ?, ?, ?, ?, ?,"
                        " coalesce(?, (SELECT untold FROM schedules WHERE name = ?1)))",
                        json_pack("[siIffffiis?]", schedule->name, schedule->is_from_file,
                                  (json_int_t)standing->added_at_us, standing->spent.tokens,
                                  standing->spent.cost, standing->last_spent.tokens,
                                  standing->last_spent.cost, standing->is_spent,
                                  standing->misses_slo, untold));
}

void schedules_add(struct writer *writer, const struct schedule *schedule, json_t *source)
{
    json_t *sourcing = statement_of("REPLACE INTO schedule_sources VALUES (?, ?)",
                                    json_pack("[so]", schedule->name, json_deep_copy(source)));
    submit(writer, json_pack("[oo]", saving(schedule, NULL), sourcing));
}

void schedules_remove(struct writer *writer, const char *name)
{
    static const char *const deletions[] = {
        "DELETE FROM schedules WHERE name = ?",
        "DELETE FROM schedule_sources WHERE name = ?",
        "DELETE FROM slots WHERE schedule = ?",
    };
    json_t *statements = json_array();
    for (size_t i = 0; i < ARRAY_LENGTH(deletions); i++)
        json_array_append_new(statements, statement_of(deletions[i], json_pack("[s]", name)));
    submit(writer, statements);
}

void schedules_skip(struct writer *writer, const struct schedule *schedule, json_t *slots)
{
    json_t *skipping =
        statement_of("INSERT OR IGNORE INTO slots (schedule, due_at_us, count, skipped, is_settled)"
                     " SELECT ?, json_extract(value, '$[0]'), json_extract(value, '$[1]'),"
                     " json_extract(value, '$[2]'), 1 FROM json_each(?)",
                     json_pack("[so]", schedule->name, slots));
    submit(writer, json_pack("[oo]", saving(schedule, NULL), skipping));
}

void schedules_open_slot(struct writer *writer, const char *name, int64_t slot_us,
                         const char *run_key)
{
    json_t *opening =
        statement_of("REPLACE INTO slots (schedule, due_at_us, run_key) VALUES (?, ?, ?)",
                     json_pack("[sIs]", name, (json_int_t)slot_us, run_key));
    submit(writer, json_pack("[o]", opening));
}

void schedules_settle(struct writer *writer, const struct schedule *schedule,
                      struct settlement settlement)
{
    json_t *met =
        settlement.has_verdict ? json_integer(!schedule->standing.misses_slo) : json_null();
    json_t *settling = statement_of(
        "UPDATE slots SET is_settled = 1, skipped = ?3, met = ?4,"
        " run_key = iif(?3 IS NULL, run_key, NULL) WHERE schedule = ?1 AND due_at_us = ?2",
        json_pack("[sIs?o]", schedule->name, (json_int_t)settlement.slot_us, settlement.skipped,
                  met));
    submit(writer, json_pack("[oo]", saving(schedule, settlement.untold), settling));
}

void schedules_note_told(struct writer *writer, const char *message)
{
    json_t *clearing = statement_of("UPDATE schedules SET untold = NULL WHERE untold = ?",
                                    json_pack("[s]", message));
    submit(writer, json_pack("[o]", clearing));
}
