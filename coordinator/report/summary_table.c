#include "coordinator/report/summary_table.h"

#include <math.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/plan/plan.h"
#include "coordinator/analysis/findings.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/terminal.h"
#include "coordinator/statistics/metric.h"

enum {
    LABEL_COLUMNS = 29,
    CELL_COLUMNS = 10,
    NOTE_COLUMN = 22
};

struct page {
    FILE *out;
    const json_t *summary;
};

typedef void row_printer(const struct page *page, const json_t *group, const void *detail);

static void print_cell(const struct page *page, const char *text)
{
    fprintf(page->out, " %*s", CELL_COLUMNS - 1, text);
}

static void print_value(const struct page *page, const json_t *fields, const char *key)
{
    print_cell(page, label_value(field_or_nan(fields, key)).text);
}

static void print_count(const struct page *page, double count)
{
    print_cell(page, count < 1e7 ? label_count(count).text : label_value(count).text);
}

static void print_header(const struct page *page, const char *title, const char *const *columns)
{
    fputc('\n', page->out);
    terminal_label(page->out, title, LABEL_COLUMNS);
    for (; *columns; columns++)
        print_cell(page, *columns);
    fputc('\n', page->out);
}

/* One slice's row for each target, so that targets stand side by side. */
static void print_slice(const struct page *page, const char *dimension, const char *name,
                        row_printer *print, const void *detail)
{
    size_t target_count = summary_target_count(page->summary);
    for (size_t i = 0; i < target_count; i++) {
        const json_t *groups = summary_target(page->summary, i);
        const json_t *group =
            json_object_get(dimension ? json_object_get(groups, dimension) : groups, name);
        if (!group)
            continue;
        struct buffer label = {0};
        buffer_format(&label, "  %s%s%s", name, target_count > 1 ? " / " : "",
                      target_count > 1 ? summary_target_name(page->summary, i) : "");
        terminal_label(page->out, label.data, LABEL_COLUMNS);
        print(page, group, detail);
        fputc('\n', page->out);
        buffer_fini(&label);
    }
}

/* The slices that any target has, as an object's keys. */
static json_t *slice_names(const struct page *page, const char *dimension)
{
    json_t *names = json_object();
    for (size_t i = 0; i < summary_target_count(page->summary); i++)
        json_object_update(names, json_object_get(summary_target(page->summary, i), dimension));
    return names;
}

static void print_rows(const struct page *page, const char *dimension, row_printer *print,
                       const void *detail)
{
    json_t *names = slice_names(page, dimension);
    const char *name = NULL;
    json_t *group = NULL;
    json_object_foreach (names, name, group)
        print_slice(page, dimension, name, print, detail);
    if (text_equals(dimension, "regions") && json_object_size(names) > 1)
        print_slice(page, NULL, "all", print, detail);
    json_decref(names);
}

static const char *const *columns_of(const struct metric *metric)
{
    static const char *const times[] = {"samples", "mean", "p50", "p90", "p95", "p99", "max", NULL};
    static const char *const speeds[] = {"samples", "mean", "min", "p5", "p50", "p95", "max", NULL};
    return metric->unit == UNIT_PER_SECOND ? speeds : times;
}

static void print_statistics(const struct page *page, const json_t *group, const void *detail)
{
    const struct metric *metric = detail;
    const json_t *statistics = json_object_get(group, metric->key);
    print_count(page, field_number(statistics, "count"));
    for (const char *const *column = columns_of(metric) + 1; *column; column++)
        print_value(page, statistics, *column);
}

/* Whether it has samples, and says something that TTFT does not. */
static bool is_telling(const struct page *page, const struct metric *metric,
                       const struct plan *plan)
{
    if (metric->unit == UNIT_TOKENS || text_equals(metric->name, "lag"))
        return false;
    if (text_equals(metric->name, "ttft_from_due") && !plan->open_loop)
        return false;
    for (size_t i = 0; i < summary_target_count(page->summary); i++) {
        const json_t *all = json_object_get(summary_target(page->summary, i), "all");
        const json_t *own = json_object_get(all, metric->key);
        bool repeats =
            text_equals(metric->name, "ttfa") && json_equal(own, json_object_get(all, "ttft_ms"));
        if (field_integer(own, "count") > 0 && !repeats)
            return true;
    }
    return false;
}

