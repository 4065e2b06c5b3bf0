/* coordinator/analysis/history_grid.h: a history's cells: a row for each target and region, and a
 * column for each hour, weekday or day. Start with {.query = ...}. */
#pragma once

#include "coordinator/analysis/history_query.h"

struct grid {
    const struct history_query *query;
    struct grid_row **rows;
    size_t row_count;
    size_t row_capacity;
};

/* A target whose URL or model has changed is another target. */
struct row_key {
    const char *target;
    const char *url;
    const char *model;
    const char *region;
    const char *timezone; /* the region's own; may be empty */
};

/* It is made if it is new, and stays where it is. */
struct grid_row *grid_row_of(struct grid *grid, struct row_key key);

/* These give false if the moment is not one that the query asks for. */
bool grid_add_record(struct grid *grid, struct grid_row *row, int64_t unix_us,
                     const struct record *record);
bool grid_add_unsent(struct grid *grid, struct grid_row *row, int64_t unix_us, int64_t count);

/* Sets "columns" and "rows". */
void grid_write(struct grid *grid, json_t *history);
void grid_fini(struct grid *grid);

/* Every zone's hours begin on one of these. */
#define QUARTER_HOUR_US (SECOND_US * 15 * MINUTE_S)
