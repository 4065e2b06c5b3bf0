/* coordinator/store/history_runs.h: chooses the runs and the skipped slots of a history, from
 * indexes alone. Times are Unix microseconds. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "common/buffer.h"
#include "common/error.h"

/* The ids of the runs that overlap those times, as int64_t, in order of start; NULL on failure.
 * The steps of sweeps are left out, since they load the server in different ways on purpose. */
GArray *history_runs_list(sqlite3 *database, const char *name, int64_t from_us, int64_t to_us,
                          struct error *error);

/* Appends the last zone that the region's agents gave in a run of that name, if there is one. */
bool history_runs_timezone(sqlite3 *database, const char *name, const char *region,
                           struct buffer *zone, struct error *error);

/* Consecutive slots that were skipped for one reason. Only the time of the last is stored. */
struct skipped_slots {
    int64_t count;
    int64_t last_us;
    int64_t previous_us; /* of the slot before them all; last_us if unknown, or if count is 1 */
    const char *reason;  /* for people */
};

/* The struct skipped_slots of that schedule from `from_us` on, oldest first; NULL on failure.
 * `reasons` gets one copy of each reason. */
GArray *history_runs_skipped(sqlite3 *database, const char *schedule, int64_t from_us,
                             GStringChunk *reasons, struct error *error);
