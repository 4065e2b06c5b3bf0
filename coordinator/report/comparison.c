#include "coordinator/report/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/fields.h"
#include "common/input/quantity.h"
#include "common/memory.h"
#include "coordinator/report/summary.h"
#include "coordinator/statistics/interval.h"
#include "coordinator/store/records.h"

enum {
    MOST_UNSENT_SAMPLES = 1000 * 1000
};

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
    struct thinning thinning;
    struct samples *gate_samples;
};

static const double ROUNDING = 1e-9;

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
    return subject->subject == SLO_ERRORS ||
           (subject->subject == SLO_PERCENTILE && subject->metric->value) ||
           FAIL(error, "it takes `errors`, or a percentile of a request's own metric, such as ttft "
                       "or tpot");
}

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
    bool is_kept = thinning_keeps_next(&side->thinning);
    group_add(&side->group, record, is_kept);
    for (size_t i = 0; i < side->gate_count; i++)
        slo_observe(&side->gates[i].subject, &side->gate_samples[i], record, side->open_loop,
                    is_kept ? record->due_us : UNTIMED);
}

static const json_t *plan_of(const struct compared_run *run)
{
    return json_object_get(json_object_get(run->summary, "run"), "plan");
}

static bool gather(struct sides *sides, const struct compared_run *run, struct side pattern,
                   struct error *error)
{
    for (size_t target = 0; target < summary_target_count(run->summary); target++) {
        json_t *group = NULL;
        pattern.target = summary_target_name(run->summary, target);
        json_object_foreach (json_object_get(summary_target(run->summary, target), "regions"),
                             pattern.region, group) {
            pattern.fields = group;
            pattern.thinning = thinning_for_part(field_integer(group, "requests"),
                                                 field_integer(run->run, "measured"));
            pattern.gate_samples = memory_new(pattern.gate_count, sizeof *pattern.gate_samples);
            for (size_t gate = 0; gate < pattern.gate_count; gate++)
                slo_observe_unsent(&pattern.gates[gate].subject, &pattern.gate_samples[gate],
                                   least(field_integer(group, "unsent"), MOST_UNSENT_SAMPLES));
            sides->items =
                memory_grow(sides->items, &sides->capacity, sides->count + 1, sizeof pattern);
            sides->items[sides->count++] = pattern;
        }
    }
    return records_visit(run->database, field_integer(run->run, "id"), RECORDS_IN_ANY_ORDER,
                         add_record, sides, error);
}

static void release(struct sides *sides)
{
    for (struct side *side = sides->items; side && side < sides->items + sides->count; side++) {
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
    field_set_number(entry, "before", rounded_to_thousandths(before));
    field_set_number(entry, "after", rounded_to_thousandths(after));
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
        json_object_update_new(entry, json_pack("{ss ss ss}", "metric", ROWS[i].metric, "statistic",
                                                ROWS[i].statistic, "verdict", verdict_of(change)));
        json_array_append_new(changes, entry);
    }
}

static double error_percent(const struct side *side)
{
    double wanted = (double)(side->group.requests - side->group.cancelled +
                             field_integer(side->fields, "unsent"));
    return 100 * (wanted - (double)side->group.ok) / wanted;
}

/* It fails on a change that is both too large and not plainly chance; with no interval, on the
 * first. */
static json_t *judge_gate(size_t index, struct side *before, struct side *after)
{
    const struct gate_rule *gate = &before->gates[index];
    struct interval was = {INTERVAL_TOO_FEW, error_percent(before), NAN, NAN};
    struct interval is = {INTERVAL_TOO_FEW, after ? error_percent(after) : NAN, NAN, NAN};
    struct interval change = {INTERVAL_TOO_FEW, (is.value - was.value) / 100, NAN, NAN};
    double worse = 1;
    if (gate->subject.metric) {
        was = interval_of_percentile(&before->gate_samples[index], gate->subject.percent);
        is =
            after ? interval_of_percentile(&after->gate_samples[index], gate->subject.percent) : is;
        change = interval_of_change(was, is);
        worse = gate->subject.metric->unit == UNIT_PER_SECOND ? -1 : 1;
    }
    bool may_be_chance = change.low <= 0 && change.high >= 0 && isfinite(change.high);
    bool is_allowed = worse * change.value <= gate->allowed + ROUNDING;
    bool passed = isfinite(is.value) && (isinf(was.value) || is_allowed || may_be_chance);
    if (!isfinite(was.value))
        change = (struct interval){INTERVAL_TOO_FEW, NAN, NAN, NAN};
    json_t *entry = new_entry(before, was.value, is.value, change);
    json_object_update_new(entry,
                           json_pack("{ss sb}", "rule", gate->subject.text, "passed", passed));
    if (!passed && !(isfinite(was.value) && isfinite(is.value)))
        field_set_text(entry, "reason",
                       after
                           ? "too many requests failed or were never sent, or there are no samples"
                           : "the second run lacks this region");
    return entry;
}

