/* coordinator/store/server_samples.h: reads back what was scraped from a target's metrics page. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "common/error.h"
#include "coordinator/store/stored_run.h"

/* The scrapes of one slice of time, combined. A figure that the page lacked is NAN. */
struct server_sample {
    double at_s; /* since the run's start */
    double waiting;
    double running;
    double cache_use;
    double ttft_sum_s; /* these two are the server's running totals */
    double ttft_count;
};

/* At most 120 struct server_sample, in order of time, from the scrapes between `from_us` and
 * `to_us` after the run's start. Free it with g_array_unref. NULL on failure. */
GArray *server_samples_read(sqlite3 *database, const struct stored_run *run, const char *target,
                            int64_t from_us, int64_t to_us, struct error *error);

/* Whether the target was scraped with success at any time in the run. */
bool server_samples_read_any(sqlite3 *database, const struct stored_run *run, const char *target,
                             bool *has_any, struct error *error);
