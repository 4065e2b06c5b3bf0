#include "coordinator/analysis/history_grid.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/history_cell.h"

struct placed_cell {
    int64_t column;
    struct cell cell;
};

struct grid_row {
    json_t *fields;
    struct zone *own_zone;
    struct cell all;
    struct placed_cell *cells;
    size_t cell_count;
    size_t cell_capacity;

    int64_t last_quarter; /* requests come in runs, so the last answer is worth keeping */
    struct cell *last_cell;
};

/* NULL stands for UTC. */
static const struct zone *zone_of(const struct history_query *query, const struct grid_row *row)
{
    return query->zone ? query->zone : row->own_zone;
}

static bool has_key(const struct grid_row *row, struct row_key key)
{
    const json_t *fields = row->fields;
    return field_is(fields, "region", key.region) && field_is(fields, "target", key.target) &&
           field_is(fields, "url", key.url) && field_is(fields, "model", key.model);
}

static struct grid_row *row_new(const struct history_query *query, struct row_key key)
{
    struct grid_row *row = memory_new(1, sizeof *row);
    struct error unused;
    row->own_zone = query->zone ? NULL : zone_new(key.timezone, &unused);
    const struct zone *zone = zone_of(query, row);
    row->fields =
        json_pack("{ss ss ss ss ss}", "target", key.target, "url", key.url, "model", key.model,
                  "region", key.region, "timezone", zone ? zone_name(zone) : "UTC");
    row->last_quarter = -1;
    return row;
}

struct grid_row *grid_row_of(struct grid *grid, struct row_key key)
{
    for (size_t i = 0; i < grid->row_count; i++) {
        if (has_key(grid->rows[i], key))
            return grid->rows[i];
    }
    grid->rows = memory_grow(grid->rows, &grid->row_capacity, grid->row_count + 1,
                             sizeof(struct grid_row *));
    grid->rows[grid->row_count] = row_new(grid->query, key);
    return grid->rows[grid->row_count++];
}

static struct cell *cell_in(struct grid_row *row, int64_t column)
{
    for (size_t i = row->cell_count; i-- > 0;) {
        if (row->cells[i].column == column)
            return &row->cells[i].cell;
    }
    row->cells =
        memory_grow(row->cells, &row->cell_capacity, row->cell_count + 1, sizeof *row->cells);
    row->cells[row->cell_count] = (struct placed_cell){.column = column};
    return &row->cells[row->cell_count++].cell;
}

/* NULL if the query does not ask for that moment. The first day of 1970 is left out, so that no
 * local time is negative. */
static struct cell *cell_at(const struct history_query *query, struct grid_row *row,
                            int64_t unix_us)
{
    if (unix_us < greatest(DAY_S * SECOND_US, query->span.from_us) || unix_us >= query->span.to_us)
        return NULL;
    if (unix_us / QUARTER_HOUR_US != row->last_quarter) {
        const struct zone *zone = zone_of(query, row);
        int64_t unix_s = unix_us / SECOND_US;
        int64_t column =
            history_column_of(query, unix_s + (zone ? zone_offset_s(zone, unix_s) : 0));
        row->last_quarter = unix_us / QUARTER_HOUR_US;
        row->last_cell = column == NO_COLUMN ? NULL : cell_in(row, column);
    }
    return row->last_cell;
}

bool grid_add_record(struct grid *grid, struct grid_row *row, int64_t unix_us,
                     const struct record *record)
{
    struct cell *cell = cell_at(grid->query, row, unix_us);
    if (!cell)
        return false;
    cell_add(cell, &grid->query->subject, record);
    cell_add(&row->all, &grid->query->subject, record);
    return true;
}

bool grid_add_unsent(struct grid *grid, struct grid_row *row, int64_t unix_us, int64_t count)
{
    struct cell *cell = cell_at(grid->query, row, unix_us);
    if (!cell)
        return false;
    cell->failed += count;
    row->all.failed += count;
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    static const char *const keys[] = {"target", "url", "model", "region"};
    const json_t *first = (*(struct grid_row *const *)left)->fields;
    const json_t *second = (*(struct grid_row *const *)right)->fields;
    int order = 0;
    for (size_t i = 0; order == 0 && i < ARRAY_LENGTH(keys); i++)
        order = strcmp(field_text(first, keys[i]), field_text(second, keys[i]));
    return order;
}

static bool is_shown(const struct grid *grid, int64_t column)
{
    if (grid->query->axis == BY_HOUR)
        return column < 24 && (grid->query->hour < 0 || column == grid->query->hour);
    return column < 7;
}

/* The first day after `after` that has a request, or NO_COLUMN. */
static int64_t next_day(const struct grid *grid, int64_t after)
{
    int64_t next = INT64_MAX;
    for (size_t i = 0; i < grid->row_count; i++) {
        for (size_t place = 0; place < grid->rows[i]->cell_count; place++) {
            if (grid->rows[i]->cells[place].column > after)
                next = least(next, grid->rows[i]->cells[place].column);
        }
    }
    return next == INT64_MAX ? NO_COLUMN : next;
}

static int64_t next_column(const struct grid *grid, int64_t after)
{
    if (grid->query->axis == BY_DAY)
        return next_day(grid, after);
    for (int64_t column = after + 1; column < 24; column++) {
        if (is_shown(grid, column))
            return column;
    }
    return NO_COLUMN;
}

void grid_write(struct grid *grid, json_t *history)
{
    const struct slo_rule *subject = &grid->query->subject;
    json_t *columns = json_array();
    json_t *rows = json_array();
    if (grid->row_count > 1)
        qsort(grid->rows, grid->row_count, sizeof(struct grid_row *), compare_rows);
    for (size_t i = 0; i < grid->row_count; i++) {
        struct grid_row *row = grid->rows[i];
        json_object_set_new(row->fields, "all", cell_to_json(&row->all, subject));
        json_object_set_new(row->fields, "cells", json_array());
        if (row->cell_count > 0)
            json_array_append(rows, row->fields);
    }
    for (int64_t column = next_column(grid, NO_COLUMN); column != NO_COLUMN;
         column = next_column(grid, column)) {
        json_array_append_new(columns, json_string(history_column_label(grid->query, column).text));
        for (size_t i = 0; i < grid->row_count; i++)
            json_array_append_new(json_object_get(grid->rows[i]->fields, "cells"),
                                  cell_to_json(cell_in(grid->rows[i], column), subject));
    }
    json_object_set_new(history, "columns", columns);
    json_object_set_new(history, "rows", rows);
}

void grid_fini(struct grid *grid)
{
    for (size_t i = 0; i < grid->row_count; i++) {
        struct grid_row *row = grid->rows[i];
        for (size_t place = 0; place < row->cell_count; place++)
            cell_fini(&row->cells[place].cell);
        cell_fini(&row->all);
        zone_free(row->own_zone);
        json_decref(row->fields);
        free(row->cells);
        free(row);
    }
    free(grid->rows);
}
