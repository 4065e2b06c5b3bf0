#include "coordinator/analysis/comparison_judgement.h"

#include "common/memory.h"
#include "coordinator/analysis/comparison_warnings.h"
#include "coordinator/analysis/lead_rules.h"

/* As shares: a smaller lead is not worth a verdict, and one with no interval must be larger. */
struct least_leads {
    double real;
    double apparent;
};

static const struct least_leads LEAST_IN_SERVICE = {.real = LEAST_LEAD_PERCENT / 100.0,
                                                    .apparent = 0.1};
static const struct least_leads LEAST_IN_LATENCY = {.real = 0.05, .apparent = 0.3};

/* A p95 with too few values for an interval must be a third of the other's, as when that stalls. */
static const double LEAST_IN_A_THIN_TAIL = 2.0 / 3;

/* Runs are made at different times, and a server's speed drifts by a few percent between them. An
 * interval knows only the noise within a run. */
static const double LEAST_BEYOND_DRIFT = 0.1;

/* A server whose speed drifts even within a run drifts much further between two. */
static const double LEAST_BEYOND_UNSTEADY_SPEED = 0.5;

/* A rule that was missed by less than this share of its bound might be met on another day. */
static const double NARROW_MISS = 0.1;

static enum lead lead_in(const struct measurement *own, const struct measurement *other,
                         enum figure_id id)
{
    const struct figure *figure = &FIGURES[id];
    struct interval change = measurements_change(other, own, id);
    if (id == FIGURE_ERRORS)
        return measurement_fails_more(other, own) && change_is_beyond_chance(change) ? LEAD_REAL
                                                                                     : LEAD_NONE;
    if (figure_is_percentile(figure) && measurement_serves_fewer(own, other))
        return LEAD_NONE;
    double gain = figure_is_better_higher(figure) ? change.value : -change.value;
    struct least_leads least = figure_is_percentile(figure) ? LEAST_IN_LATENCY : LEAST_IN_SERVICE;
    if (interval_has_bounds(change))
        return gain >= least.real && change_is_beyond_chance(change) ? LEAD_REAL : LEAD_NONE;
    if (figure->percentile == PERCENTILE_95 && change.quality == INTERVAL_TOO_FEW) {
        bool has_tail = other->all->requests.ok >= FEWEST_FOR_A_TAIL;
        return has_tail && gain >= LEAST_IN_A_THIN_TAIL ? LEAD_APPARENT : LEAD_NONE;
    }
    return gain >= least.apparent ? LEAD_APPARENT : LEAD_NONE;
}

static bool has_file(const struct alternative *one, const struct alternative *other)
{
    return one->summary->is_from_file || other->summary->is_from_file;
}

static bool loads_differ(const struct alternative *one, const struct alternative *other)
{
    const struct plan *own = &one->chosen->summary->plan;
    const struct plan *others = &other->chosen->summary->plan;
    return !has_file(one, other) &&
           (own->open_loop != others->open_loop || own->stage_count != others->stage_count ||
            plan_peak_rate(own) != plan_peak_rate(others) ||
            plan_peak_concurrency(own) != plan_peak_concurrency(others));
}

static bool is_open_loop(const struct alternative *alternative)
{
    return !alternative->summary->is_from_file && alternative->chosen->summary->plan.open_loop;
}

bool comparison_throughput_is_offered(const struct alternative *one,
                                      const struct alternative *other)
{
    return (is_open_loop(one) || is_open_loop(other)) && !loads_differ(one, other);
}

/* Servers of different sizes are compared by what each GPU gives. */
static enum figure_id throughput_figure(const struct measurement *one,
                                        const struct measurement *other)
{
    int64_t gpus = one->planned->gpus;
    int64_t other_gpus = other->planned->gpus;
    bool sizes_differ = gpus > 0 && other_gpus > 0 && gpus != other_gpus;
    if (sizes_differ)
        return figure_for_kind(FIGURE_OUTPUT_RATE_PER_GPU, one->all->sends_documents);
    if (one->all->sends_documents)
        return FIGURE_DOCUMENT_RATE;
    return measurements_have_token_counts(one, other) ? FIGURE_OUTPUT_RATE : FIGURE_REQUEST_RATE;
}

/* Shorter answers end sooner without being faster. */
static bool answers_differ(const struct measurement *one, const struct measurement *other)
{
    return measurements_have_token_counts(one, other) &&
           (comparison_lengths_differ(one->all, other->all, METRIC_OUTPUT_TOKENS) ||
            comparison_lengths_differ(other->all, one->all, METRIC_OUTPUT_TOKENS));
}

