/* coordinator/store/history_runs.h: what a history needs to know of the runs of one name, besides
 * their records and events. It reads far less of each run than runs.h does. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"

struct history_target {
    const char *name;
    const char *url;
    const char *model; /* as planned, or else as the server named it */
};

struct history_run {
    int64_t id;
    int64_t started_at_us; /* Unix time; 0 if it never started */
    bool failed_preflight;
    bool was_shared;
    bool has_unsent;
    const char *workload; /* equal for runs with the same prompts, output and load */
    struct history_target *targets;
    size_t target_count;
};

struct history_runs {
    json_t *rows;              /* owns the strings */
    struct history_run *items; /* oldest first */
    size_t count;
    GHashTable *timezones; /* region -> the last zone that its agents named */
};

/* The runs that overlap the Unix times given. Sweeps and their steps are left out, since they load
 * the server in different ways on purpose. Call history_runs_fini whether or not it succeeds. */
bool history_runs_read(struct history_runs *runs, sqlite3 *database, const char *name,
                       int64_t from_us, int64_t to_us, struct error *error);
void history_runs_fini(struct history_runs *runs);
