#include "coordinator/analysis/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/input/quantity.h"
#include "common/memory.h"
#include "coordinator/analysis/comparison_warnings.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/statistics/confidence_interval.h"
#include "coordinator/store/records.h"

enum {
    MOST_UNSENT_SAMPLES = 1000 * 1000
};

/* So that a change of exactly what a gate allows passes it. */
static const double ROUNDING = 1e-9;

enum change_kind {
    CHANGE_UNCLEAR, /* its interval includes zero */
    CHANGE_SLOWER,
    CHANGE_FASTER,
    CHANGE_TOO_FEW,  /* there is no interval, for lack of samples */
    CHANGE_UNSTEADY, /* there is no interval, because the samples are correlated */
};

static const char *const CHANGE_KIND_NAMES[] = {
    [CHANGE_UNCLEAR] = "unclear", [CHANGE_SLOWER] = "slower",     [CHANGE_FASTER] = "faster",
    [CHANGE_TOO_FEW] = "too few", [CHANGE_UNSTEADY] = "unsteady",
};

/* The figures that every comparison shows. */
static const struct {
    enum metric_id metric;
    enum percentile percentile;
} COMPARED_FIGURES[] = {
    {METRIC_TTFT, PERCENTILE_50}, {METRIC_TTFT, PERCENTILE_95}, {METRIC_TPOT, PERCENTILE_50},
    {METRIC_TPOT, PERCENTILE_95}, {METRIC_E2E, PERCENTILE_50},  {METRIC_E2E, PERCENTILE_95},
};

struct gate_settings {
    const struct gate_rule *rules;
    size_t count;
    bool open_loop;
};

/* One run's requests to one target from one region. */
struct side {
    const char *target;
    const struct group_summary *region;
    struct group group;
    struct downsampler downsampler;
    struct samples *gate_samples; /* one for each gate */
};

/* All the sides of one run. */
struct sides {
    const struct gate_settings *gates;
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
            text_equals(sides->items[i].region->name, region))
            return &sides->items[i];
    }
    return NULL;
}

static void add_record(void *argument, const struct record *record)
{
    const struct sides *sides = argument;
    const struct gate_settings *gates = sides->gates;
    struct side *side = find_side(sides, record->target, record->region);
    if (!side || record->warmup == 1)
        return;
    bool is_kept = downsampler_keeps_next(&side->downsampler);
    group_add(&side->group, record, is_kept);
    for (size_t i = 0; i < gates->count; i++)
        slo_observe(&gates->rules[i].subject, &side->gate_samples[i], record, gates->open_loop,
                    is_kept ? record->due_us : UNTIMED);
}

static void add_side(struct sides *sides, const char *target, const struct group_summary *region,
                     int64_t all_requests)
{
    const struct gate_settings *gates = sides->gates;
    struct side side = {
        .target = target,
        .region = region,
        .downsampler = downsampler_for_part(region->requests.sent, all_requests),
        .gate_samples = memory_new(gates->count, sizeof *side.gate_samples),
    };
    int64_t unsent = least(region->requests.unsent, MOST_UNSENT_SAMPLES);
    for (size_t i = 0; i < gates->count; i++)
        slo_observe_unsent(&gates->rules[i].subject, &side.gate_samples[i], unsent);
    sides->items = memory_grow(sides->items, &sides->capacity, sides->count + 1, sizeof side);
    sides->items[sides->count++] = side;
}

static bool sides_read(struct sides *sides, const struct compared_run *run, struct error *error)
{
    for (size_t i = 0; i < run->summary->target_count; i++) {
        const struct target_summary *target = &run->summary->targets[i];
        const struct group_list *regions = &target->groups[BY_REGION];
        for (size_t region = 0; region < regions->count; region++)
            add_side(sides, target->name, &regions->items[region], run->run->measured);
    }
    return records_visit(run->database, run->run->id, RECORDS_IN_ANY_ORDER, add_record, sides,
                         error);
}

static void sides_fini(struct sides *sides)
{
    for (size_t i = 0; i < sides->count; i++) {
        struct side *side = &sides->items[i];
        group_fini(&side->group);
        for (size_t gate = 0; gate < sides->gates->count; gate++)
            samples_fini(&side->gate_samples[gate]);
        free(side->gate_samples);
    }
    free(sides->items);
}

static bool has_bounds(struct interval change)
{
    return isfinite(change.low + change.high);
}

static struct difference make_difference(const struct side *side, double before, double after,
                                         struct interval change, struct arena *arena)
{
    return (struct difference){
        .target = arena_copy_text(arena, side->target),
        .region = arena_copy_text(arena, side->region->name),
        .before = reported_figure(before),
        .after = reported_figure(after),
        .change = isfinite(change.value) ? change.value : NAN,
        .change_bounds = has_bounds(change) ? (struct bounds){change.low, change.high}
                                            : (struct bounds){NAN, NAN},
    };
}

static enum change_kind kind_of_change(struct interval change)
{
    if (!has_bounds(change))
        return change.quality == INTERVAL_CORRELATED ? CHANGE_UNSTEADY : CHANGE_TOO_FEW;
    if (change.low > 0)
        return CHANGE_SLOWER;
    return change.high < 0 ? CHANGE_FASTER : CHANGE_UNCLEAR;
}

