#include "coordinator/report/comparison_table.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/report/terminal.h"

enum {
    LABEL_COLUMNS = 34,
    VALUE_COLUMNS = 11,
    STEP_COLUMNS = 16,
    REASON_COLUMN = 4
};

/* The columns of a sweep's table. */
static const struct {
    enum figure_id figure;
    const char *title;
    const char *title_for_documents;
} STEP_FIGURES[] = {
    {FIGURE_OUTPUT_RATE, "out tok/s", "inputs/s"},
    {FIGURE_TTFT_P95, "TTFT p95", "E2E p95"},
    {FIGURE_TPOT_P50, "TPOT p50", "E2E p50"},
    {FIGURE_ERRORS, "failed %", "failed %"},
    {FIGURE_COST_PER_MILLION_OUTPUT, "cost/1M", "cost/1M"},
};

/* The position came from a `serve`, so it is checked. */
static const struct run_identity *run_at(const struct comparison *comparison, int64_t run)
{
    bool is_listed = run >= 0 && (size_t)run < comparison->run_count;
    return &comparison->runs[is_listed ? run : 0];
}

static void print_answer(FILE *out, const struct comparison_answer *answer, bool names_target)
{
    struct buffer text = {0};
    if (names_target)
        buffer_format(&text, "%s: ", answer->target);
    buffer_append_text(&text, answer->text);
    terminal_entry(out, "Answer", &text);
    for (size_t i = 0; i < answer->statement_count; i++)
        terminal_wrapped(out, answer->statements[i].label, ENTRY_COLUMN,
                         answer->statements[i].text);
    fputc('\n', out);
}

static void print_identity(FILE *out, const char *label, const struct run_identity *run)
{
    struct buffer text = {0};
    if (run->title[0])
        buffer_format(&text, "%s: ", run->title);
    if (run->has_id)
        buffer_format(&text, "%s %lld, ", run->parameter ? "sweep" : "run", (long long)run->id);
    buffer_format(&text, "%s, started %s", run->name, label_time(run->started_at).text);
    for (size_t i = 0; i < json_array_size(run->slo); i++) {
        const char *rule = json_string_value(json_array_get(run->slo, i));
        buffer_format(&text, "%s%s", i == 0 ? "; SLO " : ", ", rule ? rule : "");
    }
    terminal_entry(out, label, &text);
}

static struct label label_change(double change)
{
    struct label label = {"-"};
    if (!isnan(change))
        snprintf(label.text, sizeof label.text, "%+.*f%%", fabs(change) < 10 ? 1 : 0, 100 * change);
    return label;
}

static bool are_of_one_table(const struct difference *one, const struct difference *other)
{
    bool same_step = one->step == other->step || (isnan(one->step) && isnan(other->step));
    return one->run == other->run && same_step && text_equals(one->region, other->region) &&
           text_equals(one->target, other->target);
}

static void append_target(struct buffer *text, const struct comparison *comparison,
                          const char *target)
{
    if (comparison->answer_count != 1 && !text_equals(target, DEFAULT_TARGET_NAME))
        buffer_format(text, " / %s", target);
}

static bool fits_column(const char *title)
{
    return title[0] && terminal_width(title) < VALUE_COLUMNS;
}

static void print_column_titles(FILE *out, const struct run_identity *before,
                                const struct run_identity *after)
{
    bool both_fit = fits_column(before->title) && fits_column(after->title);
    const char *titles[] = {both_fit ? before->title : "baseline",
                            both_fit ? after->title : "other"};
    for (size_t i = 0; i < ARRAY_LENGTH(titles); i++) {
        fprintf(out, "%*s", (int)(VALUE_COLUMNS - terminal_width(titles[i])), "");
        terminal_label(out, titles[i], 0);
    }
}

/* It empties the title. */
static void print_header(FILE *out, const struct comparison *comparison, struct buffer *title,
                         const struct difference *difference)
{
    append_target(title, comparison, difference->target);
    if (!isnan(difference->step) && comparison_is_of_sweeps(comparison))
        buffer_format(title, " at %s %.10g", comparison->runs[0].parameter, difference->step);
    if (comparison->run_count > 2)
        buffer_format(title, ", for %s", run_at(comparison, difference->run)->title);
    fputc('\n', out);
    terminal_label(out, title->data, LABEL_COLUMNS);
    print_column_titles(out, &comparison->runs[0], run_at(comparison, difference->run));
    fprintf(out, "%10s%22s\n", "change", "95% interval");
    buffer_fini(title);
}

