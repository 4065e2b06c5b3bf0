#include "coordinator/analysis/comparison_gates.h"

#include <string.h>

#include "common/input/quantity.h"
#include "common/memory.h"
#include "coordinator/analysis/comparison_changes.h"
#include "coordinator/analysis/comparison_warnings.h"

/* So that a change of exactly what a gate allows passes it. */
static const double ROUNDING = 1e-9;

/* A gate may also name any throughput or cost by its key. */
static const struct {
    const char *name;
    enum figure_id figure;
} SHORT_NAMES[] = {
    {"throughput", FIGURE_OUTPUT_RATE},
    {"goodput", FIGURE_GOODPUT},
    {"cost", FIGURE_COST_PER_MILLION_OUTPUT},
};

/* The gates between the baseline and one other alternative. */
struct judging {
    struct comparison *comparison;
    const struct gate_rules *gates;
    const struct alternative *before;
    const struct alternative *after; /* may be NULL */
    size_t position;
};

static const struct figure *figure_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(SHORT_NAMES); i++) {
        if (text_equals(SHORT_NAMES[i].name, name))
            return &FIGURES[SHORT_NAMES[i].figure];
    }
    const struct figure *figure = figure_with_key(name);
    bool may_gate =
        figure && (figure->kind == FIGURE_IS_THROUGHPUT || figure->kind == FIGURE_IS_COST);
    return may_gate ? figure : NULL;
}

/* It may overwrite `words`. */
static bool parse_subject(struct gate_rule *gate, char *words, struct error *error)
{
    char *name = g_strstrip(g_ascii_strdown(words, -1));
    gate->figure = figure_named(name);
    g_free(name);
    if (gate->figure)
        return true;
    const struct slo_rule *subject = &gate->subject;
    bool is_known = slo_parse_subject(&gate->subject, words, error);
    if (!is_known && subject->metric)
        return false;
    if (is_known && (slo_is_on_share(subject) ||
                     (subject->subject == SLO_PERCENTILE && subject->metric->value)))
        return true;
    return FAIL(error, "it takes `throughput`, `goodput`, `cost`, `errors`, `bad_answers`, or a "
                       "percentile of a request's own metric, such as `ttft p95`");
}

bool comparison_parse_gate(struct gate_rule *gate, const char *text, struct error *error)
{
    char words[sizeof gate->subject.text];
    *gate = (struct gate_rule){0};
    text_clean(gate->subject.text, sizeof gate->subject.text, text);
    memcpy(words, gate->subject.text, sizeof words);
    char *share = strrchr(words, ' ');
    if (!share || !text_ends_with(share, "%"))
        return FAIL(error, "expected a rule such as 'ttft p95 10%%', 'throughput 5%%' or "
                           "'errors 1%%'");
    words[strlen(words) - 1] = '\0';
    *share++ = '\0';
    if (!quantity_number(share, &gate->allowed, error))
        return false;
    gate->allowed /= 100;
    return parse_subject(gate, words, error);
}

static bool is_better_higher(const struct gate_rule *gate)
{
    if (gate->figure)
        return figure_is_better_higher(gate->figure);
    return gate->subject.metric && gate->subject.metric->unit == UNIT_PER_SECOND;
}

/* A change fails if it is both too large and not plainly chance; with no interval, if it is too
 * large. */
static bool is_tolerated(const struct gate_rule *gate, struct interval change)
{
    double worsening = is_better_higher(gate) ? -change.value : change.value;
    bool may_be_chance = change.low <= 0 && change.high >= 0 && isfinite(change.high);
    return worsening <= gate->allowed + ROUNDING || may_be_chance;
}

static void add_result(struct comparison *comparison, const struct gate_rule *gate,
                       struct gate_result result)
{
    struct arena *arena = &comparison->arena;
    result.rule = arena_copy_text(arena, gate->subject.text);
    result.figure = gate->figure ? gate->figure->key : NULL;
    comparison->gates = arena_grow(arena, comparison->gates, comparison->gate_count, sizeof result);
    comparison->gates[comparison->gate_count++] = result;
}

static struct difference_place whole_target(const struct judging *judging)
{
    return (struct difference_place){judging->position, NAN, judging->before->target, ALL_GROUP};
}

static void fail_without_figures(const struct judging *judging, const struct gate_rule *gate,
                                 const char *reason)
{
    struct difference nothing = difference_make(
        whole_target(judging), NAN, NAN, interval_without_bounds(NAN), &judging->comparison->arena);
    add_result(judging->comparison, gate,
               (struct gate_result){.difference = nothing, .reason = reason});
}

