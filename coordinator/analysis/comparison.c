#include "coordinator/analysis/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/statistics/confidence_interval.h"
#include "coordinator/statistics/figure.h"
#include "coordinator/store/records.h"

enum {
    MOST_UNSENT_SAMPLES = 1000 * 1000
};

#define WARN(warnings, ...) json_array_append_new((warnings), json_sprintf(__VA_ARGS__))

/* So that a change of exactly what a gate allows passes it. */
static const double ROUNDING = 1e-9;

static const struct {
    const char *metric;
    const char *statistic;
    double percent;
} ROWS[] = {{"ttft", "p50", 50}, {"ttft", "p95", 95}, {"tpot", "p50", 50},
            {"tpot", "p95", 95}, {"e2e", "p50", 50},  {"e2e", "p95", 95}};

/* One run's requests to one target from one region. */
struct side {
    const char *target;
    const char *region;
    const json_t *fields; /* its group in the summary */
    bool open_loop;
    const struct gate_rule *gates;
    size_t gate_count;
    struct group group;
    struct downsampler downsampler;
    struct samples *gate_samples;
};

struct sides {
    struct side *items;
    size_t count;
    size_t capacity;
};

bool comparison_parse_gate(struct gate_rule *gate, const char *text, struct error *error)
{
    char words[sizeof gate->subject.text];
    *gate = (struct gate_rule){0};
    text_clean(gate->subject.text, sizeof gate->subject.text, text);
    memcpy(words, gate->subject.text, sizeof words);
    char *share = strrchr(words, ' ');
    if (!share || !text_ends_with(share, "%"))
        return FAIL(error, "expected a rule such as 'ttft p95 10%%' or 'errors 1%%'");
    words[strlen(words) - 1] = '\0';
    *share++ = '\0';
    if (!quantity_number(share, &gate->allowed, error) ||
        !slo_parse_subject(&gate->subject, words, error))
        return false;
    gate->allowed /= 100;
    const struct slo_rule *subject = &gate->subject;
    if (subject->subject == SLO_ERRORS ||
        (subject->subject == SLO_PERCENTILE && subject->metric->value))
        return true;
    return FAIL(error, "it takes `errors`, or a percentile of a request's own metric, "
                       "such as ttft or tpot");
}

/* A NULL `target` matches any. */
static struct side *find_side(const struct sides *sides, const char *target, const char *region)
{
    for (size_t i = 0; i < sides->count; i++) {
        if ((!target || text_equals(sides->items[i].target, target)) &&
            text_equals(sides->items[i].region, region))
            return &sides->items[i];
    }
    return NULL;
}

static void add_record(void *argument, const struct record *record)
{
    struct side *side = find_side(argument, record->target, record->region);
    if (!side || record->warmup == 1)
        return;
    bool is_kept = downsampler_keeps_next(&side->downsampler);
    group_add(&side->group, record, is_kept);
    for (size_t i = 0; i < side->gate_count; i++)
        slo_observe(&side->gates[i].subject, &side->gate_samples[i], record, side->open_loop,
                    is_kept ? record->due_us : UNTIMED);
}

/* `side` comes with its names, its fields and the gates. */
static void add_side(struct sides *sides, struct side side, int64_t all_requests)
{
    int64_t unsent = least(field_integer(side.fields, "unsent"), MOST_UNSENT_SAMPLES);
    side.downsampler = downsampler_for_part(field_integer(side.fields, "requests"), all_requests);
    side.gate_samples = memory_new(side.gate_count, sizeof *side.gate_samples);
    for (size_t gate = 0; gate < side.gate_count; gate++)
        slo_observe_unsent(&side.gates[gate].subject, &side.gate_samples[gate], unsent);
    sides->items = memory_grow(sides->items, &sides->capacity, sides->count + 1, sizeof side);
    sides->items[sides->count++] = side;
}

static bool gather(struct sides *sides, const struct compared_run *run, struct side pattern,
                   struct error *error)
{
    for (size_t target = 0; target < summary_target_count(run->summary); target++) {
        json_t *regions = json_object_get(summary_target(run->summary, target), "regions");
        pattern.target = summary_target_name(run->summary, target);
        json_object_foreach (regions, pattern.region, pattern.fields)
            add_side(sides, pattern, field_integer(run->run, "measured"));
    }
    return records_visit(run->database, field_integer(run->run, "id"), RECORDS_IN_ANY_ORDER,
                         add_record, sides, error);
}

static void release(struct sides *sides)
{
    for (size_t i = 0; i < sides->count; i++) {
        struct side *side = &sides->items[i];
        group_fini(&side->group);
        for (size_t gate = 0; gate < side->gate_count; gate++)
            samples_fini(&side->gate_samples[gate]);
        free(side->gate_samples);
    }
    free(sides->items);
}