static void add_changes(struct comparison *comparison, struct side *before, struct side *after)
{
    struct arena *arena = &comparison->arena;
    for (size_t i = 0; i < ARRAY_LENGTH(COMPARED_FIGURES); i++) {
        enum metric_id metric = COMPARED_FIGURES[i].metric;
        struct percentile_definition percentile = PERCENTILES[COMPARED_FIGURES[i].percentile];
        struct interval was =
            interval_of_percentile(&before->group.samples[metric], percentile.percent);
        struct interval is =
            interval_of_percentile(&after->group.samples[metric], percentile.percent);
        struct interval change = interval_of_change(was, is);
        comparison->changes = arena_grow(arena, comparison->changes, comparison->change_count,
                                         sizeof *comparison->changes);
        comparison->changes[comparison->change_count++] = (struct metric_change){
            .difference = make_difference(after, was.value, is.value, change, arena),
            .metric = METRICS[metric].name,
            .statistic = percentile.name,
            .kind = CHANGE_KIND_NAMES[kind_of_change(change)],
        };
    }
}

static struct interval without_bounds(double value)
{
    return (struct interval){INTERVAL_TOO_FEW, value, NAN, NAN};
}

/* `side` is NULL where a run lacks the region. */
static struct interval measure_gate(const struct gate_settings *gates, size_t index,
                                    struct side *side)
{
    const struct slo_rule *subject = &gates->rules[index].subject;
    if (!side)
        return without_bounds(NAN);
    if (!subject->metric)
        return without_bounds(requests_missed_percent(&side->region->requests));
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

static struct gate_result judge_gate(const struct gate_settings *gates, size_t index,
                                     struct side *before, struct side *after, struct arena *arena)
{
    const struct gate_rule *gate = &gates->rules[index];
    struct interval was = measure_gate(gates, index, before);
    struct interval is = measure_gate(gates, index, after);
    struct interval change = gate->subject.metric ? interval_of_change(was, is)
                                                  : without_bounds((is.value - was.value) / 100);
    bool passed = isfinite(is.value) && (isinf(was.value) || is_tolerated(gate, change));
    if (!isfinite(was.value))
        change = without_bounds(NAN);
    struct gate_result result = {
        .difference = make_difference(before, was.value, is.value, change, arena),
        .rule = arena_copy_text(arena, gate->subject.text),
        .passed = passed,
    };
    if (!after)
        result.reason = "the second run lacks this region";
    else if (!passed && !(isfinite(was.value) && isfinite(is.value)))
        result.reason = "too many requests failed or were never sent, or there are no samples";
    return result;
}

/* `after` is NULL if the second run lacks this side. */
static void compare_side(struct comparison *comparison, const struct gate_settings *gates,
                         struct side *before, struct side *after)
{
    if (after) {
        add_changes(comparison, before, after);
        comparison_warn_of_region(comparison, before->region, after->region);
    } else {
        comparison_warn_of_unmatched(comparison, "first", before->target, before->region->name);
    }
    for (size_t i = 0; i < gates->count; i++) {
        struct gate_result result = judge_gate(gates, i, before, after, &comparison->arena);
        comparison->gates = arena_grow(&comparison->arena, comparison->gates,
                                       comparison->gate_count, sizeof result);
        comparison->gates[comparison->gate_count++] = result;
    }
}

static struct side *counterpart(const struct sides *others, const struct side *side, bool by_name)
{
    return find_side(others, by_name ? side->target : NULL, side->region->name);
}

static void compare_sides(struct comparison *comparison, const struct sides *before,
                          const struct sides *after, bool by_name)
{
    for (size_t i = 0; i < before->count; i++) {
        struct side *side = &before->items[i];
        compare_side(comparison, before->gates, side, counterpart(after, side, by_name));
    }
    for (size_t i = 0; i < after->count; i++) {
        const struct side *side = &after->items[i];
        if (!counterpart(before, side, by_name))
            comparison_warn_of_unmatched(comparison, "second", side->target, side->region->name);
    }
}

static struct run_identity identify(const struct summary *summary, struct arena *arena)
{
    return (struct run_identity){
        .has_id = !summary->is_from_file,
        .id = summary->run.id,
        .name = arena_copy_text(arena, summary->run.name),
        .started_at = summary->run.started_at,
    };
}

/* A records file does not say what kind of loop it was, so it counts as the other run does. Two
 * files count as open loops, so that no lag is hidden. */
static bool counts_as_open_loop(const struct summary *first, const struct summary *second)
{
    return first->plan.open_loop || second->plan.open_loop ||
           (first->is_from_file && second->is_from_file);
}

bool comparison_make(struct comparison *comparison, const struct compared_run runs[2],
                     const struct gate_rule *gates, size_t gate_count, struct error *error)
{
    const struct summary *first = runs[0].summary;
    const struct summary *second = runs[1].summary;
    struct gate_settings settings = {gates, gate_count, counts_as_open_loop(first, second)};
    struct sides before = {.gates = &settings};
    struct sides after = {.gates = &settings};
    *comparison = (struct comparison){0};
    bool read = sides_read(&before, &runs[0], error) &&
                (before.count > 0 || FAIL(error, "the first run measured nothing")) &&
                sides_read(&after, &runs[1], error);
    if (read) {
        comparison->before = identify(first, &comparison->arena);
        comparison->after = identify(second, &comparison->arena);
        comparison_warn_of_runs(comparison, first, second);
        /* Two runs of one target each are compared whatever the targets are called. */
        bool by_name = first->target_count > 1 || second->target_count > 1;
        compare_sides(comparison, &before, &after, by_name);
    }
    sides_fini(&before);
    sides_fini(&after);
    return read;
}

void comparison_fini(struct comparison *comparison)
{
    arena_fini(&comparison->arena);
}

bool comparison_passed(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->gate_count; i++) {
        if (!comparison->gates[i].passed)
            return false;
    }
    return true;
}