static const char *describe_lack(const struct judging *judging, const char *what)
{
    return arena_format(&judging->comparison->arena, "the %s run lacks this %s",
                        comparison_ordinal(judging->position), what);
}

/* `region` is NULL where a run lacks it. */
static struct interval measure_gate(const struct judging *judging, size_t index,
                                    const struct region_measurement *region)
{
    if (!region)
        return interval_without_bounds(NAN);
    enum slo_subject subject = judging->gates->items[index].subject.subject;
    if (subject == SLO_ERRORS)
        return interval_without_bounds(requests_missed_percent(&region->group->requests));
    if (subject == SLO_BAD_ANSWERS)
        return interval_without_bounds(requests_bad_percent(&region->group->requests));
    return region->gates[index];
}

/* Whether it had answers that the check could have been put to, and none was. */
static bool lacks_check(const struct request_counts *counts, size_t check)
{
    return counts->checked_by_check[check] == 0 && requests_due_for_check(counts, check) > 0;
}

/* NULL unless it was checked for less than the other was. */
static const char *describe_missing_check(const struct alternative *alternative,
                                          const struct request_counts *own,
                                          const struct request_counts *other, struct arena *arena)
{
    if (own->checked == 0)
        return arena_format(arena, "%s has no checked answer", alternative->title);
    for (size_t check = 0; check < CHECK_COUNT; check++) {
        if (lacks_check(own, check) && other->checked_by_check[check] > 0)
            return arena_format(arena, "the checks differ: `%s` applied to no answer of %s",
                                CHECK_NAMES[check], alternative->title);
    }
    return NULL;
}

/* NULL if their shares of bad answers can be compared. */
static const char *why_checks_differ(const struct judging *judging,
                                     const struct request_counts *before,
                                     const struct request_counts *after)
{
    struct arena *arena = &judging->comparison->arena;
    const char *reason = describe_missing_check(judging->before, before, after, arena);
    return reason ? reason : describe_missing_check(judging->after, after, before, arena);
}

static void judge_in_region(const struct judging *judging, size_t index, double step,
                            const struct region_measurement *before,
                            const struct region_measurement *after)
{
    const struct gate_rule *gate = &judging->gates->items[index];
    struct interval was = measure_gate(judging, index, before);
    struct interval is = measure_gate(judging, index, after);
    struct interval change = gate->subject.metric
                                 ? interval_of_change(was, is)
                                 : interval_without_bounds((is.value - was.value) / 100);
    bool passed = isfinite(is.value) && (isinf(was.value) || is_tolerated(gate, change));
    if (!isfinite(was.value))
        change = interval_without_bounds(NAN);
    struct difference_place place = {judging->position, step, judging->before->target,
                                     before->group->name};
    struct gate_result result = {
        .difference = difference_make(place, reported_figure(was.value), reported_figure(is.value),
                                      change, &judging->comparison->arena),
    };
    if (!after)
        result.reason = describe_lack(judging, "region");
    else if (gate->subject.subject == SLO_BAD_ANSWERS)
        result.reason =
            why_checks_differ(judging, &before->group->requests, &after->group->requests);
    else if (!passed && !(isfinite(was.value) && isfinite(is.value)))
        result.reason = "too many requests failed or were never sent, or there are no samples";
    result.passed = passed && !result.reason;
    add_result(judging->comparison, gate, result);
}

/* `after` is NULL if the other run lacks the target. */
static void judge_in_regions(const struct judging *judging, const struct measurement *before,
                             const struct measurement *after)
{
    for (size_t i = 0; i < before->region_count; i++) {
        const struct region_measurement *region = &before->regions[i];
        const struct region_measurement *counterpart =
            after ? measurement_region(after, region->group->name) : NULL;
        for (size_t gate = 0; gate < judging->gates->count; gate++) {
            if (!judging->gates->items[gate].figure)
                judge_in_region(judging, gate, before->step, region, counterpart);
        }
    }
}

static void fail_gates_on_regions(const struct judging *judging, const char *reason)
{
    for (size_t i = 0; i < judging->gates->count; i++) {
        if (!judging->gates->items[i].figure)
            fail_without_figures(judging, &judging->gates->items[i], reason);
    }
}

/* Past the baseline's own limit, latency is only the length of a queue, so those steps are left
 * out. A capacity search chooses its own steps, so it may lack some. */
