/* A comparison as text for a terminal. */
#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/analysis/comparison.h"
#include "coordinator/report/terminal.h"

enum {
    LABEL_COLUMNS = 30
};

static void print_identity(FILE *out, const char *label, const json_t *run)
{
    struct buffer text = {0};
    if (field_is_set(run, "id"))
        buffer_format(&text, "run %lld, ", (long long)field_integer(run, "id"));
    buffer_format(&text, "%s, started %s", field_text(run, "name"),
                  label_time(field_number(run, "started_at")).text);
    terminal_entry(out, label, &text);
}

static void print_figures(FILE *out, const json_t *entry, const char *verdict)
{
    const json_t *bounds = json_object_get(entry, "change_ci");
    struct label change = {"-"};
    struct label interval = {"-"};
    if (field_is_set(entry, "change"))
        snprintf(change.text, sizeof change.text, "%+.1f%%", 100 * field_number(entry, "change"));
    if (json_is_array(bounds))
        snprintf(interval.text, sizeof interval.text, "%+.1f%% to %+.1f%%",
                 100 * json_number_value(json_array_get(bounds, 0)),
                 100 * json_number_value(json_array_get(bounds, 1)));
    fprintf(out, "%10s%10s%10s%24s  %s\n", label_value(field_or_nan(entry, "before")).text,
            label_value(field_or_nan(entry, "after")).text, change.text, interval.text, verdict);
}

static void print_header(FILE *out, const char *title, const json_t *entry)
{
    struct buffer text = {0};
    buffer_format(&text, "%s%s", title, field_text(entry, "region"));
    if (!field_is(entry, "target", "default"))
        buffer_format(&text, " / %s", field_text(entry, "target"));
    fputc('\n', out);
    terminal_label(out, text.data, LABEL_COLUMNS);
    fprintf(out, "%10s%10s%10s%24s\n", "before", "after", "change", "95% interval");
    buffer_fini(&text);
}

static void print_entries(FILE *out, const json_t *entries, bool are_gates)
{
    size_t i = 0;
    const json_t *entry = NULL;
    const json_t *previous = NULL;
    json_array_foreach (entries, i, entry) {
        if (!field_is(previous, "region", field_text(entry, "region")) ||
            !field_is(previous, "target", field_text(entry, "target")))
            print_header(out, are_gates ? "Gates in " : "", entry);
        previous = entry;
        struct buffer label = {0};
        if (are_gates)
            buffer_format(&label, "  %s", field_text(entry, "rule"));
        else
            buffer_format(&label, "  %s %s (ms)", metric_named(field_text(entry, "metric"))->title,
                          field_text(entry, "statistic"));
        terminal_label(out, label.data, LABEL_COLUMNS);
        const char *outcome = field_flag(entry, "passed") ? "passed" : "FAILED";
        print_figures(out, entry, are_gates ? outcome : field_text(entry, "verdict"));
        if (field_is_set(entry, "reason"))
            terminal_wrapped(out, "", 4, field_text(entry, "reason"));
        buffer_fini(&label);
    }
}

void comparison_print(FILE *out, const json_t *comparison)
{
    size_t i = 0;
    const json_t *warning = NULL;
    print_identity(out, "Before", json_object_get(comparison, "before"));
    print_identity(out, "After", json_object_get(comparison, "after"));
    json_array_foreach (json_object_get(comparison, "warnings"), i, warning)
        terminal_wrapped(out, "Warning", ENTRY_COLUMN, json_string_value(warning));
    print_entries(out, json_object_get(comparison, "changes"), false);
    print_entries(out, json_object_get(comparison, "gates"), true);
}
