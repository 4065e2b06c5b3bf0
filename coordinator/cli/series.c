#include "coordinator/cli/series.h"

#include <stdlib.h>
#include <string.h>

#include "common/fields.h"
#include "common/input/quantity.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/outputs.h"
#include "coordinator/fleet/journal.h"
#include "coordinator/report/summary.h"
#include "coordinator/statistics/slo.h"

enum {
    MOST_STEPS = 100
};

const struct option_rule SERIES_FLAGS[] = {
    {"--sweep", "KEY=A,B,C", "one run for each concurrency, rate or prompt-tokens", NULL, false},
    {"--find-capacity", NULL, "search for the highest rate that meets the SLOs", NULL, false},
    {0},
};

/* Names as users may write them, and the flag that each stands for. */
static const char *const PARAMETERS[][2] = {
    {"concurrency", "--concurrency"},     {"rate", "--rate"},
    {"prompt-tokens", "--prompt-tokens"}, {"prompt_tokens", "--prompt-tokens"},
    {"prompt.tokens", "--prompt-tokens"},
};

static bool load_step(const struct series *series, double value, struct spec *spec,
                      struct error *error)
{
    struct options options = *series->options;
    options.values = json_copy(options.values);
    json_object_set_new(options.values, series->flag,
                        json_pack("[o]", json_sprintf("%.15g", value)));
    bool valid = commands_compile_spec(spec, &series->written, &options, error);
    json_decref(options.values);
    return valid;
}

static bool read_values(struct series *series, const char *list, struct error *error)
{
    series->values = json_array();
    for (const char *item = list; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL) {
        struct span text = span_trimmed((struct span){item, strcspn(item, ",")});
        char *copy = memory_checked(strndup(text.data, text.length));
        double value = 0;
        bool is_number = quantity_number(copy, &value, error);
        free(copy);
        if (!is_number)
            return FAIL(error, "--sweep: %s", error->text);
        json_array_append_new(series->values, json_real(value));
    }
    return json_array_size(series->values) <= MOST_STEPS ||
           FAIL(error, "--sweep: more than the limit of %d steps", MOST_STEPS);
}

static bool read_sweep(struct series *series, const char *text, struct spec *first,
                       struct error *error)
{
    struct span name = {text, strcspn(text, "=")};
    for (size_t i = 0; i < ARRAY_LENGTH(PARAMETERS) && text[name.length]; i++) {
        if (span_equals(name, PARAMETERS[i][0]))
            series->flag = PARAMETERS[i][1];
    }
    if (!series->flag)
        return FAIL(error, "--sweep: expected concurrency, rate or prompt-tokens, then values, "
                           "such as concurrency=1,8,64");
    series->parameter = series->flag + strlen("--");
    if (options_text(series->options, series->flag))
        return FAIL(error, "--sweep sets %s for each step; leave that flag out", series->flag);
    if (!read_values(series, text + name.length + 1, error))
        return false;
    /* Backwards, so that the first step's spec is the one that is left. */
    for (size_t i = json_array_size(series->values); i-- > 0;) {
        spec_fini(first);
        if (!load_step(series, json_number_value(json_array_get(series->values, i)), first, error))
            return false;
    }
    return true;
}

/* The search takes a miss to mean too much load, which a floor on throughput does not. */
static bool check_search_rules(const json_t *rules, struct error *error)
{
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach (rules, i, text) {
        struct slo_rule rule;
        if (slo_parse(&rule, json_string_value(text), error) && rule.subject == SLO_THROUGHPUT)
            return FAIL(error, "--find-capacity finds the throughput; leave out '%s'", rule.text);
    }
    return json_array_size(rules) > 0 ||
           FAIL(error, "--find-capacity needs an SLO to hold, such as --slo 'ttft p95 < 800ms'");
}

/* The search starts from the spec's rate, or from one a second. */
static bool read_search(struct series *series, struct spec *first, struct error *error)
{
    series->parameter = "rate";
    series->flag = "--rate";
    commands_compile_spec(first, &series->written, series->options, error);
    const json_t *stages = json_object_get(json_object_get(first->plan, "load"), "stages");
    double rate = field_number(json_array_get(stages, 0), "rate");
    if (options_text(series->options, "--rate") && rate == 0)
        return false;
    if (field_is_set(json_object_get(series->written.root, "load"), "stages"))
        return FAIL(error, "--find-capacity sets one rate for each step; leave `stages` out");
    series->search.rate = rate > 0 ? rate : 1;
    spec_fini(first);
    if (!load_step(series, series->search.rate, first, error))
        return false;
    return check_search_rules(json_object_get(first->plan, "slo"), error);
}