static void find_leads(struct side *side, const struct alternative *other)
{
    const struct alternative *own = side->alternative;
    bool lengths_differ = answers_differ(own->chosen, other->chosen);
    bool is_shown[FIGURE_COUNT] = {
        [FIGURE_TTFT_P50] = true,
        [FIGURE_TTFT_P95] = true,
        [FIGURE_TPOT_P50] = true,
        [FIGURE_TPOT_P95] = lengths_differ,
        [FIGURE_E2E_P50] = !lengths_differ,
        [FIGURE_E2E_P95] = !lengths_differ,
        [FIGURE_ERRORS] = true,
        [FIGURE_COST_PER_MILLION_OUTPUT] = true,
        [FIGURE_COST_PER_MILLION_TOKENS] = own->chosen->all->sends_documents,
    };
    /* Two records files do not say whether their load was offered or drawn. */
    bool is_loop_known = !own->summary->is_from_file || !other->summary->is_from_file;
    enum figure_id throughput = throughput_figure(own->chosen, other->chosen);
    is_shown[throughput] = is_loop_known;
    for (enum figure_id id = 0; id < FIGURE_COUNT; id++)
        side->leads[id] = is_shown[id] ? lead_in(own->chosen, other->chosen, id) : LEAD_NONE;
    /* At one offered rate, only a real lead shows that the other fell behind. */
    if (comparison_throughput_is_offered(own, other) && side->leads[throughput] != LEAD_REAL)
        side->leads[throughput] = LEAD_NONE;
}

/* In throughput, cost or failures. */
static enum lead lead_in_service(const struct side *side)
{
    enum lead best = LEAD_NONE;
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        if (!figure_is_percentile(&FIGURES[i]))
            best = MAX(best, side->leads[i]);
    }
    return best;
}

/* The end-to-end time takes in TPOT, which therefore counts only in its place. */
static enum lead lead_in_latency(const struct side *side, const struct side *other)
{
    const enum lead *leads = side->leads;
    enum lead streaming = answers_differ(side->alternative->chosen, other->alternative->chosen)
                              ? MAX(leads[FIGURE_TPOT_P50], leads[FIGURE_TPOT_P95])
                              : MAX(leads[FIGURE_E2E_P50], leads[FIGURE_E2E_P95]);
    enum lead first_token = MAX(leads[FIGURE_TTFT_P50], leads[FIGURE_TTFT_P95]);
    return MAX(first_token, streaming);
}

static bool met_one_slo(const struct measurement *one, const struct measurement *other)
{
    return one->summary->has_slo_rules && measurements_share_slo(one, other) &&
           measurement_passed(one) && measurement_passed(other);
}

/* Within an SLO, and between the best steps of sweeps, latency only breaks a tie at one load. */
static bool latency_counts(const struct side *one, const struct side *other)
{
    if (one->alternative->kind != LOAD_SWEEP &&
        !met_one_slo(one->alternative->chosen, other->alternative->chosen))
        return true;
    return lead_in_service(one) == LEAD_NONE && lead_in_service(other) == LEAD_NONE &&
           !loads_differ(one->alternative, other->alternative);
}

static enum lead deciding_lead(const struct side *side, const struct side *other)
{
    enum lead latency = latency_counts(side, other) ? lead_in_latency(side, other) : LEAD_NONE;
    enum lead service = lead_in_service(side);
    return MAX(service, latency);
}

/* Whether one of the real leads that decide is `least` or more, or does not depend on speed. */
static bool leads_beyond_drift(const struct side *side, const struct side *other, double least)
{
    const struct measurement *own = side->alternative->chosen;
    const struct measurement *others = other->alternative->chosen;
    bool are_priced_by_token = own->planned->priced && others->planned->priced;
    for (enum figure_id id = 0; id < FIGURE_COUNT; id++) {
        if (side->leads[id] != LEAD_REAL ||
            (figure_is_percentile(&FIGURES[id]) && !latency_counts(side, other)))
            continue;
        if (id == FIGURE_ERRORS || (FIGURES[id].kind == FIGURE_IS_COST && are_priced_by_token) ||
            fabs(measurements_change(others, own, id).value) >= least)
            return true;
    }
    return false;
}

/* TPOT drifted within the run, and over a wider range than is allowed for between any two runs. */
static bool has_unsteady_speed(const struct side *side)
{
    const struct measurement *run = side->alternative->chosen;
    double fast_ms = group_percentile(run->all, METRIC_TPOT, PERCENTILE_5);
    double slow_ms = group_percentile(run->all, METRIC_TPOT, PERCENTILE_95);
    return run->figures[FIGURE_TPOT_P50].quality == INTERVAL_CORRELATED &&
           slow_ms > (1 + LEAST_BEYOND_DRIFT) * fast_ms;
}

