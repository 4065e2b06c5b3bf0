#include "coordinator/store/alerts.h"

#include "common/json_fields.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

static const char *const RECEIVER_NAMES[] = {
    [RECEIVER_WEBHOOK] = "webhook",
    [RECEIVER_ALERTMANAGER] = "alertmanager",
    NULL,
};

const char *alert_receiver_name(enum alert_receiver receiver)
{
    return RECEIVER_NAMES[receiver];
}

static bool load_states(sqlite3 *database, const struct alert_store_handlers *handlers, void *owner,
                        struct error *error)
{
    size_t i = 0;
    const json_t *row = NULL;
    json_t *rows = sql_rows(database, "SELECT * FROM alert_states", NULL, error);
    if (!rows)
        return false;
    json_array_foreach (rows, i, row)
        handlers->on_state(owner, field_text(row, "schedule"), json_object_get(row, "state"));
    json_decref(rows);
    return true;
}

static bool load_messages(sqlite3 *database, const struct alert_store_handlers *handlers,
                          void *owner, struct error *error)
{
    size_t i = 0;
    const json_t *row = NULL;
    json_t *rows = sql_rows(database, "SELECT * FROM alert_outbox ORDER BY id", NULL, error);
    if (!rows)
        return false;
    json_array_foreach (rows, i, row) {
        int receiver = text_index(RECEIVER_NAMES, field_text(row, "receiver"));
        if (receiver >= 0)
            handlers->on_message(owner, (enum alert_receiver)receiver, field_integer(row, "id"),
                                 field_text(row, "body"));
    }
    json_decref(rows);
    return true;
}

bool alerts_load(const char *store_path, const struct alert_store_handlers *handlers, void *owner,
                 struct error *error)
{
    sqlite3 *database = store_open(store_path, STORE_TO_READ, error);
    bool loaded = database && load_states(database, handlers, owner, error) &&
                  load_messages(database, handlers, owner, error);
    store_close(database);
    return loaded;
}

static bool write_state(sqlite3 *database, const struct alert_change *change, struct error *error)
{
    if (!change->state)
        return sql_run(database, "DELETE FROM alert_states WHERE schedule = ?",
                       json_pack("[s]", change->schedule), error);
    return sql_run(database, "REPLACE INTO alert_states VALUES (?, ?)",
                   json_pack("[ss]", change->schedule, change->state), error);
}

bool alerts_write_change(sqlite3 *database, const struct alert_change *change, struct error *error)
{
    bool written = write_state(database, change, error);
    for (size_t i = 0; written && i < RECEIVER_COUNT; i++) {
        const struct stored_message *message = &change->messages[i];
        if (!message->body)
            continue;
        json_t *row = json_pack("[Iss]", (json_int_t)message->id, RECEIVER_NAMES[i], message->body);
        written = sql_run(database, "REPLACE INTO alert_outbox VALUES (?, ?, ?)", row, error);
    }
    return written;
}

static void on_deleted(void *owner, const char *failure)
{
    (void)owner;
    if (failure)
        log_line("an alert may be sent again after a restart: cannot write to %s", failure);
}

void alerts_delete_message(struct writer *writer, int64_t id)
{
    writer_submit_sql(writer, "DELETE FROM alert_outbox WHERE id = ?",
                      json_pack("[I]", (json_int_t)id), on_deleted, NULL);
}
