#include "coordinator/report/history_table.h"

#include <math.h>
#include <string.h>

#include "coordinator/report/history_text.h"
#include "coordinator/report/terminal.h"

enum {
    LEAST_LABEL_COLUMNS = 11,
    CELL_COLUMNS = 22,
};

/* Consecutive rows of the history, all of one target, that are printed side by side. */
struct block {
    const struct history_row *rows;
    size_t count;
    int label_columns;
};

static void print_right_aligned(FILE *out, const char *text)
{
    char shown[CELL_COLUMNS + 16];
    text_clean(shown, sizeof shown, text);
    fprintf(out, " %*s%s", (int)fmax(0, CELL_COLUMNS - 1 - (double)terminal_width(shown)), "",
            shown);
}

static void print_cell(FILE *out, const struct history *history, const struct cell_summary *cell)
{
    struct label value = history_is_of_share(history) ? history_label_percent(cell->value)
                                                      : label_value(cell->value);
    struct buffer text = {0};
    struct buffer counts = {0};
    buffer_format(&counts, "(%s", label_count((double)cell->count).text);
    if (cell->missed > 0)
        buffer_format(&counts, " !%s", label_count((double)cell->missed).text);
    buffer_format(&text, "%s%s %8s)", cell->is_thin ? "~" : "", value.text, counts.data);
    print_right_aligned(out, text.data);
    buffer_fini(&counts);
    buffer_fini(&text);
}

static void print_block_header(FILE *out, const struct history *history, struct block block)
{
    struct buffer target = {0};
    history_describe_target(&target, &block.rows[0].key);
    fputc('\n', out);
    terminal_entry(out, "Target", &target);

    terminal_label(out, history->axis, block.label_columns);
    for (size_t i = 0; i < block.count; i++)
        print_right_aligned(out, block.rows[i].key.region);
    fputc('\n', out);
    if (!history_is_in_local_time(history))
        return;
    terminal_label(out, "", block.label_columns);
    for (size_t i = 0; i < block.count; i++)
        print_right_aligned(out, block.rows[i].key.timezone);
    fputc('\n', out);
}

/* What is counted on a line of its own, under a line of figures. */
enum remark {
    REMARK_DOWN,
    REMARK_NO_DATA,
    REMARK_MISSED,
    REMARK_SKIPPED,
    REMARK_NOTES,
    REMARK_COUNT,
};

static int64_t count_of(const struct cell_summary *cell, enum remark remark)
{
    const int64_t counts[REMARK_COUNT] = {
        [REMARK_DOWN] = cell->runs[VERDICT_DOWN],
        [REMARK_NO_DATA] = cell->runs[VERDICT_NO_DATA],
        [REMARK_MISSED] = cell->runs[VERDICT_MISSED],
        [REMARK_SKIPPED] = cell->skipped_slots,
        [REMARK_NOTES] = (int64_t)cell->note_count,
    };
    return counts[remark];
}

static void print_remark(FILE *out, struct block block, size_t column, enum remark remark)
{
    static const char *const labels[REMARK_COUNT] = {
        [REMARK_DOWN] = "  down",     [REMARK_NO_DATA] = "  no_data",
        [REMARK_MISSED] = "  missed", [REMARK_SKIPPED] = "  skipped",
        [REMARK_NOTES] = "  notes",
    };
    size_t shown = block.count;
    while (shown > 0 && count_of(history_cell_of(&block.rows[shown - 1], column), remark) == 0)
        shown--;
    if (shown == 0)
        return;
    terminal_label(out, labels[remark], block.label_columns);
    for (size_t i = 0; i < shown; i++) {
        int64_t count = count_of(history_cell_of(&block.rows[i], column), remark);
        print_right_aligned(out, count > 0 ? label_count((double)count).text : "");
    }
    fputc('\n', out);
}

/* A line in which nothing happened is left out. */
static void print_line(FILE *out, const struct history *history, struct block block, size_t column)
{
    const struct history_table *table = &history->table;
    bool is_empty = true;
    for (size_t i = 0; i < block.count; i++)
        is_empty &= cell_summary_is_empty(history_cell_of(&block.rows[i], column));
    if (is_empty)
        return;
    terminal_label(out, column < table->column_count ? table->columns[column] : "all",
                   block.label_columns);
    for (size_t i = 0; i < block.count; i++)
        print_cell(out, history, history_cell_of(&block.rows[i], column));
    fputc('\n', out);
    for (enum remark remark = 0; remark < REMARK_COUNT; remark++)
        print_remark(out, block, column, remark);
}

static void print_block(FILE *out, const struct history *history, struct block block)
{
    print_block_header(out, history, block);
    for (size_t column = 0; column <= history->table.column_count; column++)
        print_line(out, history, block, column);
}

static struct block block_starting_at(const struct history_table *table, size_t first)
{
    int longest_label = table->column_count > 0 ? (int)strlen(table->columns[0]) : 0;
    struct block block = {&table->rows[first], 1, MAX(LEAST_LABEL_COLUMNS, longest_label + 1)};
    size_t side_by_side = (size_t)MAX(1, (PAGE_COLUMNS - block.label_columns) / CELL_COLUMNS);
    while (block.count < side_by_side && first + block.count < table->row_count &&
           history_have_same_target(&block.rows[0].key, &block.rows[block.count].key))
        block.count++;
    return block;
}

static void print_heading(FILE *out, const struct history *history)
{
    struct buffer text = {0};
    buffer_format(&text, "%s: %s", history->name, history->title);
    if (history->unit[0])
        buffer_format(&text, " (%s)", history->unit);
    history_describe_columns(&text, history);
    terminal_entry(out, "History", &text);
    history_describe_runs(&text, history);
    terminal_entry(out, "Runs", &text);
}

static void print_footer(FILE *out, const struct history *history)
{
    struct buffer text = {0};
    for (size_t i = 0; i < history->table.row_count; i++) {
        if (history->table.rows[i].last_failure.cause) {
            history_describe_failure(&text, &history->table.rows[i]);
            terminal_entry(out, "Failure", &text);
        }
    }
    for (size_t i = 0; i < history->skip_count; i++) {
        history_describe_skip(&text, &history->skips[i]);
        terminal_entry(out, "Skipped", &text);
    }
    for (size_t i = 0; i < history->note_count; i++) {
        history_describe_note(&text, &history->notes[i]);
        terminal_entry(out, "Note", &text);
    }
    for (size_t i = 0; i < history->warning_count; i++)
        terminal_wrapped(out, "Warning", ENTRY_COLUMN, history->warnings[i]);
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
    print_footer(out, history);
}
