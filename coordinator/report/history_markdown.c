#include "coordinator/report/history_markdown.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/report/escaped_text.h"
#include "coordinator/report/history_text.h"

static struct label label_median(const struct cell_summary *cell)
{
    return label_value(cell->median);
}

static struct label label_statistic(const struct cell_summary *cell)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s%.30s", cell->is_thin ? "~" : "",
             label_value(cell->value).text);
    return label;
}

static struct label label_requests(const struct cell_summary *cell)
{
    return label_count((double)cell->wanted);
}

static struct label label_errors(const struct cell_summary *cell)
{
    return history_label_percent(cell->missed_percent);
}

static struct label label_slo(const struct cell_summary *cell)
{
    return history_label_percent(cell->slo_percent);
}

static struct label label_cost(const struct cell_summary *cell)
{
    if (cell->has_several_currencies)
        return (struct label){"several currencies"};
    if (isnan(cell->cost) && !(cell->least_cost > 0))
        return label_value(NAN);
    struct label label;
    g_strlcpy(label.text, isnan(cell->cost) ? "at least " : "", sizeof label.text);
    g_strlcat(label.text, label_money(cell->least_cost, cell->currency).text, sizeof label.text);
    return label;
}

static struct label label_runs(const struct cell_summary *cell)
{
    return label_count((double)cell_summary_runs(cell));
}

static struct label label_down(const struct cell_summary *cell)
{
    return label_count((double)cell->runs[VERDICT_DOWN]);
}

static struct label label_no_data(const struct cell_summary *cell)
{
    return label_count((double)cell->runs[VERDICT_NO_DATA]);
}

static struct label label_skipped(const struct cell_summary *cell)
{
    return label_count((double)cell->skipped_slots);
}

typedef struct label cell_labeller(const struct cell_summary *cell);

/* The columns after those of the history's own metric. */
static const struct {
    const char *title;
    cell_labeller *label;
} FIGURES[] = {
    {"Errors (%)", label_errors}, {"SLO met (%)", label_slo}, {"Cost", label_cost},
    {"Requests", label_requests}, {"Runs", label_runs},       {"Down", label_down},
    {"No data", label_no_data},   {"Skipped", label_skipped},
};

/* Empties the text, ready for the next. */
static void print_text(FILE *out, const char *before, struct buffer *text, const char *after)
{
    fputs(before, out);
    print_markdown_text(out, buffer_text(text));
    fputs(after, out);
    buffer_fini(text);
}

static bool shows_median(const struct history *history)
{
    return !history_is_of_share(history) && !text_equals(history->statistic, "p50");
}

static void print_metric_title(FILE *out, const struct history *history, const char *statistic)
{
    struct buffer text = {0};
    if (history_is_of_share(history))
        buffer_append_text(&text, history->title);
    else
        buffer_format(&text, "%s %s", metric_named(history->metric)->title, statistic);
    if (history->unit[0])
        buffer_format(&text, " (%s)", history->unit);
    print_text(out, " ", &text, " |");
}

static void print_table_header(FILE *out, const struct history *history)
{
    bool has_period = !history_is_by_week(history);
    bool has_metric = !history_is_of_errors(history);
    fputs(has_period ? "\n| When | Target | Region |" : "\n| Target | Region |", out);
    if (shows_median(history))
        print_metric_title(out, history, "p50");
    if (has_metric)
        print_metric_title(out, history, history->statistic);
    for (size_t i = 0; i < ARRAY_LENGTH(FIGURES); i++)
        fprintf(out, " %s |", FIGURES[i].title);
    fputs(has_period ? "\n|---|---|---|" : "\n|---|---|", out);
    for (size_t i = 0; i < ARRAY_LENGTH(FIGURES) + shows_median(history) + has_metric; i++)
        fputs("--:|", out);
    fputc('\n', out);
}

/* `before` may be NULL. */
static void print_figure(FILE *out, cell_labeller *label, const struct cell_summary *cell,
                         const struct cell_summary *before)
{
    struct buffer text = {0};
    buffer_append_text(&text, label(cell).text);
    if (before)
        buffer_format(&text, " (%s)", label(before).text);
    print_text(out, " ", &text, " |");
}

