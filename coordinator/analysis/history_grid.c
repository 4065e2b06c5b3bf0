#include "coordinator/analysis/history_grid.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"

struct placed_cell {
    int64_t column;
    struct cell cell;
};

struct grid_row {
    struct row_key key;
    struct zone *own_zone;
    struct cell all;
    struct placed_cell *cells;
    size_t cell_count;
    size_t cell_capacity;

    /* Requests come in order of time, so the cell of the last quarter hour is cached. */
    int64_t last_quarter;
    struct cell *last_cell;
};

/* NULL stands for UTC. */
static const struct zone *zone_of(const struct history_query *query, const struct grid_row *row)
{
    return query->zone ? query->zone : row->own_zone;
}

/* The timezone follows from the region, so it is not compared. */
static int compare_keys(const struct row_key *left, const struct row_key *right)
{
    int order = strcmp(left->target, right->target);
    if (order == 0)
        order = strcmp(left->url, right->url);
    if (order == 0)
        order = strcmp(left->model, right->model);
    if (order == 0)
        order = strcmp(left->region, right->region);
    return order;
}

static struct row_key copy_key(struct row_key key, struct arena *arena)
{
    return (struct row_key){
        .target = arena_copy_text(arena, key.target),
        .url = arena_copy_text(arena, key.url),
        .model = arena_copy_text(arena, key.model),
        .region = arena_copy_text(arena, key.region),
        .timezone = arena_copy_text(arena, key.timezone),
    };
}

static struct grid_row *row_new(struct grid *grid, struct row_key key)
{
    struct grid_row *row = memory_new(1, sizeof *row);
    struct error unused;
    row->own_zone = grid->query->zone ? NULL : zone_new(key.timezone, &unused);
    const struct zone *zone = zone_of(grid->query, row);
    key.timezone = zone ? zone_name(zone) : "UTC";
    row->key = copy_key(key, &grid->names);
    row->last_quarter = -1;
    return row;
}

struct grid_row *grid_row_of(struct grid *grid, struct row_key key)
{
    for (size_t i = 0; i < grid->row_count; i++) {
        if (compare_keys(&grid->rows[i]->key, &key) == 0)
            return grid->rows[i];
    }
    grid->rows = memory_grow(grid->rows, &grid->row_capacity, grid->row_count + 1,
                             sizeof(struct grid_row *));
    grid->rows[grid->row_count] = row_new(grid, key);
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
    cell->requests.unsent += count;
    row->all.requests.unsent += count;
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    const struct grid_row *const *first = left;
    const struct grid_row *const *second = right;
    return compare_keys(&(*first)->key, &(*second)->key);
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

/* The columns to show, as int64_t. */
static GArray *list_columns(const struct grid *grid)
{
    GArray *columns = g_array_new(false, false, sizeof(int64_t));
    for (int64_t column = next_column(grid, NO_COLUMN); column != NO_COLUMN;
         column = next_column(grid, column))
        g_array_append_val(columns, column);
    return columns;
}

static struct history_row summarize_row(struct grid_row *row, const struct slo_rule *subject,
                                        const GArray *columns, struct arena *arena)
{
    struct history_row summary = {
        .key = copy_key(row->key, arena),
        .all = cell_summarize(&row->all, subject),
        .cells = arena_allocate(arena, columns->len, sizeof *summary.cells),
        .cell_count = columns->len,
    };
    for (size_t i = 0; i < columns->len; i++)
        summary.cells[i] =
            cell_summarize(cell_in(row, g_array_index(columns, int64_t, i)), subject);
    return summary;
}

struct history_table grid_summarize(struct grid *grid, struct arena *arena)
{
    GArray *columns = list_columns(grid);
    struct history_table table = {
        .columns = arena_allocate(arena, columns->len, sizeof *table.columns),
        .column_count = columns->len,
        .rows = arena_allocate(arena, grid->row_count, sizeof *table.rows),
    };
    for (size_t i = 0; i < columns->len; i++) {
        struct label label = history_column_label(grid->query, g_array_index(columns, int64_t, i));
        table.columns[i] = arena_copy_text(arena, label.text);
    }
    if (grid->row_count > 1)
        qsort(grid->rows, grid->row_count, sizeof(struct grid_row *), compare_rows);
    for (size_t i = 0; i < grid->row_count; i++) {
        if (grid->rows[i]->cell_count > 0)
            table.rows[table.row_count++] =
                summarize_row(grid->rows[i], &grid->query->subject, columns, arena);
    }
    g_array_unref(columns);
    return table;
}

void grid_fini(struct grid *grid)
{
    for (size_t i = 0; i < grid->row_count; i++) {
        struct grid_row *row = grid->rows[i];
        for (size_t place = 0; place < row->cell_count; place++)
            cell_fini(&row->cells[place].cell);
        cell_fini(&row->all);
        zone_free(row->own_zone);
        free(row->cells);
        free(row);
    }
    free(grid->rows);
    arena_fini(&grid->names);
}
