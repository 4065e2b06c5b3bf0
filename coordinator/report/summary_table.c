#include "coordinator/report/summary_table.h"

#include "common/label.h"
#include "coordinator/analysis/capacity.h"
#include "coordinator/analysis/name_list.h"
#include "coordinator/report/conversation_tables.h"
#include "coordinator/report/figure_cells.h"
#include "coordinator/report/group_tables.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/main_tables.h"
#include "coordinator/report/request_table.h"
#include "coordinator/report/slo_text.h"
#include "coordinator/report/sweep_table.h"
#include "coordinator/report/totals_text.h"

enum {
    LEGEND_COLUMN = 4,
    MOST_BACKENDS = 8, /* in the short report */
};

struct report {
    FILE *out;
    const struct summary *summary;
    bool is_full;
    bool has_marks; /* a table has a thin percentile */
};

/* Prints them as a paragraph, if there are any, and ends the list. */
static void print_entries(FILE *out, struct entry_list *entries)
{
    if (entries->count > 0)
        fputc('\n', out);
    entry_list_print(out, entries);
    entry_list_fini(entries);
}

static void print_verdict(FILE *out, const struct summary *summary)
{
    static const enum terminal_style styles[] = {
        [TONE_PLAIN] = STYLE_STRONG,
        [TONE_GOOD] = STYLE_GOOD,
        [TONE_BAD] = STYLE_BAD,
    };
    const struct verdict *verdict = &summary->verdict;
    struct buffer text = {0};
    buffer_format(&text, "%s [%s]", verdict->text, verdict_status_name(verdict->status));
    terminal_wrapped_styled(out, styles[headline_tone_of(summary)], "Verdict", ENTRY_COLUMN,
                            text.data);
    buffer_fini(&text);

    /* An ok verdict gives the capacity itself. */
    if (summary->sweep.is_capacity_search && verdict->status != VERDICT_OK &&
        figures_exist(summary)) {
        capacity_describe(&text, summary);
        terminal_entry(out, "Capacity", &text);
    }
    if (summary->is_simulated) {
        terminal_styled(out, STYLE_WARNING, SIMULATION_WARNING);
        fputc('\n', out);
    }
}

/* Prints the table, and ends it. */
static void print_table(struct report *report, struct text_table table)
{
    table.keeps_optional_columns = report->is_full;
    text_table_print(report->out, &table);
    report->has_marks |= text_table_has_marks(&table);
    text_table_fini(&table);
}

/* For the targets and regions of the first step. */
static void print_sweep_tables(struct report *report)
{
    const struct summary *first = report->summary->sweep.steps[0].summary;
    for (size_t target = 0; target < first->target_count; target++) {
        const char *name = first->targets[target].name;
        const struct group_list *regions = &first->targets[target].groups[BY_REGION];
        for (size_t i = 0; report->is_full && regions->count > 1 && i < regions->count; i++)
            print_table(report, sweep_table_of(report->summary, name, regions->items[i].name));
        print_table(report, sweep_table_of(report->summary, name, NULL));
    }
}

static void print_main_tables(struct report *report)
{
    const struct summary *summary = report->summary;
    const struct target_summary *first = &summary->targets[0];
    if (summary->target_count == 1 && first->groups[BY_REGION].count == 1)
        print_table(report, main_table_of_latencies(summary, &first->all));
    else
        print_table(report, main_table_of_regions(summary));
    print_table(report, main_table_of_backends(summary, MOST_BACKENDS));
    if (conversation_idle_times_matter(summary))
        print_table(report, conversation_table_of_idle_times(summary));
}

static void print_all_tables(struct report *report)
{
    const struct summary *summary = report->summary;
    report->has_marks = group_tables_print(report->out, summary);
    print_table(report, conversation_table_of_outcomes(summary));
    print_table(report, conversation_table_of_measures(summary));
    print_table(report, conversation_table_of_cache_use(summary));
    print_table(report, conversation_table_of_idle_times(summary));
}

static void print_tables(struct report *report)
{
    if (summary_is_sweep(report->summary))
        print_sweep_tables(report);
    else if (report->is_full)
        print_all_tables(report);
    else
        print_main_tables(report);
    if (report->has_marks && report->is_full)
        fputc('\n', report->out);
    if (report->has_marks)
        terminal_wrapped_styled(report->out, STYLE_WARNING, "  " THIN_MARK, LEGEND_COLUMN,
                                figure_thin_legend().text);
}

