#include "coordinator/store/schedules.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/store/sql.h"

static const char *const SKIP_TEXTS[] = {
    [SKIP_NONE] = NULL,
    [SKIP_SERVE_NOT_RUNNING] = "serve was not running",
    [SKIP_SERVE_STALLED] = "serve stood still, or its clock jumped",
    [SKIP_SERVE_STOPPED] = "serve was stopped while it waited for agents",
    [SKIP_PREVIOUS_RUN_GOING] = "the run before it was still going",
    [SKIP_PREVIOUS_RUN_WAITING] = "the run before it was still waiting for agents",
    [SKIP_BUDGET_SPENT] = "what is left of the budget is less than a run takes",
    [SKIP_PAUSED] = "it was paused",
    [SKIP_SCHEDULE_BROKEN] = NULL,
    [SKIP_RUN_NOT_STARTED] = NULL,
};

const char *skip_text(struct skip skip)
{
    return skip.detail ? skip.detail : SKIP_TEXTS[skip.reason];
}

#define RUN_NEVER_BEGAN " NOT is_settled AND NOT EXISTS (SELECT 1 FROM runs WHERE key = run_key)"

static bool clear_slots_without_a_run(sqlite3 *database, struct error *error)
{
    static const char FORGET_LAST[] =
        "DELETE FROM slots WHERE" RUN_NEVER_BEGAN " AND due_at_us ="
        " (SELECT max(due_at_us) FROM slots others WHERE others.schedule = slots.schedule)";
    static const char SKIP_OTHERS[] =
        "UPDATE slots SET is_settled = 1, run_key = NULL, skipped = ? WHERE" RUN_NEVER_BEGAN;
    return sql_run(database, FORGET_LAST, NULL, error) &&
           sql_run(database, SKIP_OTHERS, json_pack("[s]", SKIP_TEXTS[SKIP_SERVE_STOPPED]), error);
}

static struct schedule_row read_schedule_row(const json_t *columns)
{
    return (struct schedule_row){
        .name = field_text(columns, "name"),
        .is_from_file = field_integer(columns, "is_from_file") != 0,
        .added_at_us = field_integer(columns, "added_at_us"),
        .spent_tokens = field_number(columns, "spent_tokens"),
        .spent_cost = field_number(columns, "spent_cost"),
        .tokens_per_run = field_number(columns, "last_tokens"),
        .cost_per_run = field_number(columns, "last_cost"),
        .is_spent = field_integer(columns, "is_spent") != 0,
        .misses_slo = field_integer(columns, "misses_slo") != 0,
        .paused_at_us = field_integer(columns, "paused_at_us"),
        /* Unclamped, since the largest integer stands for no end. */
        .paused_until_us = json_integer_value(json_object_get(columns, "paused_until_us")),
    };
}

static struct stored_schedule *stored_schedule_new(json_t *columns)
{
    struct stored_schedule *schedule = memory_new(1, sizeof *schedule);
    *schedule = (struct stored_schedule){
        .columns = json_incref(columns),
        .row = read_schedule_row(columns),
        .source = json_object_get(columns, "source"),
        .last_slot_us = field_integer(columns, "last_slot_us"),
        .open_slot_us = field_integer(columns, "open_slot_us"),
        .open_run_key = field_text(columns, "open_run_key"),
    };
    return schedule;
}

static void stored_schedule_free(void *argument)
{
    struct stored_schedule *schedule = argument;
    json_decref(schedule->columns);
    free(schedule);
}

GPtrArray *schedules_read(sqlite3 *database, struct error *error)
{
    static const char SELECT_SCHEDULES[] =
        "SELECT schedules.*, source_json,"
        " open.due_at_us AS open_slot_us, open.run_key AS open_run_key,"
        " (SELECT max(due_at_us) FROM slots WHERE schedule = name) AS last_slot_us"
        " FROM schedules JOIN schedule_sources USING (name)"
        " LEFT JOIN slots open ON open.schedule = name AND NOT open.is_settled"
        " GROUP BY name ORDER BY name";
    json_t *rows = sql_rows(database, SELECT_SCHEDULES, NULL, error);
    if (!rows)
        return NULL;
    GPtrArray *schedules = g_ptr_array_new_with_free_func(stored_schedule_free);
    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(schedules, stored_schedule_new(json_array_get(rows, i)));
    json_decref(rows);
    return schedules;
}

