/* coordinator/store/run_timing.h: when a stored run measured, as far as its rows tell. Times are
 * microseconds since the run's start. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "common/error.h"

/* When the run stopped sending. For one that went to its planned end, it is far in the future. */
bool run_timing_read_stop(sqlite3 *database, int64_t run, int64_t *stop_us, struct error *error);

/* The share of its measured records that were due from `from_us` until before `to_us`. */
bool run_timing_read_share_due(sqlite3 *database, int64_t run, int64_t from_us, int64_t to_us,
                               double *share, struct error *error);

/* When each agent's first measured request to the target was due. The result maps an agent's name
 * to an int64_t; free it with g_hash_table_unref. NULL on failure. */
GHashTable *run_timing_read_agent_starts(sqlite3 *database, int64_t run, const char *target,
                                         struct error *error);
