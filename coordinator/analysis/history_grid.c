#include "coordinator/analysis/history_grid.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

/* Earlier moments are left out, so that no local time or week is negative. */
static const int64_t EARLIEST_US = SECOND_US * 7 * DAY_S;

static void free_cell(void *cell)
{
    cell_fini(cell);
    free(cell);
}

static void free_row(void *argument)
{
    struct grid_row *row = argument;
    g_hash_table_unref(row->cells);
    zone_free(row->own_zone);
    free(row);
}

void grid_init(struct grid *grid, const struct history_query *query)
{
    *grid = (struct grid){
        .query = query,
        .rows = g_ptr_array_new_with_free_func(free_row),
        .texts = g_string_chunk_new(1024),
    };
}

void grid_fini(struct grid *grid)
{
    g_ptr_array_unref(grid->rows);
    g_string_chunk_free(grid->texts);
}

static bool has_same_server(const struct grid_row *row, const struct rollup_series *series)
{
    return text_equals(row->key.target, series->target) && text_equals(row->key.url, series->url);
}

static const char *last_model_of(const struct grid *grid, const struct rollup_series *series)
{
    const struct grid_row *last = NULL;
    for (guint i = 0; i < grid->rows->len; i++) {
        const struct grid_row *row = grid->rows->pdata[i];
        if (has_same_server(row, series) && (!last || row->last_use > last->last_use))
            last = row;
    }
    return last ? last->key.model : "";
}

static void name_unknown_models(struct grid *grid, const struct rollup_series *series)
{
    for (guint i = 0; i < grid->rows->len; i++) {
        struct grid_row *row = grid->rows->pdata[i];
        if (!row->key.model[0] && has_same_server(row, series))
            row->key.model = g_string_chunk_insert_const(grid->texts, series->model);
    }
}

static struct grid_row *find_row(const struct grid *grid, const struct rollup_series *series,
                                 const char *model)
{
    for (guint i = grid->rows->len; i-- > 0;) {
        struct grid_row *row = grid->rows->pdata[i];
        if (text_equals(row->key.region, series->region) && has_same_server(row, series) &&
            text_equals(row->key.model, model))
            return row;
    }
    return NULL;
}

static struct grid_row *add_row(struct grid *grid, const struct rollup_series *series,
                                const char *model)
{
    struct grid_row *row = memory_new(1, sizeof *row);
    row->key = (struct row_key){
        .target = g_string_chunk_insert_const(grid->texts, series->target),
        .url = g_string_chunk_insert_const(grid->texts, series->url),
        .model = g_string_chunk_insert_const(grid->texts, model),
        .region = g_string_chunk_insert_const(grid->texts, series->region),
        .timezone = grid->query->zone ? zone_name(grid->query->zone) : "UTC",
    };
    row->cells = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_cell);
    row->last_quarter = -1;
    g_ptr_array_add(grid->rows, row);
    return row;
}

struct grid_row *grid_row_of(struct grid *grid, const struct rollup_series *series)
{
    const char *model = series->model[0] ? series->model : last_model_of(grid, series);
    struct grid_row *row = find_row(grid, series, model);
    if (!row) {
        name_unknown_models(grid, series);
        row = find_row(grid, series, model);
    }
    if (!row)
        row = add_row(grid, series, model);
    row->last_use = ++grid->use_count;
    return row;
}

void grid_set_own_zone(struct grid_row *row, const char *name)
{
    struct error unused;
    row->own_zone = zone_new(name, &unused);
    if (row->own_zone)
        row->key.timezone = zone_name(row->own_zone);
}

/* NULL stands for UTC. */
static const struct zone *zone_of(const struct grid *grid, const struct grid_row *row)
{
    return row && row->own_zone ? row->own_zone : grid->query->zone;
}

struct window grid_column_span(const struct grid *grid, const struct grid_row *row, int64_t column)
{
    const struct zone *zone = zone_of(grid, row);
    struct window times = history_column_times(grid->query, column);
    if (!zone)
        return times;
    return (struct window){zone_first_moment_s(zone, times.from_us / SECOND_US) * SECOND_US,
                           zone_first_moment_s(zone, times.to_us / SECOND_US) * SECOND_US};
}

int64_t grid_local_s(const struct grid *grid, const struct grid_row *row, int64_t unix_us)
{
    const struct zone *zone = zone_of(grid, row);
    int64_t unix_s = unix_us / SECOND_US;
    return unix_s + (zone ? zone_offset_s(zone, unix_s) : 0);
}

static bool is_in_span(const struct grid *grid, int64_t unix_us)
{
    return unix_us >= EARLIEST_US && window_contains(grid->query->span, unix_us);
}

bool grid_wants(const struct grid *grid, const struct grid_row *row, int64_t unix_us)
{
    return is_in_span(grid, unix_us) &&
           history_wants_hour(grid->query, grid_local_s(grid, row, unix_us));
}

struct cell *grid_cell_in(struct grid_row *row, int64_t column)
{
    struct cell *cell = g_hash_table_lookup(row->cells, &column);
    if (!cell) {
        cell = memory_new(1, sizeof *cell);
        g_hash_table_insert(row->cells, g_memdup2(&column, sizeof column), cell);
    }
    return cell;
}

struct cell *grid_cell_at(struct grid *grid, struct grid_row *row, int64_t unix_us)
{
    if (!is_in_span(grid, unix_us))
        return NULL;
    if (unix_us / QUARTER_HOUR_US != row->last_quarter) {
        int64_t local_s = grid_local_s(grid, row, unix_us);
        row->last_quarter = unix_us / QUARTER_HOUR_US;
        row->last_cell = history_wants_hour(grid->query, local_s)
                             ? grid_cell_in(row, history_column_of(grid->query, local_s))
                             : NULL;
    }
    return row->last_cell;
}

static void append_column(void *column, void *cell, void *columns)
{
    (void)cell;
    g_array_append_vals(columns, column, 1);
}

static int compare_columns(const void *left, const void *right)
{
    int64_t first = *(const int64_t *)left;
    int64_t second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

static void append_dates(GArray *columns, const struct grid *grid)
{
    GArray *used = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < grid->rows->len; i++) {
        const struct grid_row *row = grid->rows->pdata[i];
        g_hash_table_foreach(row->cells, append_column, used);
    }
    g_array_sort(used, compare_columns);
    for (guint i = 0; i < used->len; i++) {
        int64_t column = g_array_index(used, int64_t, i);
        int64_t week_before = column - 7;
        if (i > 0 && grid->query->axis == BY_WEEK &&
            g_array_index(used, int64_t, i - 1) < week_before)
            g_array_append_val(columns, week_before);
        if (i == 0 || g_array_index(used, int64_t, i - 1) < column)
            g_array_append_val(columns, column);
    }
    g_array_unref(used);
}

GArray *grid_columns(const struct grid *grid)
{
    const struct history_query *query = grid->query;
    GArray *columns = g_array_new(false, false, sizeof(int64_t));
    if (query->axis == BY_HOUR) {
        for (int64_t hour = 0; hour < 24; hour++) {
            if (history_wants_hour(query, hour * HOUR_S))
                g_array_append_val(columns, hour);
        }
    } else if (query->axis == BY_WEEKDAY) {
        for (int64_t weekday = 0; weekday < 7; weekday++)
            g_array_append_val(columns, weekday);
    } else {
        append_dates(columns, grid);
    }
    return columns;
}
