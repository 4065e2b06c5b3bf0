#include "coordinator/analysis/comparison.h"
#include "common/plan/documents.h"

#include "coordinator/analysis/comparison_answer.h"
#include "coordinator/analysis/comparison_changes.h"
#include "coordinator/analysis/comparison_gates.h"
#include "coordinator/analysis/comparison_titles.h"
#include "coordinator/analysis/comparison_warnings.h"

/* The alternatives of one run: one for each of its targets. */
struct run_alternatives {
    struct alternative *items;
    size_t count;
};

bool comparison_accepts(const struct compared_runs *runs, struct error *error)
{
    static const char *const kinds[] = {
        [PLAIN_RUN] = "a single run",
        [LOAD_SWEEP] = "a sweep of the load",
        [PROMPT_SWEEP] = "a sweep of the prompt's length",
    };
    enum run_kind first = run_kind_of(runs->items[0].summary);
    for (size_t i = 1; i < runs->count; i++) {
        enum run_kind kind = run_kind_of(runs->items[i].summary);
        bool sends_documents = plan_sends_documents(&runs->items[i].summary->plan);
        if (sends_documents != plan_sends_documents(&runs->items[0].summary->plan))
            return FAIL(error,
                        "the %s is a run of embeddings or rerank, and the %s generates text, so "
                        "their figures do not mean the same",
                        comparison_ordinal(sends_documents ? i : 0),
                        comparison_ordinal(sends_documents ? 0 : i));
        if (kind != first)
            return FAIL(error,
                        "the first is %s, and the %s is %s. Compare like with like; a step of a "
                        "sweep is a single run, and the sweep's report has its number",
                        kinds[first], comparison_ordinal(i), kinds[kind]);
    }
    return true;
}

/* A records file does not say what kind of loop it was, so it counts as the other runs do. Files
 * alone count as open loops, so that no lag is hidden. */
static bool counts_as_open_loop(const struct compared_runs *runs)
{
    bool are_all_files = true;
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i].summary->plan.open_loop)
            return true;
        are_all_files &= runs->items[i].summary->is_from_file;
    }
    return are_all_files;
}

/* Two runs of one target each are compared whatever the targets are called. NULL if it has none. */
static struct alternative *counterpart(const struct run_alternatives *run,
                                       const struct alternative *alternative)
{
    if (run->count == 1 && alternative->summary->plan.target_count == 1)
        return &run->items[0];
    for (size_t i = 0; i < run->count; i++) {
        if (text_equals(run->items[i].target, alternative->target))
            return &run->items[i];
    }
    return NULL;
}

static const char *outcome_of(const struct measurement *step)
{
    static const char *const outcomes[] = {
        [VERDICT_OK] = "met",
        [VERDICT_NO_DATA] = "no data",
        [VERDICT_MISSED] = "missed",
        [VERDICT_DOWN] = "down",
    };
    if (!step->is_conclusive && step->status != VERDICT_DOWN)
        return "cut short";
    bool has_no_slo = step->status == VERDICT_OK && !step->summary->has_slo_rules;
    return has_no_slo ? "ok" : outcomes[step->status];
}

static double load_of(const struct summary *summary)
{
    const struct plan *plan = &summary->plan;
    if (summary->is_from_file || plan->replays_trace)
        return NAN;
    return plan->open_loop ? plan_peak_rate(plan) : (double)plan_peak_concurrency(plan);
}

static struct compared_step describe_step(const struct measurement *measurement)
{
    struct compared_step step = {
        .has_id = !measurement->summary->is_from_file,
        .id = measurement->summary->run.id,
        .value = measurement->step,
        .load = load_of(measurement->summary),
        .outcome = outcome_of(measurement),
    };
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        step.figures[i] = measurement->figures[i].value;
    return step;
}

static double slo_bound_on(const struct figure *figure, const struct slo_rules *rules)
{
    for (size_t i = 0; figure_is_percentile(figure) && i < rules->count; i++) {
        const struct slo_rule *rule = &rules->items[i];
        if (rule->subject == SLO_PERCENTILE && rule->metric == &METRICS[figure->metric] &&
            rule->percent == PERCENTILES[figure->percentile].percent)
            return rule->bound;
    }
    return NAN;
}

