/* coordinator/analysis/history.h: all the runs of one name, by hour of day, weekday, day or week.
 *
 * docs/history.md describes it. */
#pragma once

#include "coordinator/analysis/history_rows.h"
#include "coordinator/analysis/history_skips.h"

struct history_note {
    int64_t id;
    double at; /* Unix seconds */
    const char *text;
};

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
    bool is_approximate; /* its percentiles come from histograms, and a warning says so */
    struct skip_total *skips;
    size_t skip_count;
    struct history_note *notes; /* oldest first */
    size_t note_count;
    const char **warnings;
    size_t warning_count;
};

/* It saves the rollups that it had to make, if the store can be written. Call history_fini whether
 * or not it succeeds. */
bool history_make(struct history *history, const char *store_path,
                  const struct history_query *query, struct error *error);
void history_fini(struct history *history);

/* Whether the store has no run or skipped slot of that name and time. */
bool history_is_empty(const struct history *history);
