/* coordinator/analysis/history.h: all the runs of one name, by hour of day, weekday or day.
 *
 * Each cell is pooled from the records themselves. docs/schedules.md gives the fields. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <stdio.h>

#include "coordinator/analysis/history_query.h"

/* The caller owns the result. Its "runs" is 0 if the store has none of that name and time. */
json_t *history_make(sqlite3 *database, const struct history_query *query, struct error *error);

/* As tables for a terminal. */
void history_print(FILE *out, const json_t *history);
