#include "coordinator/report/run_table.h"

#include <string.h>

#include "common/label.h"
#include "coordinator/report/figure_cells.h"
#include "coordinator/report/terminal.h"
#include "coordinator/statistics/confidence_interval.h"

/* The description follows these, and takes the rest of the line. */
enum column {
    COLUMN_RUN,
    COLUMN_STARTED,
    COLUMN_STATE,
    COLUMN_STATUS,
    COLUMN_REQUESTS,
    COLUMN_P50,
    COLUMN_P95,
    COLUMN_COUNT,
};

enum {
    GAP_COLUMNS = 2,
    LEAST_NAME_COLUMNS = 6,
    LEAST_URL_COLUMNS = 12,
};

static const char *const HEADINGS[COLUMN_COUNT] = {
    "run", "started (UTC)", "state", "status", "ok/all", "TTFT p50", "p95 ms",
};

struct row {
    struct label cells[COLUMN_COUNT];
    bool is_thin[COLUMN_COUNT]; /* a percentile of too few samples */
};

struct table {
    FILE *out;
    size_t columns;
    size_t widths[COLUMN_COUNT];
    size_t description_columns;
    bool has_thin_cells;
    bool has_only_documents; /* so no run has a TTFT */
};

static void set_text(struct label *cell, const char *text)
{
    text_clean(cell->text, sizeof cell->text, text);
}

static void set_ttft(struct row *row, const struct listed_ttft *ttft, bool is_marked)
{
    snprintf(row->cells[COLUMN_P50].text, sizeof row->cells->text, "%s%.30s",
             is_marked ? "E2E " : "", label_value(ttft->p50_ms).text);
    row->cells[COLUMN_P95] = label_value(ttft->p95_ms);
    row->is_thin[COLUMN_P50] = ttft->count > 0 && ttft->count < interval_samples_needed(50);
    row->is_thin[COLUMN_P95] = ttft->count > 0 && ttft->count < interval_samples_needed(95);
}

/* Under the heading of TTFT, an end-to-end time says what it is. */
static bool needs_mark(const struct table *table, const struct listed_run *run)
{
    return run->sends_documents && !table->has_only_documents;
}

static struct row row_of_run(const struct table *table, const struct listed_run *run)
{
    struct row row = {.cells = {[COLUMN_P50] = {"-"}, [COLUMN_P95] = {"-"}}};
    struct label *cells = row.cells;
    snprintf(cells[COLUMN_RUN].text, sizeof cells->text, "%lld", (long long)run->id);
    snprintf(cells[COLUMN_STARTED].text, sizeof cells->text, "%.16s",
             label_time(run->started_at).text);
    set_text(&cells[COLUMN_STATE], run->state_name);
    set_text(&cells[COLUMN_STATUS], run->status ? run->status : "-");
    snprintf(cells[COLUMN_REQUESTS].text, sizeof cells->text, "%.19s/%.19s",
             label_count((double)run->ok).text, label_count((double)run->requests).text);
    if (run->ttft_count == 1)
        set_ttft(&row, &run->ttfts[0], needs_mark(table, run));
    if (run->ttft_count > 1)
        cells[COLUMN_P50] = cells[COLUMN_P95] = (struct label){""};
    return row;
}

static struct row row_of_target(const struct table *table, const struct listed_run *run,
                                size_t target)
{
    struct row row = {0};
    set_ttft(&row, &run->ttfts[target], needs_mark(table, run));
    return row;
}

static struct row row_of_headings(const struct table *table)
{
    struct row row = {0};
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        set_text(&row.cells[column], HEADINGS[column]);
    if (table->has_only_documents)
        set_text(&row.cells[COLUMN_P50], "E2E p50");
    return row;
}

static void make_room_for(struct table *table, struct row row)
{
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        table->widths[column] = MAX(table->widths[column], terminal_width(row.cells[column].text));
        table->has_thin_cells |= row.is_thin[column];
    }
}

static void lay_out(struct table *table, const struct run_list *list)
{
    table->has_only_documents = list->count > 0;
    for (size_t i = 0; i < list->count; i++)
        table->has_only_documents &= list->runs[i].sends_documents;
    make_room_for(table, row_of_headings(table));
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_run *run = &list->runs[i];
        make_room_for(table, row_of_run(table, run));
        for (size_t target = 0; target < run->ttft_count; target++)
            make_room_for(table, row_of_target(table, run, target));
    }
    size_t used = 0;
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        used += table->widths[column] + GAP_COLUMNS;
    table->description_columns = table->columns > used ? table->columns - used : 0;
}

static void print_cells(const struct table *table, struct row row)
{
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        const char *text = row.cells[column].text;
        size_t width = table->widths[column];
        if (column == COLUMN_RUN || column >= COLUMN_REQUESTS)
            fprintf(table->out, "%*s%-*s", (int)width, text, GAP_COLUMNS,
                    row.is_thin[column] ? "*" : "");
        else
            terminal_column(table->out, text, width + GAP_COLUMNS);
    }
}

