/* A history for the terminal: a line for each hour or day, and the regions side by side. */
#include <math.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/analysis/history.h"
#include "coordinator/report/terminal.h"

enum {
    LABEL_COLUMNS = 11,
    CELL_COLUMNS = 22,
    ROWS_ABREAST = (PAGE_COLUMNS - LABEL_COLUMNS) / CELL_COLUMNS
};

/* Neighbouring rows of one target. */
struct block {
    const json_t *rows[ROWS_ABREAST];
    size_t count;
};

static bool have_same_target(const json_t *row, const json_t *other)
{
    return field_is(row, "target", field_text(other, "target")) &&
           field_is(row, "url", field_text(other, "url")) &&
           field_is(row, "model", field_text(other, "model"));
}

static void print_right_aligned(FILE *out, const char *text)
{
    char shown[CELL_COLUMNS + 16];
    text_clean(shown, sizeof shown, text);
    fprintf(out, " %*s%s", (int)fmax(0, CELL_COLUMNS - 1 - (double)terminal_width(shown)), "",
            shown);
}

static void print_cell(FILE *out, const json_t *cell)
{
    struct buffer text = {0};
    struct buffer counts = {0};
    buffer_format(&counts, "(%s", label_count(field_number(cell, "count")).text);
    if (field_integer(cell, "failed") > 0)
        buffer_format(&counts, " !%s", label_count(field_number(cell, "failed")).text);
    buffer_format(&text, "%s%s %8s)", field_flag(cell, "is_thin") ? "~" : "",
                  label_value(field_or_nan(cell, "value")).text, counts.data);
    print_right_aligned(out, text.data);
    buffer_fini(&counts);
    buffer_fini(&text);
}

static void print_names(FILE *out, const struct block *block, const char *label, const char *key)
{
    terminal_label(out, label, LABEL_COLUMNS);
    for (size_t i = 0; i < block->count; i++)
        print_right_aligned(out, field_text(block->rows[i], key));
    fputc('\n', out);
}

static const json_t *cell_of(const json_t *row, size_t column)
{
    const json_t *cell = json_array_get(json_object_get(row, "cells"), column);
    return cell ? cell : json_object_get(row, "all");
}

/* The column past the last is that of all of them together. A line with no request is left out. */
static void print_line(FILE *out, const struct block *block, const json_t *columns, size_t column)
{
    const char *label = json_string_value(json_array_get(columns, column));
    double requests = 0;
    for (size_t i = 0; i < block->count; i++)
        requests += field_number(cell_of(block->rows[i], column), "count") +
                    field_number(cell_of(block->rows[i], column), "failed");
    if (requests == 0)
        return;
    terminal_label(out, label ? label : "all", LABEL_COLUMNS);
    for (size_t i = 0; i < block->count; i++)
        print_cell(out, cell_of(block->rows[i], column));
    fputc('\n', out);
}

static void print_block(FILE *out, const json_t *history, const struct block *block)
{
    const json_t *columns = json_object_get(history, "columns");
    const json_t *first = block->rows[0];
    struct buffer target = {0};
    if (!field_is(first, "target", "default"))
        buffer_format(&target, "%s: ", field_text(first, "target"));
    buffer_format(&target, "%s, %s", field_text(first, "url"), field_text(first, "model"));
    fputc('\n', out);
    terminal_entry(out, "Target", &target);
    print_names(out, block, field_text(history, "by"), "region");
    if (field_is(history, "timezone", "local"))
        print_names(out, block, "", "timezone");
    for (size_t column = 0; column <= json_array_size(columns); column++)
        print_line(out, block, columns, column);
}

static void print_heading(FILE *out, const json_t *history)
{
    struct buffer text = {0};
    buffer_format(&text, "%s: %s", field_text(history, "name"), field_text(history, "title"));
    if (!field_is(history, "unit", ""))
        buffer_format(&text, " (%s)", field_text(history, "unit"));
    buffer_format(&text, " by %s", field_text(history, "by"));
    if (field_is_set(history, "hour"))
        buffer_format(&text, ", from %02.0f:00 to %02.0f:59", field_number(history, "hour"),
                      field_number(history, "hour"));
    buffer_format(&text, ", in %s",
                  field_is(history, "timezone", "local") ? "each region's own time"
                                                         : field_text(history, "timezone"));
    terminal_entry(out, "History", &text);
    buffer_format(&text, "%s, from %s to %s", label_count(field_number(history, "runs")).text,
                  label_time(field_number(history, "first_at")).text,
                  label_time(field_number(history, "last_at")).text);
    terminal_entry(out, "Runs", &text);
}

void history_print(FILE *out, const json_t *history)
{
    const json_t *rows = json_object_get(history, "rows");
    struct block block = {0};
    size_t i = 0;
    const json_t *item = NULL;
    print_heading(out, history);
    json_array_foreach (rows, i, item) {
        block.rows[block.count++] = item;
        if (block.count == ROWS_ABREAST || !json_array_get(rows, i + 1) ||
            !have_same_target(item, json_array_get(rows, i + 1))) {
            print_block(out, history, &block);
            block.count = 0;
        }
    }
    fputs("\n(N) requests behind the figure; !N failed or unsent; ~ too few for this percentile\n",
          out);
    json_array_foreach (json_object_get(history, "warnings"), i, item)
        terminal_wrapped(out, "Note", ENTRY_COLUMN,
                         json_is_string(item) ? json_string_value(item) : "");
}
