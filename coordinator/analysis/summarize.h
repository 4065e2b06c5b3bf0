/* coordinator/analysis/summarize.h: makes the summary of a stored run or sweep. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/summary.h"
#include "coordinator/statistics/window.h"

/* Only the requests that were due inside `window` count; for a sweep it must be WHOLE_RUN. Free the
 * result with summary_free. NULL on failure. */
struct summary *summarize(sqlite3 *database, const struct stored_run *run, struct window window,
                          struct error *error);
