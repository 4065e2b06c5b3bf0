#include "coordinator/report/comparison_table.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/report/terminal.h"

enum {
    LABEL_COLUMNS = 30,
    REASON_COLUMN = 4
};

static void print_identity(FILE *out, const char *label, const struct run_identity *run)
{
    struct buffer text = {0};
    if (run->has_id)
        buffer_format(&text, "run %lld, ", (long long)run->id);
    buffer_format(&text, "%s, started %s", run->name, label_time(run->started_at).text);
    terminal_entry(out, label, &text);
}

/* Only where the target or the region differs from that of `previous`, which may be NULL. */
static void print_header(FILE *out, const char *title, const struct difference *difference,
                         const struct difference *previous)
{
    if (previous && text_equals(previous->region, difference->region) &&
        text_equals(previous->target, difference->target))
        return;
    struct buffer text = {0};
    buffer_format(&text, "%s%s", title, difference->region);
    if (!text_equals(difference->target, DEFAULT_TARGET_NAME))
        buffer_format(&text, " / %s", difference->target);
    fputc('\n', out);
    terminal_label(out, text.data, LABEL_COLUMNS);
    fprintf(out, "%10s%10s%10s%24s\n", "before", "after", "change", "95% interval");
    buffer_fini(&text);
}

/* It empties the label. */
static void print_row(FILE *out, struct buffer *label, const struct difference *difference,
                      const char *conclusion)
{
    struct bounds bounds = difference->change_bounds;
    struct label change = {"-"};
    struct label interval = {"-"};
    if (!isnan(difference->change))
        snprintf(change.text, sizeof change.text, "%+.1f%%", 100 * difference->change);
    if (!isnan(bounds.low))
        snprintf(interval.text, sizeof interval.text, "%+.1f%% to %+.1f%%", 100 * bounds.low,
                 100 * bounds.high);
    terminal_label(out, label->data, LABEL_COLUMNS);
    fprintf(out, "%10s%10s%10s%24s  %s\n", label_value(difference->before).text,
            label_value(difference->after).text, change.text, interval.text, conclusion);
    buffer_fini(label);
}

static void print_changes(FILE *out, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->change_count; i++) {
        const struct metric_change *change = &comparison->changes[i];
        const struct metric *metric = metric_named(change->metric);
        struct buffer label = {0};
        print_header(out, "", &change->difference,
                     i > 0 ? &comparison->changes[i - 1].difference : NULL);
        buffer_format(&label, "  %s %s (ms)", metric ? metric->title : change->metric,
                      change->statistic);
        print_row(out, &label, &change->difference, change->kind);
    }
}

static void print_gates(FILE *out, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->gate_count; i++) {
        const struct gate_result *gate = &comparison->gates[i];
        struct buffer label = {0};
        print_header(out, "Gates in ", &gate->difference,
                     i > 0 ? &comparison->gates[i - 1].difference : NULL);
        buffer_format(&label, "  %s", gate->rule);
        print_row(out, &label, &gate->difference, gate->passed ? "passed" : "FAILED");
        if (gate->reason)
            terminal_wrapped(out, "", REASON_COLUMN, gate->reason);
    }
}

void comparison_print(FILE *out, const struct comparison *comparison)
{
    print_identity(out, "Before", &comparison->before);
    print_identity(out, "After", &comparison->after);
    for (size_t i = 0; i < comparison->warning_count; i++)
        terminal_wrapped(out, "Warning", ENTRY_COLUMN, comparison->warnings[i]);
    print_changes(out, comparison);
    print_gates(out, comparison);
}