static enum doubt doubt_about_drift(const struct side *winner, const struct side *loser)
{
    if (has_unsteady_speed(winner) || has_unsteady_speed(loser))
        return leads_beyond_drift(winner, loser, LEAST_BEYOND_UNSTEADY_SPEED)
                   ? DOUBT_NONE
                   : DOUBT_UNSTEADY_SPEED;
    return leads_beyond_drift(winner, loser, LEAST_BEYOND_DRIFT) ? DOUBT_NONE : DOUBT_SMALL_LEAD;
}

static void swap_sides(struct judgement *judgement)
{
    struct side former_winner = judgement->winner;
    judgement->winner = judgement->loser;
    judgement->loser = former_winner;
}

static void judge_by_figures(struct judgement *judgement)
{
    enum lead first = deciding_lead(&judgement->winner, &judgement->loser);
    enum lead second = deciding_lead(&judgement->loser, &judgement->winner);
    if ((first == LEAD_NONE) == (second == LEAD_NONE)) {
        judgement->outcome = first == LEAD_NONE ? OUTCOME_UNCLEAR : OUTCOME_TRADE_OFF;
        return;
    }
    const struct side *ahead = first == LEAD_NONE ? &judgement->loser : &judgement->winner;
    const struct side *behind = first == LEAD_NONE ? &judgement->winner : &judgement->loser;
    if (measurement_serves_fewer(ahead->alternative->chosen, behind->alternative->chosen)) {
        judgement->outcome = OUTCOME_TRADE_OFF;
        return;
    }
    if (first == LEAD_NONE)
        swap_sides(judgement);
    judgement->outcome = OUTCOME_BETTER;
    if (MAX(first, second) != LEAD_REAL)
        judgement->doubt = DOUBT_NO_INTERVAL;
    else
        judgement->doubt = doubt_about_drift(&judgement->winner, &judgement->loser);
}

static bool missed_narrowly(const struct measurement *step)
{
    const struct summary *summary = step->summary;
    for (size_t i = 0; i < summary->slo_result_count; i++) {
        const struct slo_result *result = &summary->slo_results[i];
        bool is_near = fabs(result->value - result->bound) <= NARROW_MISS * result->bound;
        if (text_equals(result->target, step->planned->name) && !result->met && !is_near)
            return false;
    }
    return step->status == VERDICT_MISSED;
}

/* Whether a step that all but met the SLO delivered as much as the winner's best. */
static bool nearly_matched(const struct alternative *loser, const struct measurement *best)
{
    for (size_t i = 0; i < loser->step_count; i++) {
        const struct measurement *step = &loser->steps[i];
        if (missed_narrowly(step) &&
            step->all->output_tokens_per_s >= best->all->output_tokens_per_s)
            return true;
    }
    return false;
}

/* A winner that took a higher load has shown that it is better only if the loser was tried above
 * its own best, at that load or less, and plainly did no better there. */
static enum doubt doubt_about_limit(const struct alternative *winner,
                                    const struct alternative *loser)
{
    if (nearly_matched(loser, winner->chosen))
        return DOUBT_NARROW_MISS;
    bool may_go_higher = loser->chosen && !alternative_found_limit(loser);
    if (!alternatives_share_parameter(winner, loser))
        return may_go_higher ? DOUBT_LIMIT_NOT_FOUND : DOUBT_NONE;
    double reached = loser->chosen ? loser->chosen->step : -INFINITY;
    if (reached >= winner->chosen->step)
        return may_go_higher && alternative_found_limit(winner) ? DOUBT_LIMIT_NOT_FOUND
                                                                : DOUBT_NONE;
    enum doubt doubt = DOUBT_UNTRIED_LOAD;
    for (size_t i = 0; i < loser->step_count; i++) {
        const struct measurement *step = &loser->steps[i];
        if (!step->is_conclusive || step->step <= reached || step->step > winner->chosen->step)
            continue;
        if (!missed_narrowly(step))
            return DOUBT_NONE;
        doubt = DOUBT_NARROW_MISS;
    }
    return doubt;
}

static bool workloads_differ(const struct measurement *one, const struct measurement *other)
{
    static const char *const sections[] = {"prompt", "output"};
    if (one->summary->is_from_file || other->summary->is_from_file)
        return comparison_lengths_differ(one->all, other->all, METRIC_INPUT_TOKENS);
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        if (!json_equal(json_object_get(one->summary->run.plan, sections[i]),
                        json_object_get(other->summary->run.plan, sections[i])))
            return true;
    }
    return false;
}