static void print_place(FILE *out, const struct history *history, const struct row_key *key)
{
    struct buffer text = {0};
    history_describe_target(&text, key);
    print_text(out, "| ", &text, " |");
    buffer_append_text(&text, key->region);
    if (history_is_in_local_time(history))
        buffer_format(&text, " (%s)", key->timezone);
    print_text(out, " ", &text, " |");
}

/* A row that has fallen silent stays for one more week. */
static void print_row(FILE *out, const struct history *history, const struct history_row *row,
                      size_t column)
{
    const struct cell_summary *cell = history_cell_of(row, column);
    const struct cell_summary *before = history_week_before(history, row, column);
    if (cell_summary_is_empty(cell) && !before)
        return;
    if (!history_is_by_week(history)) {
        fputs("| ", out);
        print_markdown_text(out, history->table.columns[column]);
        fputc(' ', out);
    }
    print_place(out, history, &row->key);
    if (shows_median(history))
        print_figure(out, label_median, cell, before);
    if (!history_is_of_errors(history))
        print_figure(out, label_statistic, cell, before);
    for (size_t i = 0; i < ARRAY_LENGTH(FIGURES); i++)
        print_figure(out, FIGURES[i].label, cell, before);
    fputc('\n', out);
}

static void print_rows(FILE *out, const struct history *history, size_t column)
{
    for (size_t i = 0; i < history->table.row_count; i++)
        print_row(out, history, &history->table.rows[i], column);
}

static bool any_cell(const struct history_table *table, size_t column,
                     bool (*test)(const struct cell_summary *cell))
{
    for (size_t i = 0; i < table->row_count; i++) {
        if (test(history_cell_of(&table->rows[i], column)))
            return true;
    }
    return false;
}

static bool is_used(const struct cell_summary *cell)
{
    return !cell_summary_is_empty(cell);
}

static bool is_partial(const struct cell_summary *cell)
{
    return is_used(cell) && cell->is_partial;
}

static void print_week(FILE *out, const struct history *history, size_t column)
{
    const struct history_table *table = &history->table;
    if (!any_cell(table, column, is_used))
        return;
    fputs("\n## Week of ", out);
    print_markdown_text(out, table->columns[column]);
    fputs(any_cell(table, column, is_partial) ? " (partial)\n" : "\n", out);
    if (column > 0 && any_cell(table, column - 1, is_used))
        fprintf(out, "\nThe week before is in brackets%s.\n",
                any_cell(table, column - 1, is_partial) ? ", and is partial" : "");
    print_table_header(out, history);
    print_rows(out, history, column);
}

static void print_tables(FILE *out, const struct history *history)
{
    size_t count = history->table.column_count;
    if (history_is_by_week(history)) {
        for (size_t column = count; column-- > 0;)
            print_week(out, history, column);
    } else if (history->table.row_count > 0) {
        print_table_header(out, history);
        for (size_t column = 0; column < count; column++)
            print_rows(out, history, column);
    }
}

static void print_failures(FILE *out, const struct history_table *table)
{
    const char *opening = "\n## Failures\n\n- ";
    for (size_t i = 0; i < table->row_count; i++) {
        if (!table->rows[i].last_failure.cause)
            continue;
        struct buffer text = {0};
        history_describe_failure(&text, &table->rows[i]);
        print_text(out, opening, &text, "\n");
        opening = "- ";
    }
}

void history_print_markdown(FILE *out, const struct history *history)
{
    struct buffer text = {0};
    buffer_append_text(&text, history->name);
    history_describe_columns(&text, history);
    print_text(out, "# ", &text, "\n");
    history_describe_runs(&text, history);
    print_text(out, "\nRuns: ", &text, ".\n");
    for (size_t i = 0; i < history->warning_count; i++) {
        buffer_append_text(&text, history->warnings[i]);
        print_text(out, "\n**Warning:** ", &text, "\n");
    }
    print_tables(out, history);
    print_failures(out, &history->table);
    for (size_t i = 0; i < history->skip_count; i++) {
        history_describe_skip(&text, &history->skips[i]);
        print_text(out, i == 0 ? "\n## Skipped\n\n- " : "- ", &text, "\n");
    }
    for (size_t i = 0; i < history->note_count; i++) {
        history_describe_note(&text, &history->notes[i]);
        print_text(out, i == 0 ? "\n## Notes\n\n- " : "- ", &text, "\n");
    }
}
