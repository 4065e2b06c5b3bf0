#include "coordinator/analysis/comparison_changes.h"

#include "common/memory.h"
#include "coordinator/spec/prices.h"

/* What is compared between the steps that two sweeps have in common. */
static const enum figure_id STEP_FIGURES[] = {FIGURE_OUTPUT_RATE, FIGURE_TTFT_P95, FIGURE_TPOT_P50};

static double finite_or_nan(double value)
{
    return isfinite(value) ? value : NAN;
}

struct difference difference_make(struct difference_place place, double before, double after,
                                  struct interval change, struct arena *arena)
{
    return (struct difference){
        .run = (int64_t)place.run,
        .step = place.step,
        .target = arena_copy_text(arena, place.target),
        .region = arena_copy_text(arena, place.region),
        .before = finite_or_nan(before),
        .after = finite_or_nan(after),
        .change = finite_or_nan(change.value),
        .change_bounds = interval_has_bounds(change) ? (struct bounds){change.low, change.high}
                                                     : (struct bounds){NAN, NAN},
    };
}

static const char *kind_of_change(struct interval change, const char *if_higher,
                                  const char *if_lower)
{
    if (!interval_has_bounds(change))
        return change.quality == INTERVAL_CORRELATED ? "unsteady" : "too few";
    if (change.low > 0)
        return if_higher;
    return change.high < 0 ? if_lower : "unclear";
}

static void add_region_changes(struct comparison *comparison, struct difference_place place,
                               const struct region_measurement *before,
                               const struct region_measurement *after)
{
    struct arena *arena = &comparison->arena;
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        if (FIGURES[i].kind != FIGURE_IS_LATENCY ||
            !metric_applies(&METRICS[FIGURES[i].metric], comparison->sends_documents))
            continue;
        struct interval was = before->latencies[i];
        struct interval is = after->latencies[i];
        struct interval change = interval_of_change(was, is);
        comparison->changes = arena_grow(arena, comparison->changes, comparison->change_count,
                                         sizeof *comparison->changes);
        comparison->changes[comparison->change_count++] = (struct metric_change){
            .difference = difference_make(place, reported_figure(was.value),
                                          reported_figure(is.value), change, arena),
            .metric = METRICS[FIGURES[i].metric].name,
            .statistic = PERCENTILES[FIGURES[i].percentile].name,
            .kind = kind_of_change(change, "slower", "faster"),
        };
    }
}

static void add_changes_by_region(struct comparison *comparison, struct difference_place place,
                                  const struct measurement *before, const struct measurement *after)
{
    place.target = after->planned->name;
    for (size_t i = 0; i < before->region_count; i++) {
        place.region = before->regions[i].group->name;
        const struct region_measurement *counterpart = measurement_region(after, place.region);
        if (counterpart)
            add_region_changes(comparison, place, &before->regions[i], counterpart);
    }
}

/* A latency leaves out the requests that failed, so it is no credit to a run that lost more. */
static bool favours_survivors(const struct figure *figure, struct interval change,
                              const struct measurement *before, const struct measurement *after)
{
    bool is_gain = figure_is_better_higher(figure) ? change.value > 0 : change.value < 0;
    if (!figure_is_percentile(figure) || isnan(change.value))
        return false;
    return is_gain ? measurement_serves_fewer(after, before)
                   : measurement_serves_fewer(before, after);
}

static const char *kind_of_figure_change(const struct figure *figure, struct interval change)
{
    if (isnan(change.value))
        return "unknown";
    return figure_is_better_higher(figure) ? kind_of_change(change, "better", "worse")
                                           : kind_of_change(change, "worse", "better");
}

static const char *title_of(const struct figure *figure, const struct measurement *before,
                            const struct measurement *after, struct arena *arena)
{
    const char *was = before->all->currency;
    const char *is = after->all->currency;
    if (figure->kind != FIGURE_IS_COST || (!was && !is))
        return figure->title;
    if (was && is && !currencies_match(was, is))
        return arena_format(arena, "%s (%s, %s)", figure->title, was, is);
    return arena_format(arena, "%s (%s)", figure->title, was ? was : is);
}

static void add_figure_change(struct comparison *comparison, struct difference_place place,
                              const struct measurement *before, const struct measurement *after,
                              enum figure_id id)
{
    struct arena *arena = &comparison->arena;
    const struct figure *figure = &FIGURES[id];
    double was = before->figures[id].value;
    double is = after->figures[id].value;
    bool repeats_total =
        figure->is_per_gpu && before->planned->gpus == 1 && after->planned->gpus == 1;
    if ((isnan(was) && isnan(is)) || repeats_total)
        return;
    struct interval change = measurements_change(before, after, id);
    comparison->figures = arena_grow(arena, comparison->figures, comparison->figure_count,
                                     sizeof *comparison->figures);
    comparison->figures[comparison->figure_count++] = (struct figure_change){
        .difference = difference_make(place, was, is, change, arena),
        .figure = figure->key,
        .title = title_of(figure, before, after, arena),
        .kind = favours_survivors(figure, change, before, after)
                    ? "survivors"
                    : kind_of_figure_change(figure, change),
    };
}

static void add_changes_by_step(struct comparison *comparison, struct difference_place place,
                                const struct alternative *before, const struct alternative *after)
{
    for (size_t i = 0; i < before->step_count; i++) {
        const struct measurement *step = &before->steps[i];
        const struct measurement *match = alternative_matching_step(after, before, step);
        if (!match || !match->is_conclusive || !step->is_conclusive)
            continue;
        place.step = step->step;
        for (size_t figure = 0; figure < ARRAY_LENGTH(STEP_FIGURES); figure++)
            add_figure_change(comparison, place, step, match,
                              figure_for_kind(STEP_FIGURES[figure], comparison->sends_documents));
    }
}

void comparison_add_changes(struct comparison *comparison, const struct alternative *before,
                            const struct alternative *after)
{
    struct difference_place place = {after->run, NAN, before->target, ALL_GROUP};
    if (before->chosen && after->chosen) {
        for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++)
            add_figure_change(comparison, place, before->chosen, after->chosen, figure);
    }
    if (before->kind == PLAIN_RUN)
        add_changes_by_region(comparison, place, before->steps, after->steps);
    else
        add_changes_by_step(comparison, place, before, after);
}
