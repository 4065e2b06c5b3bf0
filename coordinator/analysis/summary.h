/* coordinator/analysis/summary.h: a stored run as the summary that `--json` writes, and that every
 * other report is drawn from. docs/results.md gives its fields. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"
#include "coordinator/analysis/group.h"

#define WHOLE_RUN ((struct window){0, INT64_MAX})

/* `run` is from run_rows_find. Only the requests that were due inside `cut` count. The caller owns
 * the result. */
json_t *summary_make(sqlite3 *database, const json_t *run, struct window cut, struct error *error);

/* The document that plan_init reads. This and all below are borrowed from the summary. */
json_t *summary_plan(const json_t *summary);

/* The object with "all" and "regions" for the plan's target at this index. */
json_t *summary_target(const json_t *summary, size_t index);
size_t summary_target_count(const json_t *summary);
const char *summary_target_name(const json_t *summary, size_t index);

/* A group's requests that somebody waited for, sent or not: all but the cancelled. */
double summary_wanted_requests(const json_t *group);

/* Those of them that failed or were never sent. The percentage is NAN if none was wanted. */
double summary_missed_requests(const json_t *group);
double summary_missed_percent(const json_t *group);

/* Of a sweep, in every step; of a capacity search, at any rate. True if there are no rules. */
bool summary_meets_slos(const json_t *summary);