GPtrArray *schedules_load(sqlite3 *database, struct error *error)
{
    return clear_slots_without_a_run(database, error) ? schedules_read(database, error) : NULL;
}

const struct stored_schedule *schedules_find(const GPtrArray *schedules, const char *name)
{
    for (guint i = 0; i < schedules->len; i++) {
        const struct stored_schedule *schedule = schedules->pdata[i];
        if (text_equals(schedule->row.name, name))
            return schedule;
    }
    return NULL;
}

struct statement {
    const char *sql; /* a literal */
    json_t *parameters;
};

static bool run_statements(sqlite3 *database, void *task, struct error *error)
{
    for (const struct statement *statement = task; statement->sql; statement++) {
        if (!sql_run(database, statement->sql, json_incref(statement->parameters), error))
            return false;
    }
    return true;
}

static void on_written(void *task, const char *failure)
{
    if (failure)
        log_line("cannot write a schedule's state to %s", failure);
    for (struct statement *statement = task; statement->sql; statement++)
        json_decref(statement->parameters);
    free(task);
}

/* Runs them as one change, and takes over their parameters. */
static void submit(struct writer *writer, const struct statement *statements, size_t count)
{
    struct statement *task = memory_new(count + 1, sizeof *task); /* a zeroed one ends the list */
    for (size_t i = 0; i < count; i++)
        task[i] = statements[i];
    writer_submit(writer, run_statements, on_written, task);
}

static struct statement statement_to_save(struct schedule_row row)
{
    return (struct statement){
        "REPLACE INTO schedules (name, is_from_file, added_at_us, spent_tokens, spent_cost,"
        " last_tokens, last_cost, is_spent, misses_slo, paused_at_us, paused_until_us)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        json_pack("[siIffffiiII]", row.name, row.is_from_file, (json_int_t)row.added_at_us,
                  row.spent_tokens, row.spent_cost, row.tokens_per_run, row.cost_per_run,
                  row.is_spent, row.misses_slo, (json_int_t)row.paused_at_us,
                  (json_int_t)row.paused_until_us),
    };
}

struct blob_cursor {
    sqlite3_blob *blob;
    int offset;
};

static int append_to_blob(const char *bytes, size_t length, void *argument)
{
    struct blob_cursor *cursor = argument;
    int result = sqlite3_blob_write(cursor->blob, bytes, (int)length, cursor->offset);
    cursor->offset += (int)length;
    return result == SQLITE_OK ? 0 : -1;
}

/* It is written in place, since it may hold large files, and a bound value is copied twice. */
static bool save_source(sqlite3 *database, const char *name, const json_t *source,
                        struct error *error)
{
    size_t length = json_dumpb(source, NULL, 0, JSON_COMPACT);
    if (!sql_run(database, "REPLACE INTO schedule_sources VALUES (?, zeroblob(?))",
                 json_pack("[sI]", name, (json_int_t)length), error))
        return false;
    struct blob_cursor cursor = {0};
    bool saved =
        sqlite3_blob_open(database, "main", "schedule_sources", "source_json",
                          sqlite3_last_insert_rowid(database), true, &cursor.blob) == SQLITE_OK &&
        json_dump_callback(source, append_to_blob, &cursor, JSON_COMPACT) == 0;
    if (!saved)
        sql_fail(database, error);
    sqlite3_blob_close(cursor.blob);
    return saved;
}

struct addition {
    char name[NAME_BYTES];
    struct statement row;
    json_t *source;
};

