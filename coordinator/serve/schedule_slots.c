#include "coordinator/serve/schedule_slots.h"

#include "common/json_fields.h"
#include "coordinator/analysis/listed_status.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/slot_history.h"
#include "coordinator/store/store.h"

static const char *const SLOT_STATE_NAMES[] = {
    [SLOT_WAITING] = "waiting",
    [SLOT_RUNNING] = "running",
    [SLOT_RAN] = "ran",
    [SLOT_SKIPPED] = "skipped",
};

/* What one request reads its slots with. */
struct slot_reader {
    const char *store_path;
    sqlite3 *database;
    struct slot_page page;
    struct status_budget budget;
    struct error *error;
};

static bool is_ok(const char *status)
{
    return status && verdict_status_named(status) == VERDICT_OK;
}

/* A run that was removed a moment ago leaves its slot without a status. */
static bool set_status_from_run(json_t *fields, struct slot_reader *reader, int64_t run_id)
{
    struct stored_run *run = NULL;
    enum run_lookup lookup = runs_find_id(reader->database, run_id, &run, reader->error);
    if (lookup != RUN_FOUND)
        return lookup == RUN_NOT_FOUND;
    listed_status_fill_in(run, reader->store_path, &reader->budget);
    if (run->status)
        field_set_text(fields, "status", run->status);
    if (is_ok(run->status) && run->state != RUN_COMPLETE)
        field_set_text(fields, "incomplete", run->reason.text);
    stored_run_free(run);
    return true;
}

/* Reading a whole run is slow, so that is done only where the slot's own row leaves a doubt. */
static bool set_status(json_t *fields, struct slot_reader *reader, const struct stored_slot *slot)
{
    if (slot->state != SLOT_RAN || slot->run_id == 0)
        return true;
    if (!slot->run_status || (is_ok(slot->run_status) && !slot->all_agents_finished))
        return set_status_from_run(fields, reader, slot->run_id);
    field_set_text(fields, "status", slot->run_status);
    return true;
}

static json_t *describe_slot(const struct stored_slot *slot)
{
    json_t *met =
        slot->slo == SLOT_SLO_UNKNOWN ? json_null() : json_boolean(slot->slo == SLOT_SLO_MET);
    json_t *run = slot->run_id ? json_integer(slot->run_id) : json_null();
    return json_pack("{sf ss sb sI ss? so so sn sn}", "due_at", (double)slot->slot_us / 1e6,
                     "state", SLOT_STATE_NAMES[slot->state], "by_hand", slot->is_by_hand, "count",
                     (json_int_t)slot->count, "skipped", slot->skip_text, "met", met, "run", run,
                     "status", "incomplete");
}

static bool describe_history(json_t *schedule, struct slot_reader *reader,
                             const struct slot_history *history)
{
    bool has_next = history->has_older && history->slot_count > 0;
    json_t *slots = json_array();
    field_set_integer(schedule, "runs", history->total_runs);
    field_set_integer(schedule, "skips", history->total_skips);
    json_object_set_new(schedule, "slots", slots);
    json_object_set_new(schedule, "next_before",
                        has_next ? json_integer(history->slots[0].slot_us) : json_null());
    for (size_t i = 0; i < history->slot_count; i++) {
        json_t *fields = describe_slot(&history->slots[i]);
        json_array_append_new(slots, fields);
        if (!set_status(fields, reader, &history->slots[i]))
            return false;
    }
    return true;
}

static bool add_history(json_t *schedule, struct slot_reader *reader)
{
    struct slot_history history;
    bool added = slot_history_read(&history, reader->database, field_text(schedule, "name"),
                                   reader->page, reader->error) &&
                 describe_history(schedule, reader, &history);
    slot_history_fini(&history);
    return added;
}

/* It counts microseconds, since the API rounds a time in seconds, and a page must end exactly. */
static bool read_before(struct exchange *exchange, int64_t *before_us)
{
    const char *text = field_text(exchange->parameters, "before");
    gint64 number = INT64_MAX;
    if (text[0] && !g_ascii_string_to_signed(text, 10, 0, INT64_MAX, &number, NULL))
        return FAIL(&exchange->error, "before: expected Unix microseconds, not '%.64s'", text);
    *before_us = number;
    return true;
}

enum http_status schedule_slots_add(const struct store_context *store, struct exchange *exchange,
                                    const json_t *schedules, int64_t default_limit)
{
    struct slot_reader reader = {
        .store_path = store->store_path,
        .page = {.most_slots = default_limit},
        .budget = FULL_STATUS_BUDGET,
        .error = &exchange->error,
    };
    if (!exchange_read_limit(exchange, &reader.page.most_slots) ||
        !read_before(exchange, &reader.page.before_us))
        return HTTP_BAD_REQUEST;
    reader.database = store_open(store->store_path, STORE_TO_READ, &exchange->error);
    bool added = reader.database != NULL;
    for (size_t i = 0; added && i < json_array_size(schedules); i++)
        added = add_history(json_array_get(schedules, i), &reader);
    store_close(reader.database);
    return added ? HTTP_OK : HTTP_INTERNAL_ERROR;
}