bool series_init(struct series *series, const struct options *options, struct spec *first,
                 struct error *error)
{
    const char *sweep = options_text(options, "--sweep");
    *series = (struct series){.options = options, .first = first};
    *first = (struct spec){0};
    if (!commands_read_spec(&series->written, options, error))
        return false;
    if (!options_text(options, "--find-capacity"))
        return sweep ? read_sweep(series, sweep, first, error)
                     : commands_compile_spec(first, &series->written, options, error);
    return sweep ? FAIL(error, "give either --sweep or --find-capacity")
                 : read_search(series, first, error);
}

void series_fini(struct series *series)
{
    json_decref(series->values);
    document_fini(&series->written);
}

/* Takes what earlier steps spent off the limits; false if nothing is left. */
static bool reduce_limits(struct limits *limits, const struct outcome *so_far)
{
    bool is_spent = (limits->tokens > 0 && limits->tokens <= so_far->spent_tokens) ||
                    (limits->cost > 0 && limits->cost <= so_far->spent_cost);
    limits->tokens -= limits->tokens > 0 ? so_far->spent_tokens : 0;
    limits->cost -= limits->cost > 0 ? so_far->spent_cost : 0;
    return !is_spent;
}

static bool has_same_files(const struct spec *spec, const struct spec *first, struct error *error)
{
    size_t length = spec->attachment.length;
    bool same = length == first->attachment.length &&
                (length == 0 || memcmp(spec->attachment.data, first->attachment.data, length) == 0);
    return same || FAIL(error, "a file that the spec names changed between two steps");
}

static struct outcome conduct_step(const struct series *series, struct measurement *measurement,
                                   double value, struct outcome *whole)
{
    struct spec spec;
    struct outcome step = {.status = EXIT_WRONG_CALL};
    if (load_step(series, value, &spec, &step.stop_reason) &&
        has_same_files(&spec, series->first, &step.stop_reason)) {
        field_set_text(spec.plan, "parent", whole->run_key);
        field_set_number(spec.plan, "step", value);
        error_set(&step.stop_reason, "the token or cost limit was reached");
        if (reduce_limits(&spec.limits, whole))
            step = measurement_conduct(measurement, &spec);
    }
    spec_fini(&spec);
    whole->has_started |= step.has_started;
    whole->spent_tokens += step.spent_tokens;
    whole->spent_cost += step.spent_cost;
    return step;
}

/* False, with the reason, if the step did not go to its end. */
static bool judge_step(const char *store_path, const struct outcome *step, bool *passed,
                       struct error *reason)
{
    if (step->stop_reason.text[0])
        return FAIL(reason, "%s", step->stop_reason.text);
    struct snapshot snapshot;
    bool whole = snapshot_open(&snapshot, store_path, step->run_key, reason) &&
                 snapshot_summary(&snapshot, reason) &&
                 (field_flag(snapshot.run, "went_to_its_end") ||
                  FAIL(reason, "%s", field_text(snapshot.run, "reason")));
    *passed = whole && field_is(snapshot.run, "state", "complete") &&
              summary_meets_slos(snapshot.summary);
    snapshot_close(&snapshot);
    return whole;
}

static void conduct_steps(struct series *series, struct measurement *measurement,
                          struct outcome *whole)
{
    bool goes_on = true;
    for (size_t number = 1; goes_on; number++) {
        double value = series->values
                           ? json_number_value(json_array_get(series->values, number - 1))
                           : series->search.rate;
        log_line("step %zu: %s %g", number, series->parameter, value);
        struct outcome step = conduct_step(series, measurement, value, whole);
        bool passed = false;
        if (!judge_step(writer_path(measurement_writer(measurement)), &step, &passed,
                        &whole->stop_reason))
            return;
        goes_on = series->values ? number < json_array_size(series->values)
                                 : capacity_search_step(&series->search, passed);
    }
}

static void ignore_write(void *owner)
{
    (void)owner;
}

struct outcome series_conduct(struct series *series, struct measurement *measurement,
                              const struct spec *first)
{
    struct outcome whole = {.status = EXIT_COULD_NOT_RUN};
    struct roster nobody = {0};
    json_object_set_new(
        first->plan, "sweep",
        json_pack("{ss sb}", "parameter", series->parameter, "finds_capacity", !series->values));
    if (plan_init(&nobody.plan, first->plan, &whole.stop_reason)) {
        struct journal journal;
        journal_open(&journal, measurement_writer(measurement), first, &nobody, ignore_write, NULL);
        memcpy(whole.run_key, journal.key, sizeof whole.run_key);
        conduct_steps(series, measurement, &whole);
        if (whole.stop_reason.text[0])
            journal_note_stop(&journal, whole.stop_reason.text, 0);
        journal_note_end(&journal, clock_wall_ns());
        while (!journal_is_settled(&journal))
            uv_run(uv_default_loop(), UV_RUN_ONCE);
        journal_fini(&journal);
    }
    roster_fini(&nobody);
    return whole;
}
