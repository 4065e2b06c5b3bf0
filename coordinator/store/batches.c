#include "coordinator/store/batches.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/reason.h"
#include "coordinator/store/captures.h"
#include "coordinator/store/records.h"
#include "coordinator/store/run_removal.h"
#include "coordinator/store/sql.h"

struct batch_task {
    struct incoming_batch incoming;
    batch_handler *on_done;
    void *owner;
};

/* The row of `run_agents` that a batch belongs to. */
struct source {
    json_int_t row_id;
    json_int_t run_id;
    const char *name;
    const char *region;
};

/* The end reason is stored by the name that the agent gave, which a later version may know even if
 * this one does not. */
static bool store_agent_end(sqlite3 *database, const struct source *source, const json_t *event,
                            struct error *error)
{
    char end_reason[NAME_BYTES];
    struct reason detail;
    text_clean(end_reason, sizeof end_reason, field_text(event, "reason"));
    reason_set(&detail, "%s", field_text(event, "detail"));
    json_int_t ended_us = field_integer(event, "at_us");
    return sql_run(database,
                   "UPDATE run_agents SET state = ?, detail = ?, ended_us = ?,"
                   " most_tokens = CASE WHEN share_json IS NOT NULL THEN ? END,"
                   " most_cost = CASE WHEN share_json IS NOT NULL THEN ? END WHERE rowid = ?",
                   json_pack("[ssIffI]", end_reason, detail.text, ended_us,
                             field_number(event, "spent_tokens"), field_number(event, "spent_cost"),
                             source->row_id),
                   error);
}

static bool store_event(sqlite3 *database, const struct source *source, json_t *event,
                        struct error *error)
{
    /* A `strain` event has the loop's statistics for the run so far, so only the last is kept. */
    if (field_is(event, "kind", "strain"))
        return sql_run(database, "UPDATE run_agents SET strain_json = ? WHERE rowid = ?",
                       json_pack("[OI]", event, source->row_id), error);
    if (field_is(event, "kind", "ready"))
        return sql_run(database, "UPDATE run_agents SET readiness_json = ? WHERE rowid = ?",
                       json_pack("[O?I]", json_object_get(event, "targets"), source->row_id),
                       error);
    if (field_is(event, "kind", "took_over"))
        return sql_run(database, "UPDATE run_agents SET took_over_us = ? WHERE rowid = ?",
                       json_pack("[II]", (json_int_t)field_integer(event, "at_us"), source->row_id),
                       error);
    if (field_is(event, "kind", "ended") && !store_agent_end(database, source, event, error))
        return false;
    return sql_run(database, "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
                   json_pack("[IsssO]", source->run_id, source->name, source->region,
                             field_text(event, "kind"), event),
                   error);
}

static bool store_events(sqlite3 *database, const struct source *source, const json_t *events,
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

static bool update_agent_counts(sqlite3 *database, const struct source *source,
                                const struct incoming_batch *incoming, struct error *error)
{
    const struct record_list *records = &incoming->batch.records;
    json_int_t started = field_integer(incoming->batch.notes, "started");
    json_int_t measured = 0;
    json_int_t succeeded = 0;
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = &records->items[i];
        if (record->warmup == 1)
            continue;
        measured++;
        succeeded += record_has_status(record, STATUS_OK);
    }
    return sql_run_cached(
        database,
        "UPDATE run_agents SET last_sequence = ?, started = max(started, ?),"
        " recorded = recorded + ?, measured = measured + ?, succeeded = succeeded + ?"
        " WHERE rowid = ?",
        json_pack("[IIIIII]", (json_int_t)incoming->key.sequence, started,
                  (json_int_t)records->count, measured, succeeded, source->row_id),
        error);
}

static bool update_spending(sqlite3 *database, const struct source *source, const json_t *notes,
                            struct error *error)
{
    return !field_is_set(notes, "most_tokens") ||
           sql_run_cached(database,
                          "UPDATE run_agents SET most_tokens = ?, most_cost = ? WHERE rowid = ?",
                          json_pack("[ffI]", field_number(notes, "most_tokens"),
                                    field_number(notes, "most_cost"), source->row_id),
                          error);
}

static bool store_new_batch(sqlite3 *database, const json_t *agent_row,
                            struct incoming_batch *incoming, struct error *error)
{
    struct source source = {
        .row_id = field_integer(agent_row, "row"),
        .run_id = field_integer(agent_row, "run"),
        .name = field_text(agent_row, "name"),
        .region = field_text(agent_row, "region"),
    };
    struct record_list *records = &incoming->batch.records;
    for (size_t i = 0; i < records->count; i++) {
        struct record *record = &records->items[i];
        text_clean(record->agent, sizeof record->agent, source.name);
        text_clean(record->region, sizeof record->region, source.region);
    }
    const json_t *events = json_object_get(incoming->batch.notes, "events");
    const json_t *captures = json_object_get(incoming->batch.notes, "captures");
    return records_insert(database, source.run_id, records, error) &&
           captures_store(database, source.run_id, captures, error) &&
           update_spending(database, &source, incoming->batch.notes, error) &&
           store_events(database, &source, events, error) &&
           update_agent_counts(database, &source, incoming, error);
}

static bool store_if_new(sqlite3 *database, void *argument, struct error *error)
{
    struct batch_task *task = argument;
    struct incoming_batch *incoming = &task->incoming;
    json_t *rows =
        sql_rows_cached(database,
                        "SELECT a.rowid AS row, a.run, a.name, a.region, a.last_sequence,"
                        " runs.name AS run_name FROM run_agents a JOIN runs ON runs.id = a.run"
                        " WHERE runs.key = ? AND a.process = ?",
                        json_pack("[ss]", incoming->key.run, incoming->key.process), error);
    if (!rows)
        return false;
    const json_t *agent_row = json_array_get(rows, 0);
    incoming->source_is_known = agent_row != NULL;
    incoming->run_id = field_integer(agent_row, "run");
    text_clean(incoming->run_name, sizeof incoming->run_name, field_text(agent_row, "run_name"));
    text_clean(incoming->region, sizeof incoming->region, field_text(agent_row, "region"));
    incoming->disposition = batch_classify(field_integer(agent_row, "last_sequence"),
                                           incoming->key.sequence, incoming->oldest_held);
    bool is_new = incoming->source_is_known && incoming->disposition == BATCH_NEW;
    bool succeeded = !is_new || store_new_batch(database, agent_row, incoming, error);
    json_decref(rows);
    if (!incoming->source_is_known)
        return run_removal_look_up(database, incoming->key.run, &incoming->run_was_removed, error);
    return succeeded;
}

static void free_task(struct batch_task *task)
{
    batch_fini(&task->incoming.batch);
    free(task);
}

static void finish_task(void *argument, const char *failure)
{
    struct batch_task *task = argument;
    task->on_done(task->owner, &task->incoming, failure);
    free_task(task);
}

bool batches_submit(struct writer *writer, const struct message *message, uint64_t sender,
                    batch_handler *on_done, void *owner)
{
    struct batch_task *task = memory_new(1, sizeof *task);
    task->on_done = on_done;
    task->owner = owner;
    task->incoming.sender = sender;
    task->incoming.key = batch_key_from(message->fields);
    task->incoming.oldest_held = field_integer(message->fields, "oldest");
    if (!batch_decode(&task->incoming.batch, message->payload)) {
        free_task(task);
        return false;
    }
    writer_submit(writer, store_if_new, finish_task, task);
    return true;
}
