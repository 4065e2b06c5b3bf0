/* coordinator/store/run_rows.h: finds stored runs, and says how each one stands.
 *
 * A run's state is worked out from its agents each time, so a run whose missing results arrive
 * late becomes complete. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"

/* A run is its row of `runs`, with these beside it:
 *   "agents"    its rows of `run_agents`, with "clock_offset_ms" and "clock_error_ms"
 *   "state"     waiting, running, complete, incomplete or failed
 *   "reason"    why it is not complete, or ""
 *   "measured", "succeeded"     requests, warm-up aside
 *   "went_to_its_end"   every agent did and delivered its share, even if all requests failed
 *   "has_started"       it, or one of its steps, got past the preflight
 *   "shared_with"       the numbers of the runs that used its agents at the same time
 *   "origin_us" the Unix time that its records count from */

/* `reference` is a number, "last", "NAME@last" or a run's key. The caller owns the result. */
json_t *run_rows_find(sqlite3 *database, const char *reference, struct error *error);

/* Waiting or running; for a run as the API describes it, too. */
bool run_rows_is_live(const json_t *run);

/* Whether it is a sweep or a capacity search. Its steps are runs too, but never "last". */
bool run_rows_has_steps(const json_t *run);

/* Its steps, in order of value. */
json_t *run_rows_children(sqlite3 *database, const json_t *run, struct error *error);

/* The newest, oldest first; of any name if `name` is empty. */
json_t *run_rows_list(sqlite3 *database, const char *name, int64_t most, struct error *error);

/* Those that are waiting or running, however old. */
json_t *run_rows_list_live(sqlite3 *database, struct error *error);

/* The names of the latest runs, latest first. */
json_t *run_rows_names(sqlite3 *database, struct error *error);

/* Those that a `serve` took and did not end, with their agents as stored, and with no state. */
json_t *run_rows_left_by_serve(sqlite3 *database, struct error *error);