static json_t *new_entry(const struct side *side, double before, double after,
                         struct interval change)
{
    json_t *entry = json_pack("{ss ss}", "target", side->target, "region", side->region);
    figure_set(entry, "before", before);
    figure_set(entry, "after", after);
    field_set_number(entry, "change", change.value);
    json_object_set_new(entry, "change_ci",
                        isfinite(change.low + change.high)
                            ? json_pack("[ff]", change.low, change.high)
                            : json_null());
    return entry;
}

static const char *verdict_of(struct interval change)
{
    if (!isfinite(change.low + change.high))
        return change.quality == INTERVAL_CORRELATED ? "unsteady" : "too few";
    if (change.low > 0)
        return "slower";
    return change.high < 0 ? "faster" : "unclear";
}

static void add_changes(json_t *changes, struct side *before, struct side *after)
{
    for (size_t i = 0; i < ARRAY_LENGTH(ROWS); i++) {
        size_t metric = (size_t)(metric_named(ROWS[i].metric) - METRICS);
        struct interval was =
            interval_of_percentile(&before->group.samples[metric], ROWS[i].percent);
        struct interval is = interval_of_percentile(&after->group.samples[metric], ROWS[i].percent);
        struct interval change = interval_of_change(was, is);
        json_t *entry = new_entry(after, was.value, is.value, change);
        field_set_text(entry, "metric", ROWS[i].metric);
        field_set_text(entry, "statistic", ROWS[i].statistic);
        field_set_text(entry, "verdict", verdict_of(change));
        json_array_append_new(changes, entry);
    }
}

static struct interval without_bounds(double value)
{
    return (struct interval){INTERVAL_TOO_FEW, value, NAN, NAN};
}

/* `side` is NULL where a run lacks the region. */
static struct interval measure_gate(struct side *side, size_t index)
{
    if (!side)
        return without_bounds(NAN);
    const struct slo_rule *subject = &side->gates[index].subject;
    if (!subject->metric)
        return without_bounds(summary_missed_percent(side->fields));
    return interval_of_percentile(&side->gate_samples[index], subject->percent);
}

/* A change fails if it is both too large and not plainly chance; with no interval, if it is too
 * large. */
static bool is_tolerated(const struct gate_rule *gate, struct interval change)
{
    const struct metric *metric = gate->subject.metric;
    double worsening = metric && metric->unit == UNIT_PER_SECOND ? -change.value : change.value;
    bool may_be_chance = change.low <= 0 && change.high >= 0 && isfinite(change.high);
    return worsening <= gate->allowed + ROUNDING || may_be_chance;
}

static json_t *judge_gate(size_t index, struct side *before, struct side *after)
{
    const struct gate_rule *gate = &before->gates[index];
    struct interval was = measure_gate(before, index);
    struct interval is = measure_gate(after, index);
    struct interval change = gate->subject.metric ? interval_of_change(was, is)
                                                  : without_bounds((is.value - was.value) / 100);
    bool passed = isfinite(is.value) && (isinf(was.value) || is_tolerated(gate, change));
    if (!isfinite(was.value))
        change = without_bounds(NAN);
    json_t *entry = new_entry(before, was.value, is.value, change);
    field_set_text(entry, "rule", gate->subject.text);
    field_set_flag(entry, "passed", passed);
    if (!after)
        field_set_text(entry, "reason", "the second run lacks this region");
    else if (!passed && !(isfinite(was.value) && isfinite(is.value)))
        field_set_text(entry, "reason",
                       "too many requests failed or were never sent, or there are no samples");
    return entry;
}

static void warn_of_lengths(json_t *warnings, const struct side *before, const struct side *after,
                            const char *key, const char *what)
{
    double was = field_number(json_object_get(before->fields, key), "mean");
    double is = field_number(json_object_get(after->fields, key), "mean");
    if (was > 0 && is > 0 && fabs(is / was - 1) > 0.1)
        WARN(warnings, "the workloads differ: in %s, %s had %.0f tokens on average, and now %.0f",
             after->region, what, was, is);
}

static void warn_of_misses(json_t *warnings, const struct side *before, const struct side *after)
{
    double was = summary_missed_percent(before->fields);
    double is = summary_missed_percent(after->fields);
    if (fmax(was, is) > 1)
        WARN(warnings,
             "in %s, %.3g%% of the requests failed or were never sent, and now %.3g%%; "
             "the rows leave those out",
             after->region, was, is);
}

static bool differ_in(const json_t *before, const json_t *after, const char *key)
{
    return !json_equal(json_object_get(before, key), json_object_get(after, key));
}

