/* coordinator/store/usual_values.h: finds the earlier runs that a run is compared with, and keeps
 * the usual values that came of them, so that its verdict outlasts those runs. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "common/error.h"
#include "common/text.h"

/* What one rule's statistic usually is, for one target in one region. */
struct usual {
    double value;     /* NAN if there is too little past */
    int64_t runs;     /* that it rests on */
    int64_t days;     /* on which those ran */
    int64_t left_out; /* runs at that hour that differed, or did not go well */
};

struct usual_entry {
    int64_t rule; /* its position among the plan's */
    char target[NAME_BYTES];
    char region[NAME_BYTES];
    struct usual usual;
};

/* Appends a struct usual_entry for each that was saved for the run. */
bool usual_values_read(GArray *entries, sqlite3 *database, int64_t run, struct error *error);

/* Ends the connection's snapshot, saves all of the entries or none, and begins a new snapshot. What
 * another process has saved meanwhile stays. False if one has, or if the store is busy, full or
 * read-only. */
bool usual_values_save(sqlite3 *database, int64_t run, const GArray *entries);

struct past_run {
    int64_t id;
    int64_t started_at_us;
};

/* Appends a struct past_run for each run of that name that started from the one Unix time until
 * before the other. */
bool usual_values_list_runs(GArray *runs, sqlite3 *database, const char *name, int64_t from_us,
                            int64_t to_us, struct error *error);