static void print_metric(const struct page *page, const struct metric *metric)
{
    struct buffer title = {0};
    buffer_format(&title, "%s%s", metric->title, metric->unit == UNIT_MILLISECONDS ? " (ms)" : "");
    print_header(page, title.data, columns_of(metric));
    print_rows(page, "regions", print_statistics, metric);
    buffer_fini(&title);
}

static void print_throughput(const struct page *page, const json_t *group, const void *detail)
{
    (void)detail;
    double requests = field_number(group, "requests");
    print_count(page, requests);
    print_count(page, field_number(group, "ok"));
    print_count(page, requests - field_number(group, "ok") - field_number(group, "cancelled"));
    print_count(page, field_number(group, "cancelled"));
    print_count(page, field_number(group, "unsent"));
    print_value(page, group, "requests_per_s");
    print_value(page, group, "output_tokens_per_s");
}

static void print_part(const struct page *page, const json_t *parts, const char *key,
                       const char *source)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s%.30s",
             field_is(parts, source, "estimated") ? "~" : "",
             label_value(field_or_nan(parts, key)).text);
    print_cell(page, label.text);
}

static void print_breakdown(const struct page *page, const json_t *group, const void *detail)
{
    (void)detail;
    const json_t *parts = json_object_get(group, "ttft_breakdown");
    print_value(page, json_object_get(group, "ttft_ms"), "mean");
    print_value(page, parts, "network_ms");
    print_part(page, parts, "queue_ms", "queue_source");
    print_part(page, parts, "prefill_ms", "prefill_source");
    print_value(page, parts, "unattributed_ms");
    print_part(page, parts, "prefill_ms_per_1k_tokens", "prefill_source");
    print_cell(page, label_value(100 * field_or_nan(parts, "share_before_first_token")).text);
}

static void print_certainty(const struct page *page, const json_t *group, const void *detail)
{
    (void)detail;
    const json_t *ttft = json_object_get(group, "ttft_ms");
    const json_t *parts = json_object_get(group, "ttft_breakdown");
    print_value(page, ttft, "p95");
    for (size_t i = 0; i < 2; i++) {
        const json_t *bound = json_array_get(json_object_get(ttft, "p95_ci"), i);
        print_cell(page, label_value(bound ? json_number_value(bound) : NAN).text);
    }
    print_value(page, parts, "network_new_ms");
    print_value(page, parts, "network_reused_ms");
    print_value(page, group, "goodput_per_s");
}

static void print_analysis(const struct page *page)
{
    static const char *const parts[] = {"mean",     "network",   "queue",    "prefill",
                                        "the rest", "ms per 1k", "% of e2e", NULL};
    static const char *const certainty[] = {"TTFT p95", "95% from", "to", "net, new",
                                            "reused",   "good/s",   NULL};
    print_header(page, "Where TTFT goes (~ estimate)", parts);
    print_rows(page, "regions", print_breakdown, NULL);
    print_header(page, "Interval, network, goodput", certainty);
    print_rows(page, "regions", print_certainty, NULL);
}

static void print_digest(const struct page *page, const json_t *group, const void *detail)
{
    (void)detail;
    print_count(page, field_number(group, "ok"));
    print_count(page, summary_missed_requests(group));
    print_value(page, json_object_get(group, "input_tokens"), "mean");
    print_value(page, json_object_get(group, "ttft_ms"), "p50");
    print_value(page, json_object_get(group, "ttft_ms"), "p95");
    print_value(page, json_object_get(group, "itl_ms"), "p99");
    print_value(page, group, "output_tokens_per_s");
}

static void print_digests(const struct page *page)
{
    static const char *const columns[] = {"ok",       "not ok",  "tokens in", "TTFT p50",
                                          "TTFT p95", "ITL p99", "tokens/s",  NULL};
    static const struct {
        const char *dimension;
        const char *title;
    } digests[] = {{"stages", "By stage (ms)"},
                   {"parts", "By part (ms)"},
                   {"turns", "By turn (ms)"},
                   {"lengths", "By prompt length (ms)"},
                   {"cache", "By cache (ms)"}};
    for (size_t i = 0; i < ARRAY_LENGTH(digests); i++) {
        json_t *names = slice_names(page, digests[i].dimension);
        if (json_object_size(names) > 0) {
            print_header(page, digests[i].title, columns);
            print_rows(page, digests[i].dimension, print_digest, NULL);
        }
        json_decref(names);
    }
}

