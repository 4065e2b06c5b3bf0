#include "coordinator/report/summary_table.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/analysis/usual_text.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/analysis/verdict_text.h"
#include "coordinator/report/group_tables.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/sweep_table.h"
#include "coordinator/report/terminal.h"

enum {
    ERROR_COLUMN = 22,
    FINDING_COLUMN = 4
};

static const char *const OUTCOME_LABELS[] = {
    [RULE_MET] = "  met",
    [RULE_MISSED] = "  MISSED",
    [RULE_WITHOUT_DATA] = "  no data",
    [RULE_WITHOUT_PAST] = "  no past",
};

static void print_failure_cause(FILE *out, const struct target_summary *target,
                                const struct failure_cause *cause)
{
    const struct group_list *regions = &target->groups[BY_REGION];
    struct buffer label = {0};
    struct buffer text = {0};
    buffer_format(&label, "  %s", cause->name);
    for (size_t i = 0; i < regions->count; i++) {
        int64_t count = group_failures_with_cause(&regions->items[i], cause->name);
        if (count > 0)
            buffer_format(&text, "%s%s from %s", text.length ? ", " : "",
                          label_count((double)count).text, regions->items[i].name);
    }
    buffer_format(&text, ": %s", cause->message);
    terminal_wrapped(out, label.data, ERROR_COLUMN, text.data);
    buffer_fini(&label);
    buffer_fini(&text);
}

static void print_failures(FILE *out, const struct summary *summary,
                           const struct target_summary *target)
{
    const struct failure_summary *failures = &target->all.failures;
    if (failures->cause_count == 0)
        return;
    if (summary->target_count > 1)
        fprintf(out, "\nErrors from %s\n", target->name);
    else
        fputs("\nErrors\n", out);
    for (size_t i = 0; i < failures->cause_count; i++)
        print_failure_cause(out, target, &failures->causes[i]);
}

static void print_slo_result(FILE *out, const struct summary *summary,
                             const struct slo_result *result)
{
    struct buffer text = {0};
    buffer_format(&text, "%s in %s", result->rule, result->region);
    if (summary->target_count > 1)
        buffer_format(&text, " on %s", result->target);
    if (isnan(result->value))
        buffer_format(&text, ": no value (%s)", verdict_why_no_value(summary, result));
    else
        buffer_format(&text, ": %s%s", label_value(result->value).text, result->unit);
    if (!isnan(result->worst_from_s))
        buffer_format(&text, ", in the period from %s",
                      label_duration(llround(result->worst_from_s * 1e9)).text);
    if (result->prevented > 0)
        buffer_format(&text, "; it counts %s requests that waiting users could not make",
                      label_count((double)result->prevented).text);
    if (slo_result_is_against_usual(result)) {
        buffer_append_text(&text, "; ");
        usual_describe(&text, result);
    }
    terminal_entry(out, OUTCOME_LABELS[verdict_outcome_of(summary, result)], &text);
}

static void print_slo_results(FILE *out, const struct summary *summary)
{
    if (summary->slo_result_count > 0)
        fprintf(out, "\nSLOs (%sa failed or unsent request counts as infinitely slow)\n",
                summary->plan.open_loop ? "timed from when each request was due; " : "");
    for (size_t i = 0; i < summary->slo_result_count; i++)
        print_slo_result(out, summary, &summary->slo_results[i]);
}

static void print_findings(FILE *out, const struct summary *summary)
{
    if (summary->finding_count > 0)
        fputs("\nFindings\n", out);
    for (size_t i = 0; i < summary->finding_count; i++) {
        struct buffer text = {0};
        buffer_format(&text, "%s [%s]", summary->findings[i].text, summary->findings[i].code);
        terminal_wrapped(out, "  -", FINDING_COLUMN, text.data);
        buffer_fini(&text);
    }
}

static void print_verdict(FILE *out, const struct verdict *verdict)
{
    struct buffer text = {0};
    buffer_format(&text, "%s [%s]", verdict->text, verdict_status_name(verdict->status));
    fputc('\n', out);
    terminal_entry(out, "Verdict", &text);
}

static void print_run(FILE *out, const struct summary *summary)
{
    heading_print(out, summary);
    group_tables_print(out, summary);
    for (size_t i = 0; i < summary->target_count; i++)
        print_failures(out, summary, &summary->targets[i]);
    print_slo_results(out, summary);
    print_findings(out, summary);
}

void summary_table_print(FILE *out, const struct summary *summary)
{
    if (summary_is_sweep(summary))
        sweep_table_print(out, summary);
    else
        print_run(out, summary);
    print_verdict(out, &summary->verdict);
}
