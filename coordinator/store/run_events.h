/* coordinator/store/run_events.h: what happened in a run besides its requests, read from the
 * `events` table. Each list is in the order in which its events were stored. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"

/* Requests that were due, and that an agent never started. */
struct unsent_event {
    const char *region;
    const char *target;
    int64_t stage;
    int64_t count;
    int64_t first_due_us;
    int64_t last_due_us;
};

/* An agent first delayed requests because of a limit of its own machine or its owner. */
struct held_back_event {
    const char *agent;
    const char *limit; /* for people */
    int64_t at_us;
};

/* Another run used the same agents at the same time. */
struct shared_event {
    int64_t run;
    const char *name;
};

/* A changing key could not be read again, and the last one stayed in use. */
struct key_failure_event {
    const char *detail; /* for people */
    int64_t at_us;
};

struct run_events {
    json_t *rows; /* owns the strings */

    struct unsent_event *unsent;
    size_t unsent_count;
    struct held_back_event *held_back;
    size_t held_back_count;
    struct shared_event *shared;
    size_t shared_count;
    struct key_failure_event first_key_failure;
    size_t key_failure_count;

    /* As counted by the agents that ended, with their warm-up and preflight. */
    double spent_tokens;
    double spent_cost;
};

/* Call run_events_fini whether or not it succeeds. */
bool run_events_read(struct run_events *events, sqlite3 *database, int64_t run,
                     struct error *error);
void run_events_fini(struct run_events *events);