static void print_causes(const struct page *page, const json_t *groups, const char *cause,
                         const json_t *example)
{
    struct buffer label = {0};
    struct buffer text = {0};
    buffer_format(&label, "  %s", cause);
    const char *region = NULL;
    json_t *group = NULL;
    json_object_foreach (json_object_get(groups, "regions"), region, group) {
        double count =
            field_number(json_object_get(json_object_get(group, "error_examples"), cause), "count");
        if (count > 0)
            buffer_format(&text, "%s%s from %s", text.length ? ", " : "", label_count(count).text,
                          region);
    }
    buffer_format(&text, ": %s", field_text(example, "message"));
    terminal_wrapped(page->out, label.data, NOTE_COLUMN, text.data);
    buffer_fini(&label);
    buffer_fini(&text);
}

static void print_errors(const struct page *page, size_t target)
{
    const json_t *groups = summary_target(page->summary, target);
    json_t *examples = json_object_get(json_object_get(groups, "all"), "error_examples");
    bool several = summary_target_count(page->summary) > 1;
    if (json_object_size(examples) > 0)
        fprintf(page->out, "\nErrors%s%s\n", several ? " from " : "",
                several ? summary_target_name(page->summary, target) : "");
    const char *cause = NULL;
    json_t *example = NULL;
    json_object_foreach (examples, cause, example)
        print_causes(page, groups, cause, example);
}

static void print_verdict(const struct page *page, const json_t *verdict)
{
    struct buffer text = {0};
    buffer_format(&text, "%s in %s", field_text(verdict, "rule"), field_text(verdict, "region"));
    if (summary_target_count(page->summary) > 1)
        buffer_format(&text, " on %s", field_text(verdict, "target"));
    if (field_is_set(verdict, "value"))
        buffer_format(&text, ": %s%s", label_value(field_number(verdict, "value")).text,
                      field_text(verdict, "unit"));
    else
        buffer_append_text(&text, ": no value (too many failed or were never sent, or no samples)");
    if (field_is_set(verdict, "worst_from_s"))
        buffer_format(&text, ", in the period from %s",
                      label_duration(llround(field_number(verdict, "worst_from_s") * 1e9)).text);
    terminal_entry(page->out, field_flag(verdict, "met") ? "  met" : "  MISSED", &text);
}

static void print_finding(const struct page *page, const json_t *finding)
{
    struct buffer text = {0};
    finding_describe(&text, finding);
    terminal_wrapped(page->out, "  -", 4, text.data);
    buffer_fini(&text);
}

static void print_conclusions(const struct page *page, const struct plan *plan)
{
    const json_t *verdicts = json_object_get(page->summary, "slo");
    const json_t *findings = json_object_get(page->summary, "findings");
    size_t i = 0;
    const json_t *item = NULL;
    if (json_array_size(verdicts) > 0)
        fprintf(page->out, "\nSLOs (%sa failed or unsent request counts as infinitely slow)\n",
                plan->open_loop ? "timed from when each request was due; " : "");
    json_array_foreach (verdicts, i, item)
        print_verdict(page, item);
    if (json_array_size(findings) > 0)
        fputs("\nFindings\n", page->out);
    json_array_foreach (findings, i, item)
        print_finding(page, item);
}

void table_print(FILE *out, const json_t *summary)
{
    static const char *const throughput_columns[] = {"requests", "ok",    "failed",   "cancelled",
                                                     "unsent",   "req/s", "tokens/s", NULL};
    struct page page = {out, summary};
    struct plan plan;
    struct error error;
    /* The summary was made from this plan, so it is known to be valid. */
    plan_init(&plan, summary_plan(summary), &error);
    heading_print(out, summary);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        if (is_telling(&page, &METRICS[i], &plan))
            print_metric(&page, &METRICS[i]);
    }
    print_header(&page, "Throughput", throughput_columns);
    print_rows(&page, "regions", print_throughput, NULL);
    print_analysis(&page);
    print_digests(&page);
    for (size_t i = 0; i < summary_target_count(summary); i++)
        print_errors(&page, i);
    print_conclusions(&page, &plan);
    plan_fini(&plan);
}
