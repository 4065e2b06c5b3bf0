/* coordinator/analysis/history.h: all the runs of one name, by hour of day, weekday or day.
 *
 * Each cell is pooled from the records themselves. docs/schedules.md describes its JSON. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/history_grid.h"

struct history {
    struct arena arena; /* owns everything below */

    /* What was asked for. */
    const char *name;
    const char *metric;
    const char *statistic;
    const char *title;
    const char *unit;
    bool more_is_better;
    const char *axis; /* its name */
    const char *timezone;
    bool has_hour;
    int64_t hour;

    int64_t run_count;
    double first_at; /* Unix seconds; NAN if there is no run */
    double last_at;
    struct history_table table;
    const char **warnings;
    size_t warning_count;
};

/* Its run_count is 0 if the store has no run of that name and time. Call history_fini whether or
 * not it succeeds. */
bool history_make(struct history *history, sqlite3 *database, const struct history_query *query,
                  struct error *error);
void history_fini(struct history *history);