static void warn_of_data(json_t *warnings, const struct side *before, const struct side *after)
{
    static const char *const lengths[][2] = {{"input_tokens", "prompts"},
                                             {"output_tokens", "answers"}};
    for (size_t i = 0; i < ARRAY_LENGTH(lengths); i++) {
        double was = field_number(json_object_get(before->fields, lengths[i][0]), "mean");
        double is = field_number(json_object_get(after->fields, lengths[i][0]), "mean");
        if (was > 0 && is > 0 && fabs(is / was - 1) > 0.1)
            json_array_append_new(
                warnings,
                json_sprintf(
                    "the workloads differ: in %s, %s had %.0f tokens on average, and now %.0f",
                    after->region, lengths[i][1], was, is));
    }
    if (fmax(error_percent(before), error_percent(after)) > 1)
        json_array_append_new(
            warnings, json_sprintf("in %s, %.3g%% of the requests failed or were never sent, and "
                                   "now %.3g%%; the rows leave those out",
                                   after->region, error_percent(before), error_percent(after)));
}

static void warn_of_plans(json_t *warnings, const struct compared_run runs[2])
{
    static const char *const sections[] = {"prompt", "output", "load"};
    static const char *const manners[] = {"model", "api", "connection", "stream", "http"};
    const json_t *plans[] = {plan_of(&runs[0]), plan_of(&runs[1])};
    for (size_t i = 0; i < 2; i++) {
        if (!field_is(runs[i].run, "state", "complete"))
            json_array_append_new(warnings, json_sprintf("the %s run is %s", i ? "second" : "first",
                                                         field_text(runs[i].run, "state")));
    }
    if (field_is_set(plans[1], "from_file"))
        json_array_append_new(warnings, json_string("a records file lacks unsent requests; give "
                                                    "the second run by its number to count them"));
    if (field_is_set(plans[0], "from_file") || field_is_set(plans[1], "from_file"))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        if (!json_equal(json_object_get(plans[0], sections[i]),
                        json_object_get(plans[1], sections[i])))
            json_array_append_new(warnings,
                                  json_sprintf("the workloads differ in their `%s`", sections[i]));
    }
    const json_t *was = json_array_get(json_object_get(plans[0], "targets"), 0);
    const json_t *is = json_array_get(json_object_get(plans[1], "targets"), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(manners); i++) {
        if (!json_equal(json_object_get(was, manners[i]), json_object_get(is, manners[i])))
            json_array_append_new(warnings,
                                  json_sprintf("the targets differ in their `%s`", manners[i]));
    }
}

/* Two runs of one target each are compared whatever the targets are called. */
static void compare_sides(json_t *comparison, const struct sides sides[2], bool by_name)
{
    json_t *warnings = json_object_get(comparison, "warnings");
    for (size_t run = 0; run < 2; run++) {
        for (size_t i = 0; i < sides[run].count; i++) {
            struct side *side = &sides[run].items[i];
            struct side *other =
                find_side(&sides[1 - run], by_name ? side->target : NULL, side->region);
            if (!other)
                json_array_append_new(warnings, json_sprintf("only the %s run has %s in %s",
                                                             run ? "second" : "first", side->target,
                                                             side->region));
            if (run == 0 && other) {
                add_changes(json_object_get(comparison, "changes"), side, other);
                warn_of_data(warnings, side, other);
            }
            for (size_t gate = 0; run == 0 && gate < side->gate_count; gate++)
                json_array_append_new(json_object_get(comparison, "gates"),
                                      judge_gate(gate, side, other));
        }
    }
}

static json_t *identify(const struct compared_run *run)
{
    const json_t *fields = json_object_get(run->summary, "run");
    bool is_file = field_is_set(plan_of(run), "from_file");
    return json_pack("{sO sO sO}", "id", is_file ? json_null() : json_object_get(fields, "id"),
                     "name", json_object_get(fields, "name"), "started_at",
                     json_object_get(fields, "started_at"));
}

/* A records file does not say what kind of loop it was, so it counts as the other run does. Two
 * files count as open loops, so that no lag is hidden. */
static bool counts_from_due(const struct compared_run runs[2])
{
    bool are_files = true;
    for (size_t i = 0; i < 2; i++) {
        if (!field_is(json_object_get(plan_of(&runs[i]), "load"), "arrival", "closed"))
            return true;
        are_files &= field_is_set(plan_of(&runs[i]), "from_file");
    }
    return are_files;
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
        warn_of_plans(json_object_get(comparison, "warnings"), runs);
        compare_sides(
            comparison, sides,
            summary_target_count(runs[0].summary) + summary_target_count(runs[1].summary) > 2);
    }
    release(&sides[0]);
    release(&sides[1]);
    return comparison;
}

bool comparison_passed(const json_t *comparison)
{
    return fields_all_flagged(json_object_get(comparison, "gates"), "passed");
}
