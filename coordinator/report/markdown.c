#include "coordinator/report/markdown.h"

#include <math.h>

#include "common/label.h"
#include "common/memory.h"
#include "coordinator/analysis/usual_text.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/report/escaped_text.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/sweep_table.h"

static void print_place(FILE *out, const struct summary *summary, const char *region,
                        const char *target)
{
    print_markdown_text(out, region);
    if (summary->target_count > 1) {
        fputs(" / ", out);
        print_markdown_text(out, target);
    }
}

static void print_cells(FILE *out, const struct group_summary *group)
{
    const double figures[] = {
        group_percentile(group, METRIC_TTFT, PERCENTILE_50),
        group_percentile(group, METRIC_TTFT, PERCENTILE_95),
        group_percentile(group, METRIC_TTFT, PERCENTILE_99),
        group_percentile(group, METRIC_TPOT, PERCENTILE_50),
        group_percentile(group, METRIC_E2E, PERCENTILE_95),
        group->requests_per_s,
        group->output_tokens_per_s,
    };
    fprintf(out, " | %s of %s", label_count((double)group->requests.ok).text,
            label_count((double)requests_wanted(&group->requests)).text);
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++)
        fprintf(out, " | %s", label_value(figures[i]).text);
    fputs(" |\n", out);
}

static void print_rows(FILE *out, const struct summary *summary,
                       const struct target_summary *target)
{
    const struct group_list *regions = &target->groups[BY_REGION];
    for (size_t i = 0; i < regions->count; i++) {
        fputs("| ", out);
        print_place(out, summary, regions->items[i].name, target->name);
        print_cells(out, &regions->items[i]);
    }
    if (regions->count > 1) {
        fputs("| ", out);
        print_place(out, summary, "all regions", target->name);
        print_cells(out, &target->all);
    }
}

static void print_regions(FILE *out, const struct summary *summary)
{
    fputs("| Region (times in ms) | ok | TTFT p50 | TTFT p95 | TTFT p99 | TPOT p50 |"
          " End-to-end p95 | req/s | tokens/s |\n"
          "|---|--:|--:|--:|--:|--:|--:|--:|--:|\n",
          out);
    for (size_t i = 0; i < summary->target_count; i++)
        print_rows(out, summary, &summary->targets[i]);
    fputc('\n', out);
}

static void print_slo_result(FILE *out, const struct summary *summary,
                             const struct slo_result *result)
{
    static const char *const labels[] = {
        [RULE_MET] = "- Met: ",
        [RULE_MISSED] = "- **Missed:** ",
        [RULE_WITHOUT_DATA] = "- **No data:** ",
        [RULE_WITHOUT_PAST] = "- Not judged: ",
    };
    fputs(labels[verdict_outcome_of(summary, result)], out);
    print_markdown_text(out, result->rule);
    fputs(" in ", out);
    print_place(out, summary, result->region, result->target);
    struct buffer figures = {0};
    if (isnan(result->value))
        buffer_append_text(&figures, "no value");
    else
        buffer_format(&figures, "%s%s", label_value(result->value).text, result->unit);
    if (slo_result_is_against_usual(result)) {
        buffer_append_text(&figures, "; ");
        usual_describe(&figures, result);
    }
    fputs(" (", out);
    print_markdown_text(out, figures.data);
    fputs(")\n", out);
    buffer_fini(&figures);
}

static void print_failures(FILE *out, const struct summary *summary,
                           const struct target_summary *target)
{
    for (size_t i = 0; i < target->all.failures.cause_count; i++) {
        const struct failure_cause *cause = &target->all.failures.causes[i];
        fprintf(out, "- **%s failed**", label_count((double)cause->count).text);
        if (summary->target_count > 1) {
            fputs(" for ", out);
            print_markdown_text(out, target->name);
        }
        fputs(" with ", out);
        print_markdown_text(out, cause->name);
        fputs(": ", out);
        print_markdown_text(out, cause->message);
        fputc('\n', out);
    }
}

static void print_conclusions(FILE *out, const struct summary *summary)
{
    for (size_t i = 0; i < summary->slo_result_count; i++)
        print_slo_result(out, summary, &summary->slo_results[i]);
    for (size_t i = 0; i < summary->target_count; i++)
        print_failures(out, summary, &summary->targets[i]);
    for (size_t i = 0; i < summary->finding_count; i++) {
        fprintf(out, "- `%s`: ", summary->findings[i].code);
        print_markdown_text(out, summary->findings[i].text);
        fputc('\n', out);
    }
}

static void print_headline(FILE *out, const struct summary *summary)
{
    struct headline headline = headline_of(summary);
    fputs("\n\n**", out);
    print_markdown_text(out, buffer_text(&headline.lead));
    fputs(headline.detail.length > 0 ? "** " : "**", out);
    print_markdown_text(out, buffer_text(&headline.detail));
    fputs("\n\n", out);
    headline_fini(&headline);
}

void markdown_print(FILE *out, const struct summary *summary)
{
    fputs("### ttfleet: ", out);
    print_markdown_text(out, summary->run.name);
    print_headline(out, summary);

    /* No line of these starts with text from outside, so none can close the fence. */
    if (summary_is_sweep(summary)) {
        fputs("```text\n", out);
        sweep_table_print(out, summary);
    } else {
        print_regions(out, summary);
        print_conclusions(out, summary);
        fputs("\n```text\n", out);
        heading_print(out, summary);
    }
    fputs("```\n", out);
}
