/* coordinator/analysis/aggregate.h: one pass over a stored run's records and unsent requests, which
 * gives every figure and verdict of its summary. */
#pragma once

#include <sqlite3.h>

#include "common/plan/plan.h"
#include "coordinator/statistics/window.h"

/* `run` is from run_rows_find, and `plan` is its own. Only the requests that were due inside `cut`
 * count. Gives {"targets": {NAME: {"all", "regions", ...}}, "slo": [verdict]}, which the caller
 * owns. */
json_t *aggregate_make(sqlite3 *database, const json_t *run, const struct plan *plan,
                       struct window cut, struct error *error);