/* `figure` says how to show the values, and may be NULL. It empties the label. */
static void print_row(FILE *out, struct buffer *label, const struct figure *figure,
                      const struct difference *difference, const char *conclusion)
{
    struct bounds bounds = difference->change_bounds;
    struct buffer interval = {0};
    if (isnan(bounds.low))
        buffer_append_text(&interval, "-");
    else
        buffer_format(&interval, "%s to %s", label_change(bounds.low).text,
                      label_change(bounds.high).text);
    terminal_label(out, label->data, LABEL_COLUMNS);
    fprintf(out, " %10s %10s %9s %21s  ", figure_label(figure, difference->before).text,
            figure_label(figure, difference->after).text, label_change(difference->change).text,
            interval.data);
    terminal_label(out, conclusion, 0);
    fputc('\n', out);
    buffer_fini(&interval);
    buffer_fini(label);
}

static const char *subject_of_figures(const struct comparison *comparison)
{
    if (!comparison_is_of_sweeps(comparison))
        return "All requests";
    bool is_of_prompts = text_equals(comparison->runs[0].parameter, PROMPT_SWEEP_PARAMETER);
    return is_of_prompts ? "Longest shared prompt" : "Best steps";
}

/* The rows for the steps that the sweeps share are shown beside those steps instead. */
static void print_figures(FILE *out, const struct comparison *comparison)
{
    const struct difference *previous = NULL;
    for (size_t i = 0; i < comparison->figure_count; i++) {
        const struct figure_change *change = &comparison->figures[i];
        struct buffer text = {0};
        if (!isnan(change->difference.step))
            continue;
        if (!previous || !are_of_one_table(previous, &change->difference)) {
            buffer_append_text(&text, subject_of_figures(comparison));
            print_header(out, comparison, &text, &change->difference);
        }
        previous = &change->difference;
        buffer_format(&text, "  %s", change->title);
        print_row(out, &text, figure_with_key(change->figure), &change->difference, change->kind);
    }
}

/* The change in throughput from the baseline's step of the same value, or NULL. */
static const struct figure_change *change_at(const struct comparison *comparison,
                                             const struct compared_series *series, double step)
{
    enum figure_id throughput = figure_for_kind(FIGURE_OUTPUT_RATE, comparison->sends_documents);
    for (size_t i = 0; i < comparison->figure_count; i++) {
        const struct figure_change *change = &comparison->figures[i];
        if (change->difference.run == series->run && change->difference.step == step &&
            text_equals(change->difference.target, series->target) &&
            text_equals(change->figure, FIGURES[throughput].key))
            return change;
    }
    return NULL;
}

static void print_step(FILE *out, const struct comparison *comparison,
                       const struct compared_series *series, const struct compared_step *step)
{
    struct buffer text = {0};
    buffer_format(&text, "  %.10g", step->value);
    terminal_column(out, text.data, STEP_COLUMNS);
    fprintf(out, "%5lld", (long long)step->id);
    for (size_t i = 0; i < ARRAY_LENGTH(STEP_FIGURES); i++) {
        enum figure_id figure =
            figure_for_kind(STEP_FIGURES[i].figure, comparison->sends_documents);
        fprintf(out, " %9s", figure_label(&FIGURES[figure], step->figures[figure]).text);
    }
    buffer_clear(&text);
    buffer_format(&text, "  %s%s", step->outcome, step->value == series->best ? ", best" : "");
    const struct figure_change *change = change_at(comparison, series, step->value);
    if (change)
        buffer_format(&text, "%*s%8s %s", (int)(text.length < 12 ? 12 - text.length : 0), "",
                      label_change(change->difference.change).text, change->kind);
    terminal_label(out, text.data, 0);
    fputc('\n', out);
    buffer_fini(&text);
}

