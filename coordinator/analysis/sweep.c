#include "coordinator/analysis/sweep.h"

#include <math.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "coordinator/analysis/findings.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/terminal.h"
#include "coordinator/store/run_rows.h"

enum {
    LABEL_COLUMNS = 20
};

static json_t *make_step(sqlite3 *database, const json_t *child, struct error *error)
{
    json_t *step = summary_make(database, child, WHOLE_RUN, error);
    if (!step)
        return NULL;
    bool met = field_is(child, "state", "complete") && summary_meets_slos(step);
    json_object_set(step, "value", json_object_get(json_object_get(child, "plan"), "step"));
    json_object_set(step, "id", json_object_get(child, "id"));
    json_object_set(step, "state", json_object_get(child, "state"));
    field_set_flag(step, "met", met);
    field_set_flag(step, "is_conclusive", field_flag(child, "went_to_its_end"));
    return step;
}

/* A step that was cut short, or that the agents could not keep up with, does not show that a rate
 * fails. */
static bool shows_failure(const json_t *step)
{
    return field_flag(step, "is_conclusive") &&
           !fields_find(json_object_get(step, "findings"), "code", "generator_overloaded");
}

static json_t *find_capacity(const json_t *steps)
{
    double rate = NAN;
    double fails_at = NAN;
    size_t i = 0;
    const json_t *step = NULL;
    json_array_foreach (steps, i, step) {
        if (field_flag(step, "met"))
            rate = field_number(step, "value");
        else if (shows_failure(step))
            fails_at = fmin(fails_at, field_number(step, "value"));
    }
    json_t *capacity = json_object();
    field_set_number(capacity, "rate", rate);
    field_set_number(capacity, "fails_at", fails_at);
    return capacity;
}

static json_t *make_steps(sqlite3 *database, const json_t *children, struct error *error)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < json_array_size(children); i++) {
        json_t *step = make_step(database, json_array_get(children, i), error);
        if (!step) {
            json_decref(steps);
            return NULL;
        }
        json_array_append_new(steps, step);
    }
    return steps;
}

json_t *sweep_make(sqlite3 *database, const json_t *run, struct error *error)
{
    json_t *children = run_rows_children(database, run, error);
    json_t *steps = children ? make_steps(database, children, error) : NULL;
    json_decref(children);
    if (!steps)
        return NULL;
    const json_t *settings = json_object_get(json_object_get(run, "plan"), "sweep");
    json_t *sweep =
        json_pack("{ss so}", "parameter", field_text(settings, "parameter"), "steps", steps);
    if (field_flag(settings, "finds_capacity"))
        json_object_set_new(sweep, "capacity", find_capacity(steps));
    return sweep;
}

/* Of a search, only the highest step that met the SLOs and the one after it matter. */
static bool matters(const json_t *sweep, size_t index)
{
    const json_t *steps = json_object_get(sweep, "steps");
    if (!json_object_get(sweep, "capacity"))
        return true;
    if (field_flag(json_array_get(steps, index), "met"))
        return !field_flag(json_array_get(steps, index + 1), "met");
    return index == 0 || field_flag(json_array_get(steps, index - 1), "met");
}

json_t *sweep_findings(const json_t *sweep)
{
    json_t *findings = json_array();
    size_t i = 0;
    const json_t *step = NULL;
    json_array_foreach (json_object_get(sweep, "steps"), i, step) {
        size_t j = 0;
        const json_t *finding = NULL;
        json_array_foreach (json_object_get(step, "findings"), j, finding) {
            const char *code = field_text(finding, "code");
            if (matters(sweep, i) && !fields_find(findings, "code", code))
                findings_add(findings, code, NULL, "At %s %g: %s", field_text(sweep, "parameter"),
                             field_number(step, "value"), field_text(finding, "text"));
        }
    }
    return findings;
}

