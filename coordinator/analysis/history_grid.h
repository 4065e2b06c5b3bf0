/* coordinator/analysis/history_grid.h: sorts a history's requests into cells: a row for each target
 * and region, and a column for each hour, weekday or day. No I/O. */
#pragma once

#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/history_cell.h"
#include "coordinator/analysis/history_query.h"

/* In every zone, an hour begins at a multiple of this. */
#define QUARTER_HOUR_US (SECOND_US * 15 * MINUTE_S)

/* Start with {.query = ...}. */
struct grid {
    const struct history_query *query;
    struct grid_row **rows;
    size_t row_count;
    size_t row_capacity;
    struct arena names; /* owns the rows' keys */
};

/* A target whose URL or model has changed counts as another target. */
struct row_key {
    const char *target;
    const char *url;
    const char *model;
    const char *region;
    const char *timezone;
};

/* Adds the row if it is new. The key's timezone is the region's own, or empty. */
struct grid_row *grid_row_of(struct grid *grid, struct row_key key);

/* These return false if the query does not ask for that moment. */
bool grid_add_record(struct grid *grid, struct grid_row *row, int64_t unix_us,
                     const struct record *record);
bool grid_add_unsent(struct grid *grid, struct grid_row *row, int64_t unix_us, int64_t count);

struct history_row {
    struct row_key key; /* with the timezone that its columns are in */
    struct cell_summary all;
    struct cell_summary *cells; /* one for each column */
    size_t cell_count;
};

struct history_table {
    const char **columns; /* their labels */
    size_t column_count;
    struct history_row *rows; /* sorted by key; a row with no request is left out */
    size_t row_count;
};

struct history_table grid_summarize(struct grid *grid, struct arena *arena);

void grid_fini(struct grid *grid);