static void print_series(FILE *out, const struct comparison *comparison,
                         const struct compared_series *series)
{
    const struct run_identity *run = run_at(comparison, series->run);
    const char *parameter = run->parameter;
    struct buffer title = {0};
    buffer_format(&title, "Steps of %s", run->title);
    append_target(&title, comparison, series->target);
    buffer_format(&title, " (times in ms; cost%s%s per million %s tokens)",
                  series->currency ? " in " : "", series->currency ? series->currency : "",
                  comparison->sends_documents ? "input" : "output");
    fputc('\n', out);
    terminal_label(out, title.data, 0);
    buffer_clear(&title);
    buffer_format(&title, "  %s", parameter ? parameter : "step");
    fputc('\n', out);
    terminal_column(out, title.data, STEP_COLUMNS);
    fprintf(out, "%5s", "run");
    for (size_t i = 0; i < ARRAY_LENGTH(STEP_FIGURES); i++)
        fprintf(out, "%10s",
                comparison->sends_documents ? STEP_FIGURES[i].title_for_documents
                                            : STEP_FIGURES[i].title);
    const char *change = comparison->sends_documents ? "  verdict     inputs/s change\n"
                                                     : "  verdict     tok/s change\n";
    fputs(series->run > 0 ? change : "  verdict\n", out);
    for (size_t i = 0; i < series->step_count; i++)
        print_step(out, comparison, series, &series->steps[i]);
    buffer_fini(&title);
}

/* With one region, its rows would only repeat those of all requests. */
static bool needs_regions(const struct comparison *comparison)
{
    for (size_t i = 1; i < comparison->change_count; i++) {
        if (!text_equals(comparison->changes[i].difference.region,
                         comparison->changes[0].difference.region))
            return true;
    }
    return comparison->figure_count == 0;
}

static void print_changes(FILE *out, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->change_count; i++) {
        const struct metric_change *change = &comparison->changes[i];
        const struct metric *metric = metric_named(change->metric);
        struct buffer text = {0};
        if (i == 0 ||
            !are_of_one_table(&comparison->changes[i - 1].difference, &change->difference)) {
            buffer_format(&text, "In %s", change->difference.region);
            print_header(out, comparison, &text, &change->difference);
        }
        buffer_format(&text, "  %s %s (ms)", metric ? metric->title : change->metric,
                      change->statistic);
        print_row(out, &text, NULL, &change->difference, change->kind);
    }
}

static void print_gates(FILE *out, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->gate_count; i++) {
        const struct gate_result *gate = &comparison->gates[i];
        struct buffer text = {0};
        if (i == 0 || !are_of_one_table(&comparison->gates[i - 1].difference, &gate->difference)) {
            bool is_overall = text_equals(gate->difference.region, ALL_GROUP);
            buffer_format(&text, "Gates%s%s", is_overall ? "" : " in ",
                          is_overall ? "" : gate->difference.region);
            print_header(out, comparison, &text, &gate->difference);
        }
        buffer_format(&text, "  %s", gate->rule);
        print_row(out, &text, gate->figure ? figure_with_key(gate->figure) : NULL,
                  &gate->difference, gate->passed ? "passed" : "FAILED");
        if (gate->reason)
            terminal_wrapped(out, "", REASON_COLUMN, gate->reason);
    }
}

void comparison_print_tables(FILE *out, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->run_count; i++)
        print_identity(out, i == 0 ? "Baseline" : "Other", &comparison->runs[i]);
    for (size_t i = 0; i < comparison->warning_count; i++)
        terminal_wrapped(out, "Warning", ENTRY_COLUMN, comparison->warnings[i]);
    if (comparison->counts_from_due)
        terminal_wrapped(
            out, "Times", ENTRY_COLUMN,
            comparison->sends_documents
                ? "Over all regions, times count from when a request was due."
                : "Over all regions, TTFT and end-to-end times count from when a request "
                  "was due.");
    print_figures(out, comparison);
    for (size_t i = 0; comparison_is_of_sweeps(comparison) && i < comparison->series_count; i++)
        print_series(out, comparison, &comparison->series[i]);
    if (needs_regions(comparison))
        print_changes(out, comparison);
    print_gates(out, comparison);
}

void comparison_print(FILE *out, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->answer_count; i++)
        print_answer(out, &comparison->answers[i], comparison->answer_count > 1);
    comparison_print_tables(out, comparison);
}
