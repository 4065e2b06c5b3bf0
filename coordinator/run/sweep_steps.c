#include "coordinator/run/sweep_steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/slo_rule.h"

enum {
    MAX_STEPS = 100
};

/* Names as users may write them, and the key that each stands for. */
static const struct {
    const char *name;
    enum spec_key key;
} PARAMETERS[] = {
    {"concurrency", KEY_LOAD_CONCURRENCY}, {"rate", KEY_LOAD_RATE},
    {"prompt-tokens", KEY_PROMPT_TOKENS},  {"prompt_tokens", KEY_PROMPT_TOKENS},
    {"prompt.tokens", KEY_PROMPT_TOKENS},
};

static const char *flag_of(enum spec_key key)
{
    return key_definition(key)->flag.name;
}

/* As in "1,024": no item of a list would start with a needless zero. */
static bool has_thousands_separator(const char *text)
{
    return g_regex_match_simple("[0-9],0[0-9]{2}", text, 0, 0);
}

/* "1,024" and "0,5" are single numbers, which the compiler refuses for their comma. */
static bool is_list(const char *text)
{
    return strchr(text, ',') && !strchr(text, '{') && !has_thousands_separator(text) &&
           !text_starts_with(text, "0,");
}

bool sweep_steps_refuse_lists(struct document *document, struct error *error)
{
    struct section root = section_root(document, error);
    for (size_t i = 0; i < ARRAY_LENGTH(PARAMETERS); i++) {
        enum spec_key key = PARAMETERS[i].key;
        struct section parent = key_section(&root, key_definition(key)->parent);
        const char *text = field_text(parent.value, key_name(key));
        if (is_list(text))
            return REFUSE_KEY(
                &parent, key,
                "it takes one number, with no comma; for a run at each of several, replace it with "
                "a sweep (--sweep %s=%s)",
                PARAMETERS[i].name, text);
    }
    return true;
}

static bool compile_with(const struct sweep_steps *sweep, const struct options *overrides,
                         struct spec *spec, struct error *error)
{
    struct submission borrowed = *sweep->submission;
    borrowed.document.kept_trace = sweep->trace;
    return submission_compile(&borrowed, overrides, spec, error);
}

static bool compile_step(const struct sweep_steps *sweep, double value, struct spec *spec,
                         struct error *error)
{
    struct options options = {
        .values = json_pack("{s[o]}", flag_of(sweep->key), json_sprintf("%.15g", value))};
    bool valid = compile_with(sweep, &options, spec, error);
    json_decref(options.values);
    return valid;
}

/* The flag with which the command line gave the sweep's parameter, or NULL. */
static const char *flag_given(const struct sweep_steps *sweep)
{
    const struct document *document = &sweep->submission->document;
    char path[PATH_BYTES];
    document_key_path(path, key_name(key_definition(sweep->key)->parent), key_name(sweep->key));
    bool is_given = field_is_set(document->origins, path) && document_is_from_flag(document, path);
    return is_given ? document_where(document, path) : NULL;
}

static bool add_value(struct sweep_steps *sweep, struct span item, struct error *error)
{
    struct span bare = span_trimmed(item);
    char *text = memory_checked(strndup(bare.data, bare.length));
    double value = 0;
    bool is_number = quantity_number(text, &value, error);
    free(text);
    if (!is_number)
        return FAIL(error, "--sweep: %s", error->text);
    g_array_append_val(sweep->values, value);
    return true;
}