static void add_series(struct comparison *comparison, const struct alternative *alternative,
                       const struct alternative *baseline)
{
    struct arena *arena = &comparison->arena;
    struct compared_series series = {
        .run = (int64_t)alternative->run,
        .target = arena_copy_text(arena, baseline->target),
        .steps = arena_allocate(arena, alternative->step_count, sizeof *series.steps),
        .step_count = alternative->step_count,
        .best = alternative->kind == LOAD_SWEEP && alternative->chosen ? alternative->chosen->step
                                                                       : NAN,
    };
    for (size_t i = 0; i < alternative->step_count; i++) {
        series.steps[i] = describe_step(&alternative->steps[i]);
        if (alternative->steps[i].all->currency)
            series.currency = arena_copy_text(arena, alternative->steps[i].all->currency);
    }
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        series.slo_bounds[i] = slo_bound_on(&FIGURES[i], &alternative->rules);
    if (!isnan(load_of(alternative->summary)))
        series.load_name = alternative->summary->plan.open_loop ? "rate" : "concurrency";
    comparison->series =
        arena_grow(arena, comparison->series, comparison->series_count, sizeof series);
    comparison->series[comparison->series_count++] = series;
}

static void compare_target(struct comparison *comparison, const struct run_alternatives *runs,
                           struct alternative *baseline, const struct gate_rules *gates)
{
    struct alternative_set set = {.items = {baseline}, .count = 1};
    for (size_t i = 1; i < comparison->run_count; i++) {
        struct alternative *other = counterpart(&runs[i], baseline);
        if (other)
            set.items[set.count++] = other;
    }
    alternatives_choose_steps(&set);
    comparison_add_answer(comparison, &set);
    for (size_t i = 0; i < set.count; i++)
        add_series(comparison, set.items[i], baseline);
    for (size_t i = 1; i < comparison->run_count; i++) {
        const struct alternative *other = counterpart(&runs[i], baseline);
        comparison_judge_gates(comparison, gates, baseline, other, i);
        if (!other) {
            comparison_warn_of_unmatched(comparison, baseline, i);
            continue;
        }
        comparison_add_changes(comparison, baseline, other);
        comparison_warn_of_alternatives(comparison, baseline, other);
    }
}

static void compare_alternatives(struct comparison *comparison, const struct run_alternatives *runs,
                                 const struct gate_rules *gates)
{
    for (size_t i = 0; i < runs[0].count; i++)
        compare_target(comparison, runs, &runs[0].items[i], gates);
    for (size_t run = 1; run < comparison->run_count; run++) {
        for (size_t i = 0; i < runs[run].count; i++) {
            if (!counterpart(&runs[0], &runs[run].items[i]))
                comparison_warn_of_unmatched(comparison, &runs[run].items[i], 0);
        }
    }
}

static bool read_alternatives(struct run_alternatives *alternatives,
                              const struct comparison *comparison, const struct compared_runs *runs,
                              const struct measurement_settings *settings, struct error *error)
{
    for (size_t i = 0; i < runs->count; i++) {
        alternatives[i].count = runs->items[i].summary->plan.target_count;
        alternatives[i].items =
            alternatives_read(&runs->items[i], i, comparison->runs[i].title, settings, error);
        if (!alternatives[i].items)
            return false;
    }
    const struct alternative *baseline = alternatives[0].items;
    bool has_baseline = baseline && baseline->step_count > 0 && baseline->steps[0].region_count > 0;
    return has_baseline || FAIL(error, "the first run measured nothing");
}

bool comparison_make(struct comparison *comparison, const struct compared_runs *runs,
                     const struct gate_rules *gates, struct error *error)
{
    *comparison = (struct comparison){
        .sends_documents = plan_sends_documents(&runs->items[0].summary->plan),
        .counts_from_due = counts_as_open_loop(runs),
    };
    comparison_identify_runs(comparison, runs);
    struct arena measurements = {0};
    struct measurement_settings settings = {gates, comparison->counts_from_due, &measurements};
    struct run_alternatives alternatives[MAX_COMPARED_RUNS] = {0};
    bool read = read_alternatives(alternatives, comparison, runs, &settings, error);
    if (read) {
        comparison_warn_of_runs(comparison, runs);
        compare_alternatives(comparison, alternatives, gates);
    }
    arena_fini(&measurements);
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
