#include "coordinator/store/run_events.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

static const char SELECT_EVENTS[] =
    "SELECT agent, region, kind, event_json FROM events"
    " WHERE run = ? AND kind IN ('unsent', 'held_back', 'shared', 'key_not_renewed', 'ended')"
    " ORDER BY rowid";

static void add_event(struct run_events *events, const json_t *row)
{
    const json_t *event = json_object_get(row, "event");
    if (field_is(row, "kind", "unsent")) {
        events->unsent[events->unsent_count++] = (struct unsent_event){
            .region = field_text(row, "region"),
            .target = field_text(event, "target"),
            .stage = field_integer(event, "stage"),
            .count = field_integer(event, "count"),
            .first_due_us = field_integer(event, "first_due_us"),
            .last_due_us = field_integer(event, "last_due_us"),
        };
    } else if (field_is(row, "kind", "held_back")) {
        events->held_back[events->held_back_count++] = (struct held_back_event){
            .agent = field_text(row, "agent"),
            .limit = field_text(event, "limit"),
            .at_us = field_integer(event, "at_us"),
        };
    } else if (field_is(row, "kind", "shared")) {
        events->shared[events->shared_count++] = (struct shared_event){
            .run = field_integer(event, "run"),
            .name = field_text(event, "name"),
        };
    } else if (field_is(row, "kind", "key_not_renewed")) {
        if (events->key_failure_count++ == 0)
            events->first_key_failure = (struct key_failure_event){
                .detail = field_text(event, "detail"),
                .at_us = field_integer(event, "at_us"),
            };
    } else {
        events->spent_tokens += field_number(event, "spent_tokens");
        events->spent_cost += field_number(event, "spent_cost");
    }
}

bool run_events_read(struct run_events *events, sqlite3 *database, int64_t run, struct error *error)
{
    json_t *rows = sql_rows(database, SELECT_EVENTS, json_pack("[I]", (json_int_t)run), error);
    size_t count = json_array_size(rows);
    *events = (struct run_events){
        .rows = rows,
        .unsent = memory_new(count, sizeof *events->unsent),
        .held_back = memory_new(count, sizeof *events->held_back),
        .shared = memory_new(count, sizeof *events->shared),
    };
    for (size_t i = 0; i < count; i++)
        add_event(events, json_array_get(rows, i));
    return rows != NULL;
}

void run_events_fini(struct run_events *events)
{
    json_decref(events->rows);
    free(events->unsent);
    free(events->held_back);
    free(events->shared);
}
