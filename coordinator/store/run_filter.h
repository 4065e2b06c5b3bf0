/* coordinator/store/run_filter.h: which runs a list is to have.
 *
 * SQL decides all of it but the status, the state and the times. There it only narrows the choice:
 * run_filter_passes has the last word on the first two, and analysis/run_times.h on the times. */
#pragma once

#include <sqlite3.h>

#include "common/buffer.h"
#include "common/error.h"
#include "coordinator/store/stored_run.h"
#include "coordinator/time/time_filter.h"

enum {
    MAX_LABELS = 32 /* of a run, and so of a filter */
};

struct label_filter {
    struct span name;
    const char *value; /* NULL for any */
};

/* A zeroed struct passes every run. Texts are borrowed. */
struct run_filter {
    /* The name of a stored run stands for itself. Any other is a pattern, as in a shell. */
    const char *name;
    int64_t before_id; /* 0 for no bound */
    int64_t after_id;
    json_t *ids; /* an array, which must hold the run's; may be NULL */
    bool omits_steps;

    /* A part of its name, of a label as NAME=VALUE or of a target's URL, whatever the case. Or the
     * number of the run, or of one of its steps; after a `#` it is only that. */
    const char *search;

    const struct time_filter *times; /* may be NULL */

    /* A run must have all of these. */
    struct label_filter labels[MAX_LABELS];
    size_t label_count;

    /* If any of these is given, a run must have one of them. */
    GPtrArray *statuses; /* names of a verdict's statuses; may be NULL */
    unsigned states;     /* a bit for each enum stored_run_state */

    bool omits_unjudged; /* a run without a saved status is not taken to have any of `statuses` */
};

/* For a run that the SQL chose. */
bool run_filter_passes(const struct run_filter *filter, const struct stored_run *run);

/* Gives the connection what the SELECT below calls. The filter must last until that has run. */
bool run_filter_add_functions(const struct run_filter *filter, sqlite3 *database,
                              struct error *error);

/* Appends a SELECT of the ids of the runs that may pass, and the parameters that it takes. */
void run_filter_append_select(const struct run_filter *filter, struct buffer *sql,
                              json_t *parameters);

/* Counts the ended runs that lack a saved status, and may pass the filter in all but status and
 * state. */
bool run_filter_count_unjudged(const struct run_filter *filter, sqlite3 *database, int64_t *count,
                               struct error *error);
