/* coordinator/report/summary.h: a stored run as the summary that `--json` writes, and that every
 * other report is drawn from. docs/results.md gives its fields. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"
#include "coordinator/statistics/group.h"

#define WHOLE_RUN ((struct window){0, INT64_MAX})

/* `run` is from runs_find. Only the requests that were due inside `cut` count. The caller owns the
 * result. */
json_t *summary_make(sqlite3 *database, const json_t *run, struct window cut, struct error *error);

/* The object with "all" and "regions" for the plan's target at this index. */
json_t *summary_target(const json_t *summary, size_t index);
size_t summary_target_count(const json_t *summary);
const char *summary_target_name(const json_t *summary, size_t index);

/* A group's requests that somebody waited for: those sent and not cancelled, and those never sent.
 */
double summary_wanted_requests(const json_t *group);

bool summary_meets_slos(const json_t *summary);
