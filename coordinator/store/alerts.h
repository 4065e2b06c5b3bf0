/* coordinator/store/alerts.h: each schedule's alert state, and the messages that wait for delivery.
 *
 * The functions that take a writer work in the background, and log a failure. */
#pragma once

#include <stdint.h>

#include "coordinator/store/writer_thread.h"

enum alert_receiver {
    RECEIVER_WEBHOOK,
    RECEIVER_ALERTMANAGER,
    RECEIVER_COUNT,
};

/* "webhook" or "alertmanager" */
const char *alert_receiver_name(enum alert_receiver receiver);

struct stored_message {
    int64_t id; /* unique among those that wait, and rising */
    char *body; /* NULL for no message */
};

/* A new state and the messages that tell of it are stored together, or not at all. */
struct alert_change {
    const char *schedule;
    char *state; /* JSON; NULL deletes the schedule's state */
    struct stored_message messages[RECEIVER_COUNT];
};

struct alert_store_handlers {
    void (*on_state)(void *owner, const char *schedule, const json_t *state);
    void (*on_message)(void *owner, enum alert_receiver receiver, int64_t id, const char *body);
};

/* Gives every state, and every message in order. What the handlers get is borrowed. */
bool alerts_load(const char *store_path, const struct alert_store_handlers *handlers, void *owner,
                 struct error *error);

/* For a task of the writer thread. */
bool alerts_write_change(sqlite3 *database, const struct alert_change *change, struct error *error);

void alerts_delete_message(struct writer *writer, int64_t id);
