#include "coordinator/report/history_table.h"

#include <math.h>

#include "common/plan/plan.h"
#include "coordinator/report/terminal.h"

enum {
    LABEL_COLUMNS = 11,
    CELL_COLUMNS = 22,
    ROWS_SIDE_BY_SIDE = (PAGE_COLUMNS - LABEL_COLUMNS) / CELL_COLUMNS
};

/* Consecutive rows of the history, all of one target, that are printed side by side. */
struct block {
    const struct history_row *rows;
    size_t count;
};

static bool have_same_target(const struct row_key *key, const struct row_key *other)
{
    return text_equals(key->target, other->target) && text_equals(key->url, other->url) &&
           text_equals(key->model, other->model);
}

static bool is_in_local_time(const struct history *history)
{
    return text_equals(history->timezone, HISTORY_LOCAL_TIME);
}

static void print_right_aligned(FILE *out, const char *text)
{
    char shown[CELL_COLUMNS + 16];
    text_clean(shown, sizeof shown, text);
    fprintf(out, " %*s%s", (int)fmax(0, CELL_COLUMNS - 1 - (double)terminal_width(shown)), "",
            shown);
}

static void print_cell(FILE *out, const struct cell_summary *cell)
{
    struct buffer text = {0};
    struct buffer counts = {0};
    buffer_format(&counts, "(%s", label_count((double)cell->count).text);
    if (cell->missed > 0)
        buffer_format(&counts, " !%s", label_count((double)cell->missed).text);
    buffer_format(&text, "%s%s %8s)", cell->is_thin ? "~" : "", label_value(cell->value).text,
                  counts.data);
    print_right_aligned(out, text.data);
    buffer_fini(&counts);
    buffer_fini(&text);
}

static void print_block_header(FILE *out, const struct history *history, struct block block)
{
    const struct row_key *key = &block.rows[0].key;
    struct buffer target = {0};
    if (!text_equals(key->target, DEFAULT_TARGET_NAME))
        buffer_format(&target, "%s: ", key->target);
    buffer_format(&target, "%s, %s", key->url, key->model);
    fputc('\n', out);
    terminal_entry(out, "Target", &target);

    terminal_label(out, history->axis, LABEL_COLUMNS);
    for (size_t i = 0; i < block.count; i++)
        print_right_aligned(out, block.rows[i].key.region);
    fputc('\n', out);
    if (!is_in_local_time(history))
        return;
    terminal_label(out, "", LABEL_COLUMNS);
    for (size_t i = 0; i < block.count; i++)
        print_right_aligned(out, block.rows[i].key.timezone);
    fputc('\n', out);
}

/* The column past the last stands for all of them together. */
static const struct cell_summary *cell_of(const struct history_row *row, size_t column)
{
    return column < row->cell_count ? &row->cells[column] : &row->all;
}

/* A line with no request is left out. */
static void print_line(FILE *out, struct block block, const char *label, size_t column)
{
    bool has_requests = false;
    for (size_t i = 0; i < block.count; i++) {
        const struct cell_summary *cell = cell_of(&block.rows[i], column);
        has_requests |= cell->count > 0 || cell->missed > 0;
    }
    if (!has_requests)
        return;
    terminal_label(out, label, LABEL_COLUMNS);
    for (size_t i = 0; i < block.count; i++)
        print_cell(out, cell_of(&block.rows[i], column));
    fputc('\n', out);
}

static void print_block(FILE *out, const struct history *history, struct block block)
{
    const struct history_table *table = &history->table;
    print_block_header(out, history, block);
    for (size_t column = 0; column < table->column_count; column++)
        print_line(out, block, table->columns[column], column);
    print_line(out, block, "all", table->column_count);
}

static struct block block_starting_at(const struct history_table *table, size_t first)
{
    struct block block = {&table->rows[first], 1};
    while (block.count < ROWS_SIDE_BY_SIDE && first + block.count < table->row_count &&
           have_same_target(&block.rows[0].key, &block.rows[block.count].key))
        block.count++;
    return block;
}

static void print_heading(FILE *out, const struct history *history)
{
    struct buffer text = {0};
    buffer_format(&text, "%s: %s", history->name, history->title);
    if (history->unit[0])
        buffer_format(&text, " (%s)", history->unit);
    buffer_format(&text, " by %s", history->axis);
    if (history->has_hour)
        buffer_format(&text, ", from %02lld:00 to %02lld:59", (long long)history->hour,
                      (long long)history->hour);
    buffer_format(&text, ", in %s",
                  is_in_local_time(history) ? "each region's own time" : history->timezone);
    terminal_entry(out, "History", &text);
    buffer_format(&text, "%s, from %s to %s", label_count((double)history->run_count).text,
                  label_time(history->first_at).text, label_time(history->last_at).text);
    terminal_entry(out, "Runs", &text);
}

void history_print(FILE *out, const struct history *history)
{
    print_heading(out, history);
    for (size_t first = 0; first < history->table.row_count;) {
        struct block block = block_starting_at(&history->table, first);
        print_block(out, history, block);
        first += block.count;
    }
    fputs("\n(N) requests behind the figure; !N failed or unsent; ~ too few for this percentile\n",
          out);
    for (size_t i = 0; i < history->warning_count; i++)
        terminal_wrapped(out, "Note", ENTRY_COLUMN, history->warnings[i]);
}