static bool add(sqlite3 *database, void *task, struct error *error)
{
    const struct addition *addition = task;
    return sql_run(database, addition->row.sql, json_incref(addition->row.parameters), error) &&
           save_source(database, addition->name, addition->source, error);
}

static void on_added(void *task, const char *failure)
{
    struct addition *addition = task;
    if (failure)
        log_line("cannot write a schedule to %s", failure);
    json_decref(addition->row.parameters);
    json_decref(addition->source);
    free(addition);
}

void schedules_add(struct writer *writer, struct schedule_row row, json_t *source)
{
    struct addition *addition = memory_new(1, sizeof *addition);
    *addition = (struct addition){.row = statement_to_save(row), .source = json_incref(source)};
    text_clean(addition->name, sizeof addition->name, row.name);
    writer_submit(writer, add, on_added, addition);
}

void schedules_save(struct writer *writer, struct schedule_row row)
{
    struct statement statement = statement_to_save(row);
    submit(writer, &statement, 1);
}

void schedules_remove(struct writer *writer, const char *name)
{
    struct statement statements[] = {
        {"DELETE FROM schedules WHERE name = ?", json_pack("[s]", name)},
        {"DELETE FROM schedule_sources WHERE name = ?", json_pack("[s]", name)},
        {"DELETE FROM slot_totals WHERE schedule = ?", json_pack("[s]", name)},
        {"DELETE FROM slots WHERE schedule = ?", json_pack("[s]", name)},
    };
    submit(writer, statements, ARRAY_LENGTH(statements));
}

void schedules_skip_slots(struct writer *writer, struct schedule_row row, const GArray *slots)
{
    static const char INSERT_SLOTS[] =
        "INSERT OR IGNORE INTO slots (schedule, due_at_us, count, skipped, is_settled)"
        " SELECT ?, json_extract(value, '$[0]'), json_extract(value, '$[1]'),"
        " json_extract(value, '$[2]'), 1 FROM json_each(?)";
    json_t *values = json_array();
    for (guint i = 0; i < slots->len; i++) {
        const struct skipped_slot *slot = &g_array_index(slots, struct skipped_slot, i);
        json_array_append_new(values, json_pack("[IIs]", (json_int_t)slot->slot_us,
                                                (json_int_t)slot->count, skip_text(slot->skip)));
    }
    struct statement statements[] = {
        statement_to_save(row),
        {INSERT_SLOTS, json_pack("[so]", row.name, values)},
    };
    submit(writer, statements, ARRAY_LENGTH(statements));
}

void schedules_open_slot(struct writer *writer, const char *name, int64_t slot_us,
                         const char *run_key, bool is_by_hand)
{
    /* REPLACE would delete a row without the trigger that keeps the totals. */
    struct statement statements[] = {
        {"DELETE FROM slots WHERE schedule = ? AND due_at_us = ?",
         json_pack("[sI]", name, (json_int_t)slot_us)},
        {"INSERT INTO slots (schedule, due_at_us, run_key, is_by_hand) VALUES (?, ?, ?, ?)",
         json_pack("[sIsi]", name, (json_int_t)slot_us, run_key, is_by_hand)},
    };
    submit(writer, statements, ARRAY_LENGTH(statements));
}

void schedules_close_slot(struct writer *writer, struct schedule_row row, struct slot_result result)
{
    static const char CLOSE_SLOT[] =
        "UPDATE slots SET is_settled = 1, skipped = ?3, met = ?4,"
        " run_key = iif(?3 IS NULL, run_key, NULL) WHERE schedule = ?1 AND due_at_us = ?2";
    json_t *met =
        result.slo == SLOT_SLO_UNKNOWN ? json_null() : json_integer(result.slo == SLOT_SLO_MET);
    struct statement statements[] = {
        statement_to_save(row),
        {CLOSE_SLOT,
         json_pack("[sIs?o]", row.name, (json_int_t)result.slot_us, skip_text(result.skip), met)},
    };
    submit(writer, statements, ARRAY_LENGTH(statements));
}