static bool read_values(struct sweep_steps *sweep, const char *list, struct error *error)
{
    sweep->values = g_array_new(false, false, sizeof(double));
    if (has_thousands_separator(list))
        return FAIL(error, "--sweep: a comma separates two steps, so write 1,024 as 1024");
    for (const char *rest = list; rest;) {
        size_t length = strcspn(rest, ",");
        if (!add_value(sweep, (struct span){rest, length}, error))
            return false;
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    return sweep->values->len <= MAX_STEPS ||
           FAIL(error, "--sweep: more than the limit of %d steps", MAX_STEPS);
}

static bool read_fixed_steps(struct sweep_steps *sweep, const char *text, struct error *error)
{
    struct span name = {text, strcspn(text, "=")};
    for (size_t i = 0; i < ARRAY_LENGTH(PARAMETERS) && text[name.length]; i++) {
        if (span_equals(name, PARAMETERS[i].name))
            sweep->key = PARAMETERS[i].key;
    }
    if (sweep->key == KEY_NONE)
        return FAIL(error, "--sweep: expected concurrency, rate or prompt-tokens, then values, "
                           "such as concurrency=1,8,64");
    sweep->parameter = flag_of(sweep->key) + strlen("--");
    if (flag_given(sweep))
        return FAIL(error, "--sweep sets %s for each step; leave that flag out", flag_given(sweep));
    return read_values(sweep, text + name.length + 1, error);
}

/* Or else steps that send the same load would be shown as different ones. */
static bool check_trace_fills_step(const struct spec *step, double concurrency, struct error *error)
{
    const json_t *load = json_object_get(step->plan, "load");
    const json_t *stage = json_array_get(json_object_get(load, "stages"), 0);
    int64_t conversations = field_integer(load, "conversations");
    bool makes_one_pass = conversations > 0 && field_is(load, "arrival", "closed") &&
                          field_integer(stage, "duration_ns") <= 0 &&
                          field_integer(stage, "requests") <= 0;
    return !makes_one_pass || concurrency <= (double)conversations ||
           FAIL(error,
                "--sweep: a concurrency of %.15g needs as many conversations, and the trace has "
                "%lld; give each step a `duration`, so that it goes round the trace again",
                concurrency, (long long)conversations);
}

/* Backwards, so that the first step's spec is what remains. */
static bool check_fixed_steps(const struct sweep_steps *sweep, struct spec *first,
                              struct error *error)
{
    for (size_t i = sweep->values->len; i-- > 0;) {
        double value = g_array_index(sweep->values, double, i);
        spec_fini(first);
        if (!compile_step(sweep, value, first, error))
            return false;
        if (sweep->key == KEY_LOAD_CONCURRENCY && !check_trace_fills_step(first, value, error))
            return false;
    }
    return true;
}

/* The search takes a missed rule to mean too much load. A rule on throughput is missed by too
 * little load, so it would send the search the wrong way. */
static bool check_search_rules(const json_t *rules, struct error *error)
{
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach (rules, i, text) {
        struct slo_rule rule;
        if (slo_parse(&rule, json_string_value(text), error) && rule.subject == SLO_THROUGHPUT)
            return FAIL(error, "a capacity search finds the throughput; leave out '%s'", rule.text);
    }
    return json_array_size(rules) > 0 ||
           FAIL(error,
                "a capacity search needs an SLO (--slo) to hold, such as 'ttft p95 < 800ms'");
}

/* A step that ends with its requests may never have as many users as it is said to have. */
static bool check_closed_loop(const json_t *load, struct error *error)
{
    const json_t *stage = json_array_get(json_object_get(load, "stages"), 0);
    if (field_is(load, "arrival", "trace"))
        return FAIL(error, "a capacity search sets the load, but this trace gives the arrivals; "
                           "`speed` changes its rate");
    if (!field_is(load, "arrival", "closed"))
        return FAIL(error, "a search over concurrency needs a closed loop; leave the rate out");
    return field_integer(stage, "duration_ns") > 0 ||
           FAIL(error, "a search over concurrency must keep all its users busy, so give each step "
                       "a `duration` (--duration)");
}

/* The search starts from the spec's level, or else from 1. Without `per: region`, each region needs
 * a user. */
static double first_level(const struct sweep_steps *sweep, const struct spec *spec, double stated)
{
    bool divides_users =
        sweep->key == KEY_LOAD_CONCURRENCY && spec->one_user_a_region && !spec->per_region;
    return fmax(stated > 0 ? stated : 1,
                divides_users ? (double)json_object_size(spec->regions) : 0);
}

static bool begin_search(struct sweep_steps *sweep, struct spec *first, struct error *error)
{
    /* A spec with no rate may not compile until a step gives it one. So a failure here counts only
     * if the level's flag was given. */
    compile_with(sweep, NULL, first, error);
    const json_t *stages = json_object_get(json_object_get(first->plan, "load"), "stages");
    double level = field_number(json_array_get(stages, 0), sweep->parameter);
    if (flag_given(sweep) && level == 0)
        return false;
    const json_t *load = json_object_get(sweep->submission->document.root, key_name(KEY_LOAD));
    if (field_is_set(load, key_name(KEY_LOAD_STAGES)))
        return FAIL(error, "a capacity search sets one %s for each step; leave `stages` out",
                    sweep->parameter);
    sweep->position.search.level = first_level(sweep, first, level);
    spec_fini(first);
    if (!compile_step(sweep, sweep->position.search.level, first, error))
        return false;
    if (sweep->key == KEY_LOAD_CONCURRENCY &&
        !check_closed_loop(json_object_get(first->plan, "load"), error))
        return false;
    return check_search_rules(json_object_get(first->plan, "slo"), error);
}

/* `--sweep` may name the parameter. A trace's is always the concurrency, since its conversations
 * outlast a step, and so a rate of them never settles within one. */
static bool read_searched_parameter(struct sweep_steps *sweep, struct error *error)
{
    const char *named = sweep->submission->sweep;
    const json_t *load = json_object_get(sweep->submission->document.root, key_name(KEY_LOAD));
    if (named && !text_equals(named, key_name(KEY_LOAD_CONCURRENCY)))
        return FAIL(error, "a capacity search chooses its own steps, so leave the sweep out; to "
                           "search over concurrency, give it no values (--sweep concurrency)");
    bool is_concurrency = named || field_is_set(load, key_name(KEY_LOAD_TRACE));
    sweep->key = is_concurrency ? KEY_LOAD_CONCURRENCY : KEY_LOAD_RATE;
    sweep->parameter = key_name(sweep->key);
    return true;
}

static bool read_options(struct sweep_steps *sweep, const struct submission *submission,
                         struct error *error)
{
    *sweep = (struct sweep_steps){.submission = submission,
                                  .finds_capacity = submission->finds_capacity,
                                  .trace = memory_new(1, sizeof *sweep->trace)};
    if (submission->finds_capacity)
        return read_searched_parameter(sweep, error);
    return !submission->sweep || read_fixed_steps(sweep, submission->sweep, error);
}

static bool check_no_rule_needs_a_usual(const struct spec *step, struct error *error)
{
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach (json_object_get(step->plan, "slo"), i, text) {
        struct slo_rule rule;
        if (slo_parse(&rule, json_string_value(text), error) && slo_is_against_usual(&rule))
            return FAIL(error,
                        "each step loads the server differently, so none has a usual; give '%s' a "
                        "fixed bound",
                        rule.text);
    }
    return true;
}

bool sweep_steps_init(struct sweep_steps *sweep, const struct submission *submission,
                      struct spec *first, struct error *error)
{
    *first = (struct spec){0};
    if (!read_options(sweep, submission, error))
        return false;
    if (!sweep->parameter)
        return submission_compile(submission, NULL, first, error);
    bool compiles = sweep->finds_capacity ? begin_search(sweep, first, error)
                                          : check_fixed_steps(sweep, first, error);
    return compiles && check_no_rule_needs_a_usual(first, error);
}

bool sweep_steps_resume(struct sweep_steps *sweep, const struct submission *submission,
                        struct sweep_position position, struct spec *current, struct error *error)
{
    *current = (struct spec){0};
    if (!read_options(sweep, submission, error))
        return false;
    if (!sweep->parameter)
        return submission_compile(submission, NULL, current, error);
    if (!sweep->finds_capacity && position.steps_done >= sweep->values->len)
        return FAIL(error, "the store has more steps of it than --sweep gives");
    sweep->position = position;
    return compile_step(sweep, sweep_steps_value(sweep), current, error);
}

void sweep_steps_fini(struct sweep_steps *sweep)
{
    if (sweep->values)
        g_array_unref(sweep->values);
    if (sweep->trace)
        kept_trace_fini(sweep->trace);
    free(sweep->trace);
}

bool sweep_steps_compile(const struct sweep_steps *sweep, size_t index, struct spec *spec,
                         struct error *error)
{
    return compile_step(sweep, g_array_index(sweep->values, double, index), spec, error);
}

double sweep_steps_value(const struct sweep_steps *sweep)
{
    if (sweep->finds_capacity)
        return sweep->position.search.level;
    return g_array_index(sweep->values, double, sweep->position.steps_done);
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

static bool has_same_files(const struct spec *spec, const struct spec *previous,
                           struct error *error)
{
    bool same = attachment_checksum(spec->attachment) == attachment_checksum(previous->attachment);
    return same || FAIL(error, "a file that the spec names changed between two steps");
}

/* Returns false, for "there is no next step". */
static bool stop_sweep(struct run_outcome *outcome, enum stop_cause cause, const char *text)
{
    outcome->stop_reason = stop_reason_format(cause, "%s", text);
    return false;
}

static bool find_next_step(struct sweep_steps *sweep, bool passed)
{
    if (!sweep->finds_capacity)
        return sweep->position.steps_done < sweep->values->len;
    if (sweep->key == KEY_LOAD_CONCURRENCY)
        return capacity_search_step_concurrency(&sweep->position.search, passed);
    return capacity_search_step_rate(&sweep->position.search, passed);
}

bool sweep_steps_advance(struct sweep_steps *sweep, struct ended_step ended,
                         struct run_outcome *outcome, struct spec *next)
{
    struct error error;
    struct assessment step;
    *next = (struct spec){0};
    if (!assessment_make(&step, ended.store_path, ended.run_key, &error))
        return stop_sweep(outcome, STOP_CAUSE_STORE_FAILED, error.text);
    if (!step.went_to_its_end)
        return stop_sweep(outcome, STOP_CAUSE_STEP_INCOMPLETE, step.reason.text);

    struct sweep_position *position = &sweep->position;
    position->steps_done++;
    position->spent.tokens += step.spent.tokens;
    position->spent.cost += step.spent.cost;
    if (!find_next_step(sweep, step.passed))
        return false;

    if (!compile_step(sweep, sweep_steps_value(sweep), next, &error) ||
        !has_same_files(next, ended.spec, &error))
        return stop_sweep(outcome, STOP_CAUSE_NEXT_STEP_FAILED, error.text);
    if (!reduce_limits(&next->limits, position->spent, &error))
        return stop_sweep(outcome, STOP_CAUSE_SPENDING_LIMIT, error.text);
    return true;
}
