/* coordinator/analysis/history_grid.h: the cells of a history: a row for each target and region,
 * and a column for each hour, weekday, day or week. No I/O. */
#pragma once

#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/history_cell.h"
#include "coordinator/analysis/history_query.h"

/* A target whose URL or model has changed counts as another target. */
struct row_key {
    const char *target;
    const char *url;
    const char *model;
    const char *region;
    const char *timezone; /* that its columns are in */
};

/* A run that was `down` or `no_data` in a row. */
struct row_failure {
    const char *cause; /* for people; NULL if there was no such run */
    const char *status;
    double at; /* Unix seconds */
    int64_t run;
};

struct grid_row {
    struct row_key key;
    struct zone *own_zone; /* NULL unless the query wants it, and the region has one */
    struct row_failure last_failure;
    int64_t last_use; /* the grid's use_count when it was last asked for */

    GHashTable *cells; /* by column */

    /* Requests come in order of time, so the cell of the last quarter hour is cached. */
    int64_t last_quarter;
    struct cell *last_cell;
};

struct grid {
    const struct history_query *query;
    GPtrArray *rows;
    int64_t use_count;
    GStringChunk *texts; /* owns those of the rows */
};

void grid_init(struct grid *grid, const struct history_query *query);
void grid_fini(struct grid *grid);

/* Adds the row if it is new. Call it for the runs in order of time: a run that failed before its
 * server named a model belongs with the run before it, or else with the one after it. */
struct grid_row *grid_row_of(struct grid *grid, const struct rollup_series *series);

/* For a row that has no cell yet. An unknown name leaves it in UTC. */
void grid_set_own_zone(struct grid_row *row, const char *name);

/* Whether the query asks for that moment. `row` may be NULL. */
bool grid_wants(const struct grid *grid, const struct grid_row *row, int64_t unix_us);

/* NULL if the query does not ask for that moment. */
struct cell *grid_cell_at(struct grid *grid, struct grid_row *row, int64_t unix_us);

/* What the row's clocks show at that moment, in seconds. `row` may be NULL. */
int64_t grid_local_s(const struct grid *grid, const struct grid_row *row, int64_t unix_us);

/* The Unix times of a column that has a date. */
struct window grid_column_span(const struct grid *grid, const struct grid_row *row, int64_t column);

/* Adds the cell if it is new. */
struct cell *grid_cell_in(struct grid_row *row, int64_t column);

/* The columns to show, as int64_t in rising order. Dates with no cell are left out, except
 * that each week but the first has the week before it on its left. */
GArray *grid_columns(const struct grid *grid);