/* Ends it with an ellipsis if it has to be cut. The text is valid UTF-8. */
static void append_cut(struct buffer *line, const char *text, size_t columns)
{
    bool fits = terminal_width(text) <= columns;
    GString *kept = g_string_new(text);
    while (!fits && kept->len > 0 && terminal_width(kept->str) >= columns)
        g_string_truncate(kept, (gsize)(g_utf8_prev_char(kept->str + kept->len) - kept->str));
    buffer_format(line, "%s%s", kept->str, fits ? "" : "…");
    g_string_free(kept, true);
}

static void print_row(const struct table *table, struct row row, const char *description)
{
    struct buffer line = {0};
    append_cut(&line, description, table->description_columns);
    print_cells(table, row);
    terminal_label(table->out, line.data, 0);
    fputc('\n', table->out);
    buffer_fini(&line);
}

static void append_kind(struct buffer *text, const struct listed_run *run)
{
    const struct listed_sweep *sweep = &run->sweep;
    if (run->parent)
        buffer_format(text, " (step at %g)", run->step);
    if (sweep->parameter)
        buffer_format(text, " (%s, %lld step%s)", sweep->finds_capacity ? "search" : "sweep",
                      (long long)sweep->step_count, sweep->step_count == 1 ? "" : "s");
    if (run->shared_count > 0)
        buffer_append_text(text, " (shared)");
}

static void append_labels(struct buffer *text, json_t *labels)
{
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (labels, name, value) {
        const char *words = json_is_string(value) ? json_string_value(value) : "";
        const char *quote = strchr(words, ' ') ? "\"" : "";
        buffer_format(text, "%s%s=%s%s%s", text->length ? " " : "", name, quote, words, quote);
    }
}

static void append_url(struct buffer *description, const struct listed_run *run, size_t columns)
{
    struct buffer urls = {0};
    for (size_t i = 0; i < run->target_count; i++)
        buffer_format(&urls, "%s%s", i ? " " : "", run->target_urls[i]);
    size_t used = terminal_width(description->data) + GAP_COLUMNS;
    if (urls.length > 0 && used + LEAST_URL_COLUMNS <= columns)
        buffer_format(description, "%*s%s", GAP_COLUMNS, "", urls.data);
    buffer_fini(&urls);
}

/* A long name is cut, so that its kind still shows. */
static void append_name(struct buffer *description, const struct listed_run *run, size_t columns)
{
    struct buffer kind = {0};
    append_kind(&kind, run);
    append_cut(description, run->name,
               MAX(columns, kind.length + LEAST_NAME_COLUMNS) - kind.length);
    buffer_append_text(description, buffer_text(&kind));
    buffer_fini(&kind);
}

static void print_targets(const struct table *table, const struct listed_run *run)
{
    for (size_t i = 0; run->ttft_count > 1 && i < run->ttft_count; i++) {
        char *description = g_strdup_printf("%*s%s", GAP_COLUMNS, "", run->ttfts[i].target);
        print_row(table, row_of_target(table, run, i), description);
        g_free(description);
    }
}

static void print_run(const struct table *table, const struct listed_run *run)
{
    struct buffer description = {0};
    struct buffer labels = {0};
    append_name(&description, run, table->description_columns);
    append_labels(&labels, run->labels);
    bool labels_fit =
        terminal_width(description.data) + GAP_COLUMNS + terminal_width(buffer_text(&labels)) <=
        table->description_columns;
    if (labels.length > 0 && labels_fit)
        buffer_format(&description, "%*s%s", GAP_COLUMNS, "", labels.data);
    else if (labels.length == 0 && run->ttft_count <= 1)
        append_url(&description, run, table->description_columns);
    print_row(table, row_of_run(table, run), description.data);
    print_targets(table, run);
    if (labels.length > 0 && !labels_fit)
        terminal_wrapped(table->out, "", table->widths[COLUMN_RUN] + GAP_COLUMNS, labels.data);
    buffer_fini(&labels);
    buffer_fini(&description);
}

void run_table_print(FILE *out, const struct run_list *list, size_t columns)
{
    struct table table = {.out = out, .columns = columns};
    lay_out(&table, list);
    print_row(&table, row_of_headings(&table), "name  labels or URL");
    for (size_t i = 0; i < list->count; i++)
        print_run(&table, &list->runs[i]);
    if (table.has_thin_cells)
        fprintf(out, "* %s\n", figure_thin_legend().text);
}

void run_table_print_removed(FILE *out, const struct run_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_run *run = &list->runs[i];
        struct buffer line = {0};
        buffer_format(&line, "removed run %lld: %s", (long long)run->id, run->name);
        append_kind(&line, run);
        buffer_format(&line, ", of %s, with %s request%s", label_time(run->started_at).text,
                      label_count((double)run->requests).text, run->requests == 1 ? "" : "s");
        terminal_wrapped(out, "", 0, line.data);
        buffer_fini(&line);
    }
}
