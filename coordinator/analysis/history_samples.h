/* coordinator/analysis/history_samples.h: reads every value of a history's metric from the records,
 * so that its percentiles are exact. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/history_grid.h"

/* The runs whose records are to be read. */
struct sampled_runs {
    GArray *runs;
    GPtrArray *rows; /* those of each run in turn */
};

void sampled_runs_init(struct sampled_runs *sampled);
void sampled_runs_fini(struct sampled_runs *sampled);

/* `rows` has the struct grid_row of each target and region of the run. */
void sampled_runs_add(struct sampled_runs *sampled, int64_t id, int64_t origin_us, GPtrArray *rows);

/* Fills the `samples` of the grid's cells. The query's metric must have a value for each request.
 */
bool sampled_runs_read(const struct sampled_runs *sampled, struct grid *grid, sqlite3 *database,
                       struct error *error);
