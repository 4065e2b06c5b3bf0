#include "coordinator/analysis/comparison_warnings.h"

#include "common/memory.h"

/* Where the warnings about the baseline and one other run go. */
struct pair {
    struct comparison *comparison;
    size_t position; /* the other one's */
};

#define WARN(pair, ...) add_warning((pair), arena_format(&(pair).comparison->arena, __VA_ARGS__))

const char *comparison_ordinal(size_t position)
{
    static const char *const ordinals[MAX_COMPARED_RUNS] = {"first", "second", "third",   "fourth",
                                                            "fifth", "sixth",  "seventh", "eighth"};
    return ordinals[position];
}

/* Among more than two runs, it opens with the one that it is about. */
static void add_warning(struct pair pair, const char *text)
{
    struct comparison *comparison = pair.comparison;
    struct arena *arena = &comparison->arena;
    if (comparison->run_count > 2)
        text = arena_format(arena, "%s: %s", comparison->runs[pair.position].title, text);
    comparison->warnings =
        arena_grow(arena, comparison->warnings, comparison->warning_count, sizeof text);
    comparison->warnings[comparison->warning_count++] = text;
}

static bool differ_in(const json_t *before, const json_t *after, const char *key)
{
    return !json_equal(json_object_get(before, key), json_object_get(after, key));
}

/* A step's plan has only one of the values that were swept. */
static bool is_swept(const struct summary *summary, const char *section)
{
    enum run_kind kind = run_kind_of(summary);
    return kind != PLAIN_RUN && text_equals(section, kind == LOAD_SWEEP ? "load" : "prompt");
}

/* A step's plan, unlike its sweep's, has the model that the server named. */
static const struct summary *first_step_of(const struct summary *summary)
{
    return summary->sweep.step_count > 0 ? summary->sweep.steps[0].summary : summary;
}

static void warn_of_plans(struct pair pair, const struct summary *first,
                          const struct summary *other)
{
    static const char *const sections[] = {"prompt", "output", "load"};
    static const char *const target_keys[] = {"model", "api", "connection", "stream", "http"};
    const json_t *before = first_step_of(first)->run.plan;
    const json_t *after = first_step_of(other)->run.plan;
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        if (!is_swept(first, sections[i]) && differ_in(before, after, sections[i]))
            WARN(pair, "the workloads differ in their `%s`", sections[i]);
    }
    const json_t *target_before = json_array_get(json_object_get(before, "targets"), 0);
    const json_t *target_after = json_array_get(json_object_get(after, "targets"), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(target_keys); i++) {
        if (differ_in(target_before, target_after, target_keys[i]))
            WARN(pair, "the targets differ in their `%s`", target_keys[i]);
    }
}

static bool shared_a_server(const struct summary *one, const struct summary *other)
{
    if (one->run.id == other->run.id || one->is_from_file || other->is_from_file)
        return false;
    return one->run.started_at < other->run.ended_at && other->run.started_at < one->run.ended_at &&
           text_equals(one->plan.targets[0].shown_url, other->plan.targets[0].shown_url);
}

void comparison_warn_of_runs(struct comparison *comparison, const struct compared_runs *runs)
{
    const struct summary *first = runs->items[0].summary;
    for (size_t i = 0; i < runs->count; i++) {
        const struct summary *summary = runs->items[i].summary;
        struct pair pair = {comparison, i};
        if (summary->is_simulated)
            WARN(pair, "SIMULATED: the %s run's server and its regions' delays are made up",
                 comparison_ordinal(i));
        if (summary->run.state != RUN_COMPLETE)
            WARN(pair, "the %s run is %s", comparison_ordinal(i), summary->run.state_name);
        if (i == 0)
            continue;
        if (shared_a_server(first, summary))
            WARN(pair,
                 "the runs loaded one URL at the same time, so each may have slowed the other");
        if (summary->is_from_file)
            WARN(pair,
                 "a records file lacks unsent requests; "
                 "give the %s run by its number to count them",
                 comparison_ordinal(i));
        else if (!first->is_from_file)
            warn_of_plans(pair, first, summary);
    }
}

bool comparison_lengths_differ(const struct group_summary *one, const struct group_summary *other,
                               enum metric_id metric)
{
    double was = one->metrics[metric].mean;
    double is = other->metrics[metric].mean;
    return was > 0 && is > 0 && fabs(is / was - 1) > 0.1;
}

static void warn_of_lengths(struct pair pair, const struct group_summary *before,
                            const struct group_summary *after, enum metric_id metric,
                            const char *what)
{
    if (comparison_lengths_differ(before, after, metric))
        WARN(pair, "the workloads differ: in %s, %s had %.0f tokens on average, and now %.0f",
             after->name, what, before->metrics[metric].mean, after->metrics[metric].mean);
}

static void warn_of_missed_requests(struct pair pair, const struct group_summary *before,
                                    const struct group_summary *after)
{
    double was = requests_missed_percent(&before->requests);
    double is = requests_missed_percent(&after->requests);
    if (!(fmax(was, is) > 1))
        return;
    if (isnan(was) || isnan(is))
        WARN(pair,
             "in %s, %.3g%% of the %s run's requests failed or were never sent; "
             "the latencies leave those out",
             after->name, fmax(was, is), comparison_ordinal(isnan(is) ? 0 : pair.position));
    else
        WARN(pair,
             "in %s, %.3g%% of the requests failed or were never sent, and now %.3g%%; "
             "the latencies leave those out",
             after->name, was, is);
}

static void warn_of_bad_answers(struct pair pair, const struct group_summary *group, size_t run)
{
    double percent = requests_bad_percent(&group->requests);
    if (percent > 1)
        WARN(pair, "in %s, %.3g%% of the %s run's checked answers were bad; the figures count them",
             group->name, percent, comparison_ordinal(run));
}

/* `other` is NULL if the other run lacks the target. */
static void warn_of_lone_regions(struct pair pair, const struct alternative *owner,
                                 const struct measurement *own, const struct measurement *other)
{
    for (size_t i = 0; i < own->region_count; i++) {
        const char *region = own->regions[i].group->name;
        if (!other || !measurement_region(other, region))
            WARN(pair, "only the %s run has %s in %s", comparison_ordinal(owner->run),
                 owner->target, region);
    }
}

void comparison_warn_of_alternatives(struct comparison *comparison,
                                     const struct alternative *before,
                                     const struct alternative *after)
{
    struct pair pair = {comparison, after->run};
    if (!before->chosen || !after->chosen)
        return;
    for (size_t i = 0; i < before->chosen->region_count; i++) {
        const struct group_summary *was = before->chosen->regions[i].group;
        const struct region_measurement *is = measurement_region(after->chosen, was->name);
        if (!is)
            continue;
        warn_of_lengths(pair, was, is->group, METRIC_INPUT_TOKENS, "prompts");
        warn_of_lengths(pair, was, is->group, METRIC_OUTPUT_TOKENS, "answers");
        warn_of_missed_requests(pair, was, is->group);
        warn_of_bad_answers(pair, was, before->run);
        warn_of_bad_answers(pair, is->group, after->run);
    }
    warn_of_lone_regions(pair, before, before->chosen, after->chosen);
    warn_of_lone_regions(pair, after, after->chosen, before->chosen);
}

void comparison_warn_of_unmatched(struct comparison *comparison,
                                  const struct alternative *alternative, size_t other)
{
    struct pair pair = {comparison, MAX(alternative->run, other)};
    if (alternative->step_count > 0)
        warn_of_lone_regions(pair, alternative, &alternative->steps[0], NULL);
}