static void judge_in_steps(const struct judging *judging)
{
    const struct alternative *before = judging->before;
    const struct alternative *after = judging->after;
    bool has_fixed_steps = alternatives_share_parameter(before, after) &&
                           !before->summary->sweep.is_capacity_search &&
                           !after->summary->sweep.is_capacity_search;
    size_t results_before = judging->comparison->gate_count;
    for (size_t i = 0; i < before->step_count; i++) {
        const struct measurement *step = &before->steps[i];
        const struct measurement *match = alternative_matching_step(after, before, step);
        if (!measurement_passed(step))
            continue;
        if (match && match->is_conclusive) {
            judge_in_regions(judging, step, match);
        } else if (has_fixed_steps) {
            const char *reason =
                arena_format(&judging->comparison->arena, "%s did not measure %s %.10g to its end",
                             after->title, before->summary->sweep.parameter, step->step);
            fail_gates_on_regions(judging, reason);
        }
    }
    if (judging->comparison->gate_count == results_before)
        fail_gates_on_regions(judging, "the sweeps share no step at which the baseline passed");
}

static const char *describe_unknown(const struct alternative *alternative, enum figure_id figure,
                                    struct arena *arena)
{
    const struct measurement *step = alternative->chosen;
    const char *lack = "no counts of all its tokens from the server";
    if (step->all->requests.ok == 0)
        lack = "no successful request";
    else if (FIGURES[figure].kind == FIGURE_IS_COST && !step->planned->priced &&
             step->planned->price_per_hour == 0)
        lack = "no price";
    else if (figure == FIGURE_GOODPUT)
        lack = "no goodput, since no SLO rule bounds its single requests";
    else if (FIGURES[figure].is_per_gpu && step->planned->gpus == 0)
        lack = "no price.gpus";
    return arena_format(arena, "%s has %s", alternative->title, lack);
}

/* NULL if it can be judged. */
static const char *why_unjudged(const struct judging *judging, enum figure_id figure)
{
    struct arena *arena = &judging->comparison->arena;
    const struct measurement *before = judging->before->chosen;
    const struct measurement *after = judging->after->chosen;
    if (isnan(before->figures[figure].value))
        return describe_unknown(judging->before, figure, arena);
    if (isnan(after->figures[figure].value))
        return describe_unknown(judging->after, figure, arena);
    if (judging->before->kind == LOAD_SWEEP && !measurements_share_slo(before, after))
        return "the SLOs differ, so the best steps were not chosen alike";
    if (FIGURES[figure].kind == FIGURE_IS_THROUGHPUT && before->figures[figure].value == 0 &&
        after->figures[figure].value == 0)
        return "it is zero in both";
    return measurements_mismatch(before, after, figure);
}

static void judge_figure(const struct judging *judging, const struct gate_rule *gate)
{
    const struct measurement *before = judging->before->chosen;
    const struct measurement *after = judging->after->chosen;
    enum figure_id figure = figure_for_kind((enum figure_id)(gate->figure - FIGURES),
                                            judging->comparison->sends_documents);
    struct interval change = measurements_change(before, after, figure);
    struct gate_result result = {
        .difference =
            difference_make(whole_target(judging), before->figures[figure].value,
                            after->figures[figure].value, change, &judging->comparison->arena),
        .reason = why_unjudged(judging, figure),
    };
    result.passed = !result.reason && is_tolerated(gate, change);
    add_result(judging->comparison, gate, result);
}

/* NULL if both have a step to compare. */
static const char *why_without_steps(const struct judging *judging)
{
    if (judging->before->chosen && judging->after->chosen)
        return NULL;
    if (judging->before->kind == PROMPT_SWEEP)
        return "the sweeps share no prompt length";
    const struct alternative *lacking = judging->before->chosen ? judging->after : judging->before;
    return arena_format(&judging->comparison->arena, "%s has no best step", lacking->title);
}

static void judge_figures(const struct judging *judging)
{
    const char *obstacle =
        judging->after ? why_without_steps(judging) : describe_lack(judging, "target");
    for (size_t i = 0; i < judging->gates->count; i++) {
        const struct gate_rule *gate = &judging->gates->items[i];
        if (!gate->figure)
            continue;
        if (judging->after && !obstacle)
            judge_figure(judging, gate);
        else
            fail_without_figures(judging, gate, obstacle);
    }
}

void comparison_judge_gates(struct comparison *comparison, const struct gate_rules *gates,
                            const struct alternative *before, const struct alternative *after,
                            size_t position)
{
    struct judging judging = {comparison, gates, before, after, position};
    if (before->kind == PLAIN_RUN)
        judge_in_regions(&judging, before->steps, after ? after->steps : NULL);
    else if (after)
        judge_in_steps(&judging);
    else
        fail_gates_on_regions(&judging, describe_lack(&judging, "target"));
    judge_figures(&judging);
}
