#include "coordinator/analysis/history_rows.h"

#include <math.h>
#include <string.h>

#include "coordinator/store/notes.h"

static int compare_rows(const void *left, const void *right)
{
    const struct row_key *first = &(*(const struct grid_row *const *)left)->key;
    const struct row_key *second = &(*(const struct grid_row *const *)right)->key;
    int order = strcmp(first->target, second->target);
    if (order == 0)
        order = strcmp(first->url, second->url);
    if (order == 0)
        order = strcmp(first->model, second->model);
    return order == 0 ? strcmp(first->region, second->region) : order;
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

static void set_times(struct cell_summary *cell, struct window span)
{
    cell->from_at = span.from_us > 0 ? (double)span.from_us / 1e6 : NAN;
    cell->to_at = span.to_us < HISTORY_NO_END_US ? (double)span.to_us / 1e6 : NAN;
}

static void set_column_times(struct cell_summary *cell, const struct grid *grid,
                             const struct grid_row *row, int64_t column)
{
    const struct history_query *query = grid->query;
    if (!history_has_dates(query)) {
        set_times(cell, query->span);
        return;
    }
    struct window whole = grid_column_span(grid, row, column);
    set_times(cell, window_overlap(whole, query->span));
    cell->is_partial = query->span.from_us > whole.from_us ||
                       least(query->span.to_us, query->now_us) < whole.to_us;
}

static void mark_note(struct cell_summary *cell, const struct note *note, struct arena *arena)
{
    cell->note_ids = arena_grow(arena, cell->note_ids, cell->note_count, sizeof note->id);
    cell->note_ids[cell->note_count++] = note->id;
}

struct row_maker {
    struct grid *grid;
    const GArray *columns;
    const GPtrArray *notes;
    struct arena *arena;
};

static void mark_notes(struct history_row *summary, const struct grid_row *row,
                       const struct row_maker *maker)
{
    for (guint i = 0; i < maker->notes->len; i++) {
        const struct note *note = maker->notes->pdata[i];
        int64_t local_s = grid_local_s(maker->grid, row, note->at_us);
        int64_t column = history_column_of(maker->grid->query, local_s);
        for (guint place = 0; place < maker->columns->len; place++) {
            if (g_array_index(maker->columns, int64_t, place) == column)
                mark_note(&summary->cells[place], note, maker->arena);
        }
    }
}

static struct history_row summarize_row(struct grid_row *row, const struct row_maker *maker)
{
    const struct slo_rule *subject = &maker->grid->query->subject;
    struct history_row summary = {
        .key = copy_key(row->key, maker->arena),
        .cells = arena_allocate(maker->arena, maker->columns->len, sizeof *summary.cells),
        .cell_count = maker->columns->len,
        .last_failure = row->last_failure,
    };
    summary.last_failure.cause = arena_copy_text(maker->arena, row->last_failure.cause);
    struct cell all = {0};
    for (size_t i = 0; i < summary.cell_count; i++) {
        int64_t column = g_array_index(maker->columns, int64_t, i);
        struct cell *cell = grid_cell_in(row, column);
        cell_merge(&all, cell);
        summary.cells[i] = cell_summarize(cell, subject);
        set_column_times(&summary.cells[i], maker->grid, row, column);
    }
    summary.all = cell_summarize(&all, subject);
    set_times(&summary.all, maker->grid->query->span);
    cell_fini(&all);
    mark_notes(&summary, row, maker);
    return summary;
}

struct history_table history_rows_make(struct grid *grid, const GPtrArray *notes,
                                       struct arena *arena)
{
    GArray *columns = grid_columns(grid);
    struct row_maker maker = {grid, columns, notes, arena};
    struct history_table table = {
        .columns = arena_allocate(arena, columns->len, sizeof *table.columns),
        .column_count = columns->len,
        .rows = arena_allocate(arena, grid->rows->len, sizeof *table.rows),
    };
    for (size_t i = 0; i < columns->len; i++) {
        struct label label = history_column_label(grid->query, g_array_index(columns, int64_t, i));
        table.columns[i] = arena_copy_text(arena, label.text);
    }
    g_ptr_array_sort(grid->rows, compare_rows);
    for (guint i = 0; i < grid->rows->len; i++) {
        struct grid_row *row = grid->rows->pdata[i];
        if (g_hash_table_size(row->cells) > 0)
            table.rows[table.row_count++] = summarize_row(row, &maker);
    }
    g_array_unref(columns);
    return table;
}
