/* coordinator/analysis/server_metrics.h: what a target's own metrics page said during a run. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"
#include "coordinator/statistics/window.h"

/* If there are samples inside `cut`, adds to `groups`
 *   "server_metrics": {"mean_waiting",
 *                      "timeline": [{"at_s", "waiting", "running", "cache_use", "ttft_ms"}]}
 * It is null if the target has a metrics_url that gave nothing in the whole run. */
bool server_metrics_add(json_t *groups, sqlite3 *database, const json_t *run, const char *target,
                        struct window cut, struct error *error);
