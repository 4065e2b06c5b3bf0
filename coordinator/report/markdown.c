#include "coordinator/report/markdown.h"

#include "common/label.h"
#include "coordinator/report/conversation_tables.h"
#include "coordinator/report/escaped_text.h"
#include "coordinator/report/figure_cells.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/main_tables.h"
#include "coordinator/report/request_table.h"
#include "coordinator/report/slo_text.h"
#include "coordinator/report/sweep_table.h"
#include "coordinator/report/totals_text.h"

enum {
    MOST_BACKENDS = 32
};

/* Prints the table, and ends it. Returns whether it has a thin percentile. */
static bool print_table(FILE *out, struct text_table table)
{
    bool has_marks = text_table_has_marks(&table);
    text_table_print_markdown(out, &table);
    text_table_fini(&table);
    return has_marks;
}

static void print_tables(FILE *out, const struct summary *summary)
{
    bool has_marks = false;
    if (summary_is_sweep(summary)) {
        const struct summary *first = summary->sweep.steps[0].summary;
        for (size_t i = 0; i < first->target_count; i++)
            has_marks |= print_table(out, sweep_table_of(summary, first->targets[i].name, NULL));
    } else {
        has_marks |= print_table(out, main_table_of_regions(summary));
        has_marks |= print_table(out, main_table_of_backends(summary, MOST_BACKENDS));
        if (conversation_idle_times_matter(summary))
            has_marks |= print_table(out, conversation_table_of_idle_times(summary));
    }
    if (has_marks)
        fprintf(out, "\\" THIN_MARK " %s\n\n", figure_thin_legend().text);
}

static void print_totals(FILE *out, const struct summary *summary)
{
    struct entry_list entries = {0};
    totals_describe(&entries, summary);
    conversation_totals_describe(&entries, summary);
    for (size_t i = 0; i < entries.count; i++) {
        fprintf(out, "- %s: ", entries.items[i].label);
        print_markdown_text(out, buffer_text(&entries.items[i].text));
        fputc('\n', out);
    }
    entry_list_fini(&entries);
}

static void print_slo_results(FILE *out, const struct summary *summary)
{
    static const char *const labels[] = {
        [RULE_MET] = "- Met: ",
        [RULE_MISSED] = "- **Missed:** ",
        [RULE_WITHOUT_DATA] = "- **No data:** ",
        [RULE_WITHOUT_PAST] = "- Not judged: ",
    };
    GArray *lines = slo_text_by_outcome(summary);
    for (size_t i = 0; i < lines->len; i++) {
        const struct slo_line *line = &g_array_index(lines, struct slo_line, i);
        fputs(labels[line->outcome], out);
        print_markdown_text(out, line->result->rule);
        fputc(' ', out);
        print_markdown_text(out, line->text.text);
        fputc('\n', out);
    }
    g_array_unref(lines);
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

static void print_results(FILE *out, const struct summary *summary)
{
    print_tables(out, summary);
    print_totals(out, summary);
    print_slo_results(out, summary);
    for (size_t i = 0; i < summary->target_count; i++)
        print_failures(out, summary, &summary->targets[i]);
}

static void print_findings(FILE *out, const struct summary *summary)
{
    for (size_t i = 0; i < summary->finding_count; i++) {
        fprintf(out, "- `%s`: ", summary->findings[i].code);
        print_markdown_text(out, summary->findings[i].text);
        fputc('\n', out);
    }
}

/* Empties the text. */
static void print_text_cell(FILE *out, struct buffer *text)
{
    fputs("| ", out);
    print_markdown_text(out, buffer_text(text));
    fputc(' ', out);
    buffer_fini(text);
}

static void print_request(FILE *out, const struct summary *summary, const struct record *record)
{
    struct buffer text = {0};
    buffer_append_text(&text, record->request_id);
    print_text_cell(out, &text);
    request_describe_place(&text, summary, record);
    print_text_cell(out, &text);
    request_describe_outcome(&text, summary, record);
    print_text_cell(out, &text);
    request_describe_phases(&text, record);
    print_text_cell(out, &text);
    fputs("|\n", out);
}

/* Folded, so that a comment on a pull request stays short. */
static void print_requests(FILE *out, const struct summary *summary, const char *title,
                           const struct record *records, size_t count)
{
    if (count == 0)
        return;
    fprintf(out, "\n<details><summary>%s</summary>\n\n", title);
    fputs("| Request | When and where | Outcome | Phases |\n|---|---|---|---|\n", out);
    for (size_t i = 0; i < count; i++)
        print_request(out, summary, &records[i]);
    fputs("\n</details>\n", out);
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
    if (summary->is_simulated)
        fputs(SIMULATION_WARNING "\n\n", out);
    if (figures_exist(summary))
        print_results(out, summary);
    print_findings(out, summary);
    print_requests(out, summary, "Slowest requests", summary->slowest, summary->slowest_count);
    print_requests(out, summary, "First failures of each cause", summary->failed,
                   summary->failed_count);
    print_requests(out, summary, "First bad answers", summary->bad, summary->bad_count);

    /* No line of it starts with text from outside, so none can close the fence. */
    fputs("\n```text\n", out);
    heading_print(out, summary, HEADING_FULL);
    fputs("```\n", out);
}
