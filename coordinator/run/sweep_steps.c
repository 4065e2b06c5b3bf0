#include "coordinator/run/sweep_steps.h"

#include <stdlib.h>
#include <string.h>

#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/spec/slo_rule.h"

enum {
    MOST_STEPS = 100
};

/* Names as users may write them, and the flag that each stands for. */
static const char *const PARAMETERS[][2] = {
    {"concurrency", "--concurrency"},     {"rate", "--rate"},
    {"prompt-tokens", "--prompt-tokens"}, {"prompt_tokens", "--prompt-tokens"},
    {"prompt.tokens", "--prompt-tokens"},
};

static bool load_step(const struct sweep_steps *series, double value, struct spec *spec,
                      struct error *error)
{
    struct options options = {.values =
                                  json_pack("{s[o]}", series->flag, json_sprintf("%.15g", value))};
    bool valid = submission_compile(series->submission, &options, spec, error);
    json_decref(options.values);
    return valid;
}

static bool was_given(const struct sweep_steps *series, const char *flag)
{
    const char *path = NULL;
    json_t *origin = NULL;
    json_object_foreach (series->submission->document.origins, path, origin) {
        if (field_is(origin, "where", flag))
            return true;
    }
    return false;
}

static bool add_value(struct sweep_steps *series, struct span item, struct error *error)
{
    struct span bare = span_trimmed(item);
    char *text = memory_checked(strndup(bare.data, bare.length));
    double value = 0;
    bool is_number = quantity_number(text, &value, error);
    free(text);
    if (!is_number)
        return FAIL(error, "--sweep: %s", error->text);
    json_array_append_new(series->values, json_real(value));
    return true;
}

static bool read_values(struct sweep_steps *series, const char *list, struct error *error)
{
    series->values = json_array();
    for (const char *rest = list; rest;) {
        size_t length = strcspn(rest, ",");
        if (!add_value(series, (struct span){rest, length}, error))
            return false;
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    return json_array_size(series->values) <= MOST_STEPS ||
           FAIL(error, "--sweep: more than the limit of %d steps", MOST_STEPS);
}

static bool read_sweep(struct sweep_steps *series, const char *text, struct spec *first,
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
    if (was_given(series, series->flag))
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
static bool read_search(struct sweep_steps *series, struct spec *first, struct error *error)
{
    series->parameter = "rate";
    series->flag = "--rate";
    /* Without a rate the spec may not compile yet. That counts only if --rate gave it one. */
    submission_compile(series->submission, NULL, first, error);
    const json_t *stages = json_object_get(json_object_get(first->plan, "load"), "stages");
    double rate = field_number(json_array_get(stages, 0), "rate");
    if (was_given(series, "--rate") && rate == 0)
        return false;
    if (field_is_set(json_object_get(series->submission->document.root, "load"), "stages"))
        return FAIL(error, "--find-capacity sets one rate for each step; leave `stages` out");
    series->search.rate = rate > 0 ? rate : 1;
    spec_fini(first);
    if (!load_step(series, series->search.rate, first, error))
        return false;
    return check_search_rules(json_object_get(first->plan, "slo"), error);
}

bool sweep_steps_init(struct sweep_steps *series, const struct submission *submission,
                      struct spec *first, struct error *error)
{
    *series = (struct sweep_steps){.submission = submission};
    *first = (struct spec){0};
    if (submission->sweep && submission->finds_capacity)
        return FAIL(error, "give either --sweep or --find-capacity");
    if (submission->sweep)
        return read_sweep(series, submission->sweep, first, error);
    if (submission->finds_capacity)
        return read_search(series, first, error);
    return submission_compile(submission, NULL, first, error);
}

void sweep_steps_fini(struct sweep_steps *series)
{
    json_decref(series->values);
}

double sweep_steps_value(const struct sweep_steps *series)
{
    return series->values ? json_number_value(json_array_get(series->values, series->steps_done))
                          : series->search.rate;
}

/* Takes what earlier steps spent off the limits; false if nothing is left. */
static bool reduce_limits(struct limits *limits, struct spending spent, struct error *error)
{
    bool is_spent = (limits->tokens > 0 && limits->tokens <= spent.tokens) ||
                    (limits->cost > 0 && limits->cost <= spent.cost);
    limits->tokens -= limits->tokens > 0 ? spent.tokens : 0;
    limits->cost -= limits->cost > 0 ? spent.cost : 0;
    return !is_spent || FAIL(error, "the token or cost limit was reached");
}

static bool has_same_files(const struct spec *spec, const struct spec *first, struct error *error)
{
    size_t length = spec->attachment.length;
    bool same = length == first->attachment.length &&
                (length == 0 || memcmp(spec->attachment.data, first->attachment.data, length) == 0);
    return same || FAIL(error, "a file that the spec names changed between two steps");
}

/* Always false, as there is no next step. */
static bool stop_sweep(struct outcome *outcome, enum stop_cause cause, const char *text)
{
    outcome->stop_reason = stop_reason_format(cause, "%s", text);
    return false;
}

bool sweep_steps_advance(struct sweep_steps *series, struct ended_step ended, struct outcome *whole,
                         struct spec *next)
{
    struct error error;
    struct assessment step;
    *next = (struct spec){0};
    if (!assessment_make(&step, ended.store_path, ended.run_key, &error))
        return stop_sweep(whole, STOP_CAUSE_STORE_FAILED, error.text);
    if (!step.went_to_its_end)
        return stop_sweep(whole, STOP_CAUSE_STEP_INCOMPLETE, step.reason.text);

    series->steps_done++;
    bool goes_on = series->values ? series->steps_done < json_array_size(series->values)
                                  : capacity_search_step(&series->search, step.passed);
    if (!goes_on)
        return false;

    if (!load_step(series, sweep_steps_value(series), next, &error) ||
        !has_same_files(next, ended.spec, &error))
        return stop_sweep(whole, STOP_CAUSE_NEXT_STEP_FAILED, error.text);
    if (!reduce_limits(&next->limits, whole->spent, &error))
        return stop_sweep(whole, STOP_CAUSE_SPENDING_LIMIT, error.text);
    return true;
}