static void add_slo_results(struct entry_list *entries, const struct report *report)
{
    static const struct {
        const char *word;
        enum terminal_style style;
    } outcomes[] = {
        [RULE_MET] = {"met", STYLE_GOOD},
        [RULE_MISSED] = {"MISSED", STYLE_BAD},
        [RULE_WITHOUT_DATA] = {"has no data", STYLE_WARNING},
        [RULE_WITHOUT_PAST] = {"has no past", STYLE_WARNING},
    };
    const struct summary *summary = report->summary;
    GArray *lines = report->is_full ? slo_text_by_region(summary) : slo_text_by_outcome(summary);
    for (size_t i = 0; i < lines->len; i++) {
        const struct slo_line *line = &g_array_index(lines, struct slo_line, i);
        buffer_format(entry_list_add_styled(entries, outcomes[line->outcome].style, "SLO"),
                      "%s %s %s", line->result->rule, outcomes[line->outcome].word,
                      line->text.text);
    }
    if (report->is_full && lines->len > 0)
        buffer_format(entry_list_add(entries, ""),
                      "(%sa failed or unsent request counts as infinitely slow)",
                      summary->plan.open_loop ? "timed from when each request was due; " : "");
    g_array_unref(lines);
}

static void describe_origins(struct buffer *text, const struct report *report,
                             const struct group_list *regions, const struct failure_cause *cause)
{
    struct buffer each = {0};
    size_t region_count = 0;
    for (size_t i = 0; i < regions->count; i++) {
        int64_t count = group_failures_with_cause(&regions->items[i], cause->name);
        if (count > 0)
            buffer_format(&each, "%s%s from %s", region_count++ > 0 ? ", " : "",
                          label_count((double)count).text, regions->items[i].name);
    }
    if (report->is_full || region_count <= MOST_NAMES_LISTED)
        buffer_append_text(text, buffer_text(&each));
    else
        buffer_format(text, "%s from %zu regions", label_count((double)cause->count).text,
                      region_count);
    buffer_fini(&each);
}

static void add_failures(struct entry_list *entries, const struct report *report,
                         const struct target_summary *target)
{
    for (size_t i = 0; i < target->all.failures.cause_count; i++) {
        const struct failure_cause *cause = &target->all.failures.causes[i];
        struct buffer *text = entry_list_add_styled(entries, STYLE_BAD, "Failed");
        if (report->summary->target_count > 1)
            buffer_format(text, "%s: ", target->name);
        describe_origins(text, report, &target->groups[BY_REGION], cause);
        buffer_format(text, ": %s [%s]", cause->message, cause->name);
    }
    if (target->all.requests.unsent == 0)
        return;
    struct buffer *text = entry_list_add_styled(entries, STYLE_BAD, "Unsent");
    if (report->summary->target_count > 1)
        buffer_format(text, "%s: ", target->name);
    buffer_format(
        text, "%s of the %s requests that were due",
        label_count((double)target->all.requests.unsent).text,
        label_count((double)(target->all.requests.sent + target->all.requests.unsent)).text);
}

static void print_results(struct report *report)
{
    const struct summary *summary = report->summary;
    struct entry_list entries = {0};
    print_tables(report);
    if (report->is_full) {
        totals_describe_costs(&entries, summary);
        totals_describe_checks(&entries, summary);
    } else {
        totals_describe(&entries, summary);
        conversation_totals_describe(&entries, summary);
    }
    add_slo_results(&entries, report);
    for (size_t i = 0; i < summary->target_count; i++)
        add_failures(&entries, report, &summary->targets[i]);
    print_entries(report->out, &entries);
    if (!report->is_full)
        request_table_print_brief(report->out, summary);
}

static void print_findings(FILE *out, const struct summary *summary)
{
    struct entry_list entries = {0};
    for (size_t i = 0; i < summary->finding_count; i++)
        buffer_format(entry_list_add_styled(&entries, STYLE_WARNING, "Finding"), "%s [%s]",
                      summary->findings[i].text, summary->findings[i].code);
    print_entries(out, &entries);
}

static void print_next_steps(FILE *out, const struct summary *summary)
{
    struct buffer text = {0};
    if (summary->is_from_file)
        buffer_append_text(&text, "`ttfleet report FILE --format full`");
    else
        buffer_format(&text, "`ttfleet report %lld --format full`", (long long)summary->run.id);
    if (summary_is_sweep(summary))
        buffer_append_text(&text, ", or `ttfleet report RUN` for a step");
    else if (summary->slowest_count + summary->failed_count > 0)
        buffer_append_text(&text, ", or `--request ID` for one request");
    terminal_entry(out, "More", &text);
}

void summary_table_print(FILE *out, const struct summary *summary)
{
    struct report report = {.out = out, .summary = summary};
    print_verdict(out, summary);
    if (figures_exist(summary))
        print_results(&report);
    print_findings(out, summary);
    fputc('\n', out);
    heading_print(out, summary, HEADING_BRIEF);
    if (figures_exist(summary))
        print_next_steps(out, summary);
}

void summary_table_print_full(FILE *out, const struct summary *summary)
{
    struct report report = {.out = out, .summary = summary, .is_full = true};
    print_verdict(out, summary);
    fputc('\n', out);
    heading_print(out, summary, HEADING_FULL);
    if (figures_exist(summary))
        print_results(&report);
    print_findings(out, summary);
    request_table_print(out, summary);
}