static void warn_of_plans(json_t *warnings, const json_t *before, const json_t *after)
{
    static const char *const sections[] = {"prompt", "output", "load"};
    static const char *const manners[] = {"model", "api", "connection", "stream", "http"};
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        if (differ_in(before, after, sections[i]))
            WARN(warnings, "the workloads differ in their `%s`", sections[i]);
    }
    const json_t *was = json_array_get(json_object_get(before, "targets"), 0);
    const json_t *is = json_array_get(json_object_get(after, "targets"), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(manners); i++) {
        if (differ_in(was, is, manners[i]))
            WARN(warnings, "the targets differ in their `%s`", manners[i]);
    }
}

static bool is_file(const struct compared_run *run)
{
    return field_is_set(summary_plan(run->summary), "from_file");
}

static void warn_of_runs(json_t *warnings, const struct compared_run runs[2])
{
    for (size_t i = 0; i < 2; i++) {
        if (!field_is(runs[i].run, "state", "complete"))
            WARN(warnings, "the %s run is %s", i ? "second" : "first",
                 field_text(runs[i].run, "state"));
    }
    if (is_file(&runs[1]))
        WARN(warnings, "a records file lacks unsent requests; "
                       "give the second run by its number to count them");
    else if (!is_file(&runs[0]))
        warn_of_plans(warnings, summary_plan(runs[0].summary), summary_plan(runs[1].summary));
}

/* `after` is NULL if the second run lacks this side. */
static void compare_side(json_t *comparison, struct side *before, struct side *after)
{
    json_t *warnings = json_object_get(comparison, "warnings");
    if (after) {
        add_changes(json_object_get(comparison, "changes"), before, after);
        warn_of_lengths(warnings, before, after, "input_tokens", "prompts");
        warn_of_lengths(warnings, before, after, "output_tokens", "answers");
        warn_of_misses(warnings, before, after);
    } else {
        WARN(warnings, "only the first run has %s in %s", before->target, before->region);
    }
    for (size_t gate = 0; gate < before->gate_count; gate++)
        json_array_append_new(json_object_get(comparison, "gates"),
                              judge_gate(gate, before, after));
}

static struct side *counterpart(const struct sides *others, const struct side *side, bool by_name)
{
    return find_side(others, by_name ? side->target : NULL, side->region);
}

static void compare_sides(json_t *comparison, const struct sides sides[2], bool by_name)
{
    for (size_t i = 0; i < sides[0].count; i++) {
        struct side *before = &sides[0].items[i];
        compare_side(comparison, before, counterpart(&sides[1], before, by_name));
    }
    for (size_t i = 0; i < sides[1].count; i++) {
        const struct side *after = &sides[1].items[i];
        if (!counterpart(&sides[0], after, by_name))
            WARN(json_object_get(comparison, "warnings"), "only the second run has %s in %s",
                 after->target, after->region);
    }
}

static json_t *identify(const struct compared_run *run)
{
    const json_t *fields = json_object_get(run->summary, "run");
    json_t *id = is_file(run) ? json_null() : json_object_get(fields, "id");
    return json_pack("{sO sO sO}", "id", id, "name", json_object_get(fields, "name"), "started_at",
                     json_object_get(fields, "started_at"));
}

/* A records file does not say what kind of loop it was, so it counts as the other run does. Two
 * files count as open loops, so that no lag is hidden. */
static bool counts_from_due(const struct compared_run runs[2])
{

    for (size_t i = 0; i < 2; i++) {
        if (!field_is(json_object_get(summary_plan(runs[i].summary), "load"), "arrival", "closed"))
            return true;
    }
    return is_file(&runs[0]) && is_file(&runs[1]);
}

json_t *comparison_make(const struct compared_run runs[2], const struct gate_rule *gates,
                        size_t gate_count, struct error *error)
{
    struct side pattern = {
        .gates = gates, .gate_count = gate_count, .open_loop = counts_from_due(runs)};
    struct sides sides[2] = {0};
    json_t *comparison = NULL;
    if (gather(&sides[0], &runs[0], pattern, error) &&
        (sides[0].count > 0 || FAIL(error, "the first run measured nothing")) &&
        gather(&sides[1], &runs[1], pattern, error)) {
        comparison = json_pack("{si so so s[] s[] s[]}", "format", 1, "before", identify(&runs[0]),
                               "after", identify(&runs[1]), "warnings", "changes", "gates");
        warn_of_runs(json_object_get(comparison, "warnings"), runs);
        /* Two runs of one target each are compared whatever the targets are called. */
        bool by_name =
            summary_target_count(runs[0].summary) + summary_target_count(runs[1].summary) > 2;
        compare_sides(comparison, sides, by_name);
    }
    release(&sides[0]);
    release(&sides[1]);
    return comparison;
}

bool comparison_passed(const json_t *comparison)
{
    return fields_all_flagged(json_object_get(comparison, "gates"), "passed");
}