static bool regions_differ(const struct measurement *one, const struct measurement *other)
{
    for (size_t i = 0; i < one->region_count; i++) {
        if (!measurement_region(other, one->regions[i].group->name))
            return true;
    }
    return one->region_count != other->region_count;
}

/* A sweep with no best step is judged by its lightest one. NULL if there is none. */
static const struct measurement *judged_step(const struct alternative *alternative)
{
    bool lacks_best_step = alternative->kind == LOAD_SWEEP && !alternative->chosen;
    return lacks_best_step && alternative->step_count > 0 ? &alternative->steps[0]
                                                          : alternative->chosen;
}

/* Whether it was asked to the end, or gave no answer at all. */
static bool is_settled(const struct measurement *step)
{
    return step->is_conclusive || step->status == VERDICT_DOWN;
}

static enum doubt find_doubt(const struct judgement *judgement)
{
    const struct alternative *winner = judgement->winner.alternative;
    const struct alternative *loser = judgement->loser.alternative;
    const struct measurement *won = winner->chosen;
    const struct measurement *lost = judged_step(loser);
    if (!is_settled(won) || !is_settled(lost))
        return DOUBT_CUT_SHORT;
    if (workloads_differ(won, lost))
        return DOUBT_WORKLOADS;
    if (regions_differ(won, lost))
        return DOUBT_REGIONS;
    if (judgement->ground == GROUND_FIGURES && !measurements_have_token_counts(won, lost))
        return DOUBT_NO_TOKEN_COUNTS;
    if (judgement->ground == GROUND_FIGURES && measurement_has_more_bad_answers(won, lost))
        return DOUBT_BAD_ANSWERS;
    if (winner->kind == LOAD_SWEEP)
        return measurements_share_slo(won, lost) ? doubt_about_limit(winner, loser) : DOUBT_SLOS;
    if (loads_differ(winner, loser))
        return DOUBT_LOADS;
    return judgement->ground == GROUND_SLO && missed_narrowly(lost) ? DOUBT_NARROW_MISS
                                                                    : DOUBT_NONE;
}

static bool has_answers(const struct alternative *alternative)
{
    return alternative->chosen && alternative->chosen->all->requests.ok > 0;
}

static bool was_tried(const struct alternative *alternative)
{
    const struct measurement *step = judged_step(alternative);
    return step && (step->all->requests.ok > 0 || step->status == VERDICT_DOWN);
}

/* Whether `one` wins whatever the figures are. If so, this sets the ground. */
static bool wins_outright(const struct alternative *one, const struct alternative *other,
                          enum ground *ground)
{
    if (!has_answers(one))
        return false;
    if (!has_answers(other)) {
        bool lacks_best_step = other->kind == LOAD_SWEEP && other->summary->has_slo_rules;
        *ground = lacks_best_step ? GROUND_SLO : GROUND_ANSWERS;
        return true;
    }
    if (!measurement_passed(one->chosen) || other->chosen->status != VERDICT_MISSED ||
        !measurements_share_slo(one->chosen, other->chosen) ||
        measurement_serves_fewer(one->chosen, other->chosen))
        return false;
    *ground = GROUND_SLO;
    return true;
}

static bool can_be_judged(const struct alternative *one, const struct alternative *other)
{
    if (!was_tried(one) || !was_tried(other))
        return false;
    if (has_answers(one) == has_answers(other))
        return has_answers(one);
    /* That a sweep has no best step may be due to its stricter SLO alone. */
    return one->kind != LOAD_SWEEP || measurements_share_slo(one->steps, other->steps);
}

struct judgement comparison_judge(const struct alternative *one, const struct alternative *other)
{
    struct judgement judgement = {.winner.alternative = one, .loser.alternative = other};
    if (!can_be_judged(one, other))
        return judgement;
    if (has_answers(one) && has_answers(other)) {
        find_leads(&judgement.winner, other);
        find_leads(&judgement.loser, one);
    }
    if (wins_outright(one, other, &judgement.ground)) {
        judgement.outcome = OUTCOME_BETTER;
    } else if (wins_outright(other, one, &judgement.ground)) {
        judgement.outcome = OUTCOME_BETTER;
        swap_sides(&judgement);
    } else {
        judge_by_figures(&judgement);
    }
    if (!judgement_has_winner(&judgement))
        return judgement;
    enum doubt doubt = find_doubt(&judgement);
    if (doubt != DOUBT_NONE)
        judgement.doubt = doubt;
    if (judgement.doubt != DOUBT_NONE)
        judgement.outcome = OUTCOME_LOOKS_BETTER;
    return judgement;
}
