/* coordinator/store/runs.h: finds stored runs.
 *
 * The caller owns each result. A list holds struct stored_run pointers, and frees them with
 * g_ptr_array_unref. On failure the result is NULL. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "common/error.h"
#include "coordinator/store/run_filter.h"
#include "coordinator/store/stored_run.h"

/* Takes a run's key and a stop_cause_name. Run it before setting the run's `stop_reason`, so that
 * no reader sees that without its cause. The cause is an event, which 0.1.0 ignores. */
#define INSERT_STOP_CAUSE_SQL                                                                      \
    "INSERT INTO events (run, kind, event_json)"                                                   \
    " SELECT id, 'stop', json_object('cause', ?2) FROM runs WHERE key = ?1"

enum run_lookup {
    RUN_FOUND,
    RUN_NOT_FOUND,
    RUN_UNREADABLE, /* the store could not be read */
};

/* `reference` is a number, "last", "NAME@last" or a run's key. A sweep's step is never "last". */
enum run_lookup runs_find(sqlite3 *database, const char *reference, struct stored_run **run,
                          struct error *error);
enum run_lookup runs_find_id(sqlite3 *database, int64_t id, struct stored_run **run,
                             struct error *error);

GPtrArray *runs_new_list(void); /* an empty one */

/* The steps of a sweep, in order of value. */
GPtrArray *runs_steps_of(sqlite3 *database, const struct stored_run *sweep, struct error *error);

enum list_order {
    NEWEST_FIRST,
    OLDEST_FIRST,
};

/* The first `most` runs that may pass the filter, in that order; see run_filter.h. */
GPtrArray *runs_list(sqlite3 *database, const struct run_filter *filter, enum list_order order,
                     int64_t most, struct error *error);

/* Those that are waiting or running, however old. */
GPtrArray *runs_list_live(sqlite3 *database, struct error *error);

/* The runs that a `serve` accepted and did not end. Their states, and those of their agents, are
 * as if it were still running. */
GPtrArray *runs_left_by_serve(sqlite3 *database, struct error *error);

/* Ends one of those that cannot be resumed: a sweep, or a run that was still waiting for agents.
 * Unless it had been stopped already, its cause is STOP_CAUSE_SHUTDOWN. */
bool runs_end_abandoned(sqlite3 *database, const struct stored_run *run, struct error *error);

/* The names of the latest runs, latest first, as an array of strings. */
json_t *runs_names(sqlite3 *database, struct error *error);

/* Ends the connection's snapshot, and saves the status of the run's verdict with its TTFTs, of
 * struct target_ttft. They can always be worked out again, so nothing is saved if the store is
 * busy, full or read-only, or if a batch has come since the run was read. */
void runs_save_status(sqlite3 *database, const struct stored_run *run, const char *status,
                      const GArray *ttfts);
