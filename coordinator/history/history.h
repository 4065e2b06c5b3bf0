/* coordinator/history/history.h: all the runs of one name, by hour of day, weekday or day.
 *
 * Each cell is pooled from the records themselves. docs/history.md gives the fields. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <stdio.h>

#include "common/error.h"

struct history_query;

/* `parameters` holds texts, each optional but the first: "name", "metric", "percentile", "by",
 * "timezone", "from", "to" and "hour". NULL if one of them is wrong. */
struct history_query *history_query_new(const json_t *parameters, int64_t now_us,
                                        struct error *error);
void history_query_free(struct history_query *query); /* accepts NULL */

/* The caller owns the result. Its "runs" is 0 if the store has none of that name and time. */
json_t *history_make(sqlite3 *database, const struct history_query *query, struct error *error);

void history_print(FILE *out, const json_t *history);
