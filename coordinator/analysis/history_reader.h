/* coordinator/analysis/history_reader.h: fills a history's grid from the store.
 *
 * Every count comes from the runs' rollups. One that is missing, or that the query's times cut
 * through, is made from the records on the spot. If the history is small, the records are then read
 * for exact percentiles; else those come from the rollups' sketches. */
#pragma once

#include "coordinator/analysis/history_skips.h"

/* Of the runs that count in some cell, unless a member says otherwise. */
struct history_totals {
    int64_t runs;
    int64_t shared_runs;
    int64_t simulated_runs;
    int64_t unjudged_runs;
    int64_t failed_preflights; /* of runs that were started by hand, which count in no cell */
    int64_t workloads;
    int64_t sent_requests;
    struct window times; /* from the first request or failure to the last, in Unix time */
    bool has_samples;    /* the records were read */
};

/* Call it in a snapshot. */
bool history_reader_fill(struct grid *grid, struct history_skips *skips,
                         struct history_totals *totals, sqlite3 *database, struct error *error);
