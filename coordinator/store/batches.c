#include "coordinator/store/batches.h"

#include "common/json_fields.h"
#include "coordinator/store/records.h"
#include "coordinator/store/sql.h"

static bool store_ending(sqlite3 *database, const json_t *source, const json_t *event,
                         struct error *error)
{
    char reason[NAME_BYTES];
    struct error detail;
    text_clean(reason, sizeof reason, field_text(event, "reason"));
    error_set(&detail, "%s", field_text(event, "detail"));
    return sql_run(
        database, "UPDATE run_agents SET state = ?, detail = ?, ended_us = ? WHERE rowid = ?",
        json_pack("[ssII]", reason, detail.text, (json_int_t)field_integer(event, "at_us"),
                  (json_int_t)field_integer(source, "row")),
        error);
}

/* Each report of strain covers the run so far, so only the last is kept. */
static bool store_event(sqlite3 *database, const json_t *source, json_t *event, struct error *error)
{
    if (field_is(event, "kind", "strain"))
        return sql_run(database, "UPDATE run_agents SET strain_json = ? WHERE rowid = ?",
                       json_pack("[OI]", event, (json_int_t)field_integer(source, "row")), error);
    if (field_is(event, "kind", "ended") && !store_ending(database, source, event, error))
        return false;
    return sql_run(database, "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
                   json_pack("[IsssO]", (json_int_t)field_integer(source, "run"),
                             field_text(source, "name"), field_text(source, "region"),
                             field_text(event, "kind"), event),
                   error);
}

static bool store_events(sqlite3 *database, const json_t *source, const json_t *events,
                         struct error *error)
{
    size_t i = 0;
    json_t *event = NULL;
    json_array_foreach (events, i, event) {
        if (json_is_object(event) && !store_event(database, source, event, error))
            return false;
    }
    return true;
}

static bool store_new_batch(sqlite3 *database, const json_t *source, struct incoming_batch *intake,
                            struct error *error)
{
    struct record_list *records = &intake->batch.records;
    json_int_t measured = 0;
    json_int_t succeeded = 0;
    for (size_t i = 0; i < records->count; i++) {
        struct record *record = &records->items[i];
        text_clean(record->agent, sizeof record->agent, field_text(source, "name"));
        text_clean(record->region, sizeof record->region, field_text(source, "region"));
        measured += record->warmup != 1;
        succeeded += record->warmup != 1 && record_has_status(record, STATUS_OK);
    }
    return records_insert(database, field_integer(source, "run"), records, error) &&
           store_events(database, source, json_object_get(intake->batch.notes, "events"), error) &&
           sql_run(database,
                   "UPDATE run_agents SET last_sequence = ?, started = max(started, ?),"
                   " recorded = recorded + ?, measured = measured + ?, succeeded = succeeded + ?"
                   " WHERE rowid = ?",
                   json_pack("[IIIIII]", (json_int_t)intake->key.sequence,
                             (json_int_t)field_integer(intake->batch.notes, "started"),
                             (json_int_t)records->count, measured, succeeded,
                             (json_int_t)field_integer(source, "row")),
                   error);
}

bool batches_store(sqlite3 *database, struct incoming_batch *intake, struct error *error)
{
    json_t *rows = sql_rows(database,
                            "SELECT a.rowid AS row, a.run, a.name, a.region, a.last_sequence,"
                            " runs.name AS run_name FROM run_agents a JOIN runs ON runs.id = a.run"
                            " WHERE runs.key = ? AND a.process = ?",
                            json_pack("[ss]", intake->key.run, intake->key.process), error);
    if (!rows)
        return false;
    const json_t *source = json_array_get(rows, 0);
    intake->source_is_known = source != NULL;
    intake->run = field_integer(source, "run");
    text_clean(intake->run_name, sizeof intake->run_name, field_text(source, "run_name"));
    intake->verdict = batch_classify(field_integer(source, "last_sequence"), intake->key.sequence,
                                     intake->oldest_held);
    bool stored =
        !source || intake->verdict != BATCH_NEW || store_new_batch(database, source, intake, error);
    json_decref(rows);
    return stored;
}