void sweep_describe_capacity(struct buffer *text, const json_t *sweep)
{
    const json_t *capacity = json_object_get(sweep, "capacity");
    if (!capacity)
        return;
    if (field_is_set(capacity, "rate"))
        buffer_format(text, "%s%g requests/s meets the SLOs in every region",
                      field_is_set(capacity, "fails_at") ? "" : "at least ",
                      field_number(capacity, "rate"));
    else
        buffer_append_text(text, "no rate that was tried meets the SLOs");
    if (field_is_set(capacity, "fails_at"))
        buffer_format(text, "; %g does not", field_number(capacity, "fails_at"));
}

/* For one target, in one region or, with NULL, in all. */
static const char *outcome_of(const json_t *step, const char *target, const char *region)
{
    const char *outcome = field_is(step, "state", "failed") ? "failed" : "-";
    if (!field_flag(step, "is_conclusive"))
        return "cut short";
    size_t i = 0;
    const json_t *check = NULL;
    json_array_foreach (json_object_get(step, "slo"), i, check) {
        if (!field_is(check, "target", target) || (region && !field_is(check, "region", region)))
            continue;
        if (!field_flag(check, "met"))
            return "MISSED";
        outcome = "met";
    }
    return outcome;
}

static void print_step(FILE *out, const json_t *step, const json_t *group, const char *outcome)
{
    const json_t *ttft = json_object_get(group, "ttft_ms");
    const double figures[] = {field_or_nan(group, "requests_per_s"),
                              field_or_nan(group, "output_tokens_per_s"), field_or_nan(ttft, "p50"),
                              field_or_nan(ttft, "p95"),
                              field_or_nan(json_object_get(group, "tpot_ms"), "p50")};
    struct label value;
    snprintf(value.text, sizeof value.text, "  %.10g", field_number(step, "value"));
    terminal_label(out, value.text, LABEL_COLUMNS);
    fprintf(out, "%10lld", (long long)field_integer(step, "id"));
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++)
        fprintf(out, "%10s", label_value(figures[i]).text);
    fprintf(out, "%10s%10s\n", label_count(summary_missed_requests(group)).text, outcome);
}

static void print_curve(FILE *out, const json_t *sweep, size_t target, const char *region)
{
    const json_t *steps = json_object_get(sweep, "steps");
    const json_t *first = json_array_get(steps, 0);
    bool several = summary_target_count(first) > 1;
    fprintf(out, "\n%s%s%s (times in ms)\n", region ? region : "all", several ? " / " : "",
            several ? summary_target_name(first, target) : "");
    fprintf(out, "  %-*s%10s%10s%10s%10s%10s%10s%10s%10s\n", LABEL_COLUMNS - 2,
            field_text(sweep, "parameter"), "run", "req/s", "tokens/s", "TTFT p50", "TTFT p95",
            "TPOT p50", "not ok", "SLOs");
    size_t i = 0;
    const json_t *step = NULL;
    json_array_foreach (steps, i, step) {
        const json_t *groups = summary_target(step, target);
        print_step(out, step,
                   region ? json_object_get(json_object_get(groups, "regions"), region)
                          : json_object_get(groups, "all"),
                   outcome_of(step, summary_target_name(step, target), region));
    }
}

void sweep_print(FILE *out, const json_t *summary)
{
    const json_t *sweep = json_object_get(summary, "sweep");
    const json_t *first = json_array_get(json_object_get(sweep, "steps"), 0);
    heading_print(out, summary);
    for (size_t target = 0; first && target < summary_target_count(first); target++) {
        json_t *regions = json_object_get(summary_target(first, target), "regions");
        const char *region = NULL;
        json_t *group = NULL;
        json_object_foreach (regions, region, group)
            print_curve(out, sweep, target, region);
        if (json_object_size(regions) > 1)
            print_curve(out, sweep, target, NULL);
    }
    size_t i = 0;
    const json_t *finding = NULL;
    json_array_foreach (json_object_get(summary, "findings"), i, finding) {
        struct buffer described = {0};
        finding_describe(&described, finding);
        fputc('\n', out);
        terminal_entry(out, "Finding", &described);
    }
    struct buffer text = {0};
    sweep_describe_capacity(&text, sweep);
    fputs("\n`ttfleet report RUN` gives a step's whole report and its findings.\n", out);
    if (text.length > 0)
        terminal_entry(out, "Capacity", &text);
}
