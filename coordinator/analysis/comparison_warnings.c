#include "coordinator/analysis/comparison_warnings.h"

#include <math.h>

#include "common/memory.h"

#define WARN(comparison, ...)                                                                      \
    add_warning((comparison), arena_format(&(comparison)->arena, __VA_ARGS__))

static void add_warning(struct comparison *comparison, const char *text)
{
    comparison->warnings = arena_grow(&comparison->arena, comparison->warnings,
                                      comparison->warning_count, sizeof text);
    comparison->warnings[comparison->warning_count++] = text;
}

static bool differ_in(const json_t *before, const json_t *after, const char *key)
{
    return !json_equal(json_object_get(before, key), json_object_get(after, key));
}

static void warn_of_plans(struct comparison *comparison, const json_t *before, const json_t *after)
{
    static const char *const sections[] = {"prompt", "output", "load"};
    static const char *const target_keys[] = {"model", "api", "connection", "stream", "http"};
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        if (differ_in(before, after, sections[i]))
            WARN(comparison, "the workloads differ in their `%s`", sections[i]);
    }
    const json_t *target_before = json_array_get(json_object_get(before, "targets"), 0);
    const json_t *target_after = json_array_get(json_object_get(after, "targets"), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(target_keys); i++) {
        if (differ_in(target_before, target_after, target_keys[i]))
            WARN(comparison, "the targets differ in their `%s`", target_keys[i]);
    }
}

static void warn_of_state(struct comparison *comparison, const char *run,
                          enum stored_run_state state)
{
    if (state != RUN_COMPLETE)
        WARN(comparison, "the %s run is %s", run, stored_run_state_name(state));
}

void comparison_warn_of_runs(struct comparison *comparison, const struct summary *before,
                             const struct summary *after)
{
    warn_of_state(comparison, "first", before->run.state);
    warn_of_state(comparison, "second", after->run.state);
    if (after->is_from_file)
        WARN(comparison, "a records file lacks unsent requests; "
                         "give the second run by its number to count them");
    else if (!before->is_from_file)
        warn_of_plans(comparison, before->run.plan, after->run.plan);
}

static void warn_of_lengths(struct comparison *comparison, const struct group_summary *before,
                            const struct group_summary *after, enum metric_id metric,
                            const char *what)
{
    double was = before->metrics[metric].mean;
    double is = after->metrics[metric].mean;
    if (was > 0 && is > 0 && fabs(is / was - 1) > 0.1)
        WARN(comparison, "the workloads differ: in %s, %s had %.0f tokens on average, and now %.0f",
             after->name, what, was, is);
}

static void warn_of_missed_requests(struct comparison *comparison,
                                    const struct group_summary *before,
                                    const struct group_summary *after)
{
    double was = requests_missed_percent(&before->requests);
    double is = requests_missed_percent(&after->requests);
    if (!(fmax(was, is) > 1))
        return;
    if (isnan(was) || isnan(is))
        WARN(comparison,
             "in %s, %.3g%% of the %s run's requests failed or were never sent; "
             "the rows leave those out",
             after->name, fmax(was, is), isnan(is) ? "first" : "second");
    else
        WARN(comparison,
             "in %s, %.3g%% of the requests failed or were never sent, and now %.3g%%; "
             "the rows leave those out",
             after->name, was, is);
}

void comparison_warn_of_region(struct comparison *comparison, const struct group_summary *before,
                               const struct group_summary *after)
{
    warn_of_lengths(comparison, before, after, METRIC_INPUT_TOKENS, "prompts");
    warn_of_lengths(comparison, before, after, METRIC_OUTPUT_TOKENS, "answers");
    warn_of_missed_requests(comparison, before, after);
}

void comparison_warn_of_unmatched(struct comparison *comparison, const char *run,
                                  const char *target, const char *region)
{
    WARN(comparison, "only the %s run has %s in %s", run, target, region);
}
