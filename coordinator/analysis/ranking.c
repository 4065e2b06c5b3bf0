#include "coordinator/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/analysis/group_cost.h"
#include "coordinator/analysis/lead_rules.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/spec/prices.h"
#include "coordinator/statistics/confidence_interval.h"

static const double LEAST_LEAD = LEAST_LEAD_PERCENT / 100.0;

/* With this many values, a median lacks an interval only if it drifted. */
enum {
    FEWEST_FOR_AN_INTERVAL = 20
};

/* Two contenders or more, to be ranked by one measure. */
struct contest {
    const struct contender *contenders;
    size_t count;
    enum ranking_measure measure;
    bool is_ttft_from_due;
};

struct entrant {
    struct standing standing;
    struct interval interval;
    double tail;
    bool has_drifted;
    size_t position; /* among the contenders; it settles ties */
    double score;    /* less is better */
};

static const struct group_list *regions_of(const struct contender *contender)
{
    return &contender->target->groups[BY_REGION];
}

static bool is_down_somewhere(const struct contender *contender)
{
    const struct group_list *regions = regions_of(contender);
    for (size_t i = 0; i < regions->count; i++) {
        if (verdict_status_of(&contender->summary->verdict, contender->target->name,
                              regions->items[i].name) == VERDICT_DOWN)
            return true;
    }
    return false;
}

/* A missing expected text is left out, since sound models give wrong answers too. */
static bool gave_much_garbage(const struct request_counts *requests)
{
    int64_t garbage = requests->bad_by_check[CHECK_JSON] + requests->bad_by_check[CHECK_REPETITION];
    return 100 * garbage > MOST_LOST_PERCENT * requests->checked;
}

static bool find_unfitness(const struct contender *contender, enum unranked_reason *reason)
{
    const struct request_counts *requests = &contender->target->all.requests;
    if (is_down_somewhere(contender))
        *reason = UNRANKED_DOWN;
    else if (requests->ok == 0)
        *reason = UNRANKED_NO_DATA;
    else if (requests_missed_percent(requests) > MOST_LOST_PERCENT)
        *reason = UNRANKED_FAILURES;
    else if (target_lost_much_time(contender->target, &contender->summary->plan))
        *reason = UNRANKED_OUTAGE;
    else if (gave_much_garbage(requests))
        *reason = UNRANKED_GARBAGE;
    else
        return false;
    return true;
}

bool contender_is_fit(const struct contender *contender)
{
    enum unranked_reason unused = UNRANKED_NO_DATA;
    return !find_unfitness(contender, &unused);
}

/* A median that drifted has no interval. Nine tenths of the values then stand in for one, so that a
 * queue that grows without end still loses. A median of a minority of the answers is unknown. */
static void set_median(struct entrant *entrant, const struct group_summary *group,
                       enum metric_id metric)
{
    const struct metric_summary *figures = &group->metrics[metric];
    bool is_of_most = 2 * figures->count >= group->requests.ok;
    struct bounds bounds = figures->p50_bounds;
    entrant->has_drifted = isnan(bounds.low) && figures->count >= FEWEST_FOR_AN_INTERVAL;
    if (entrant->has_drifted)
        bounds = (struct bounds){figures->percentiles[PERCENTILE_5],
                                 figures->percentiles[PERCENTILE_95]};
    entrant->interval =
        interval_within(is_of_most ? figures->percentiles[PERCENTILE_50] : NAN, bounds);
    enum percentile slow_end = metric == METRIC_TOKENS_PER_S ? PERCENTILE_5 : PERCENTILE_95;
    if (figures->count >= FEWEST_FOR_A_TAIL)
        entrant->tail = figures->percentiles[slow_end];
}

static bool is_cost(enum ranking_measure measure)
{
    return measure == RANK_BY_COST_PER_REQUEST || measure == RANK_BY_COST_PER_MILLION_OUTPUT;
}

static void set_interval(struct entrant *entrant, const struct contest *contest,
                         const struct group_summary *group)
{
    if (contest->measure == RANK_BY_TTFT)
        set_median(entrant, group,
                   metric_of_wait(group->sends_documents, contest->is_ttft_from_due));
    else if (contest->measure == RANK_BY_TOKENS_PER_S && group_has_output_counts(group))
        set_median(entrant, group, METRIC_TOKENS_PER_S);
    else if (contest->measure == RANK_BY_COST_PER_REQUEST)
        entrant->interval =
            interval_within(group->cost_per_request, group->cost_per_request_bounds);
    else if (contest->measure == RANK_BY_COST_PER_MILLION_OUTPUT)
        entrant->interval =
            interval_within(group->cost_per_million_output, group->cost_per_million_output_bounds);
}

/* In one region, or in all if that is NULL. */
static struct entrant entrant_of(const struct contest *contest, size_t position, const char *region)
{
    const struct contender *contender = &contest->contenders[position];
    const struct group_summary *group =
        region ? group_list_find(regions_of(contender), region) : &contender->target->all;
    struct entrant entrant = {.interval.value = NAN, .tail = NAN, .position = position};
    if (group)
        set_interval(&entrant, contest, group);
    double value = entrant.interval.value;
    entrant.score = contest->measure == RANK_BY_TOKENS_PER_S ? -value : value;
    entrant.standing = (struct standing){
        .name = contender->name,
        .region = region,
        .step = contender->step,
        .value = value,
        .tail = entrant.tail,
        .currency = group && is_cost(contest->measure) ? group->currency : NULL,
    };
    return entrant;
}

static struct measure_ranking undecided(enum ranking_outcome outcome)
{
    struct standing nobody = {.step = NAN, .value = NAN, .tail = NAN};
    return (struct measure_ranking){outcome, nobody, nobody, NAN, {NAN, NAN}};
}

static struct measure_ranking undecided_for(enum ranking_outcome outcome, struct standing cause)
{
    struct measure_ranking ranking = undecided(outcome);
    ranking.rival = cause;
    return ranking;
}

/* What stands in for the interval of a figure that drifted is wide enough as it is. */
static enum ranking_outcome outcome_of(struct interval lead, bool has_drifted)
{
    if (lead.quality != INTERVAL_GIVEN)
        return RANKING_TOO_FEW;
    if (has_drifted ? lead.low > 0 : change_is_beyond_chance(lead))
        return lead.value < LEAST_LEAD ? RANKING_SLIGHT : RANKING_REAL;
    if (lead.high < LEAST_LEAD)
        return RANKING_SLIGHT;
    return has_drifted ? RANKING_UNSTEADY : RANKING_WITHIN_CHANCE;
}

static struct measure_ranking rank_pair(const struct entrant *leader, const struct entrant *rival)
{
    struct interval lead = leader->interval.value <= rival->interval.value
                               ? interval_of_change(leader->interval, rival->interval)
                               : interval_of_change(rival->interval, leader->interval);
    return (struct measure_ranking){
        .outcome = outcome_of(lead, leader->has_drifted || rival->has_drifted),
        .leader = leader->standing,
        .rival = rival->standing,
        .lead = lead.value,
        .lead_bounds =
            isfinite(lead.low) ? (struct bounds){lead.low, lead.high} : (struct bounds){NAN, NAN},
    };
}

static int compare_entrants(const void *left, const void *right)
{
    const struct entrant *first = left;
    const struct entrant *second = right;
    if (first->score != second->score)
        return first->score > second->score ? 1 : -1;
    return first->position > second->position ? 1 : -1;
}

static struct measure_ranking rank_entrants(struct entrant *entrants, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (isnan(entrants[i].score))
            return undecided_for(RANKING_UNKNOWN, entrants[i].standing);
    }
    qsort(entrants, count, sizeof *entrants, compare_entrants);
    for (size_t i = 1; i < count; i++) {
        struct measure_ranking ranking = rank_pair(&entrants[0], &entrants[i]);
        if (ranking.outcome != RANKING_REAL)
            return ranking;
    }
    return rank_pair(&entrants[0], &entrants[1]);
}

static struct measure_ranking rank_in(const struct contest *contest, const char *region)
{
    struct entrant *entrants = memory_new(contest->count, sizeof *entrants);
    for (size_t i = 0; i < contest->count; i++)
        entrants[i] = entrant_of(contest, i, region);
    struct measure_ranking ranking = rank_entrants(entrants, contest->count);
    free(entrants);
    return ranking;
}

static bool have_one_leader(const struct measure_ranking *one, const struct measure_ranking *other)
{
    return text_equals(one->leader.name, other->leader.name);
}

static struct measure_ranking disagreement(const struct measure_ranking *one,
                                           const struct measure_ranking *other)
{
    struct measure_ranking ranking = undecided_for(RANKING_VARIES_BY_REGION, other->leader);
    ranking.leader = one->leader;
    return ranking;
}

/* A median over all regions depends on how many requests each of them made. So no region may
 * contradict it, and a contender that wins in every region wins whatever it says. */
static struct measure_ranking rank_speed(const struct contest *contest)
{
    const struct group_list *regions = regions_of(&contest->contenders[0]);
    struct measure_ranking overall = rank_in(contest, NULL);
    struct measure_ranking narrowest_win = undecided(RANKING_NO_RIVAL);
    bool is_won_everywhere = true;
    for (size_t i = 0; i < regions->count; i++) {
        if (regions->items[i].requests.ok == 0)
            continue;
        struct measure_ranking there = rank_in(contest, regions->items[i].name);
        bool has_win = narrowest_win.outcome == RANKING_REAL;
        is_won_everywhere &= there.outcome == RANKING_REAL;
        if (there.outcome != RANKING_REAL)
            continue;
        if (has_win && !have_one_leader(&narrowest_win, &there))
            return disagreement(&narrowest_win, &there);
        if (!has_win || there.lead < narrowest_win.lead)
            narrowest_win = there;
    }
    bool is_won_overall = overall.outcome == RANKING_REAL;
    if (narrowest_win.outcome != RANKING_REAL ||
        (is_won_overall && have_one_leader(&overall, &narrowest_win)))
        return overall;
    if (is_won_everywhere)
        return narrowest_win;
    return is_won_overall ? disagreement(&overall, &narrowest_win) : overall;
}

static bool has_price(const struct contender *contender)
{
    return !isnan(contender->target->all.least_cost);
}

static struct measure_ranking rank_cost(const struct contest *contest)
{
    size_t priced = 0;
    for (size_t i = 0; i < contest->count; i++)
        priced += has_price(&contest->contenders[i]);
    if (priced == 0)
        return undecided(RANKING_NO_PRICE);
    for (size_t i = 0; i < contest->count; i++) {
        if (!has_price(&contest->contenders[i]))
            return undecided_for(RANKING_NO_PRICE, entrant_of(contest, i, NULL).standing);
    }
    struct standing first = entrant_of(contest, 0, NULL).standing;
    for (size_t i = 1; i < contest->count; i++) {
        struct measure_ranking ranking =
            undecided_for(RANKING_OTHER_CURRENCY, entrant_of(contest, i, NULL).standing);
        ranking.leader = first;
        if (!currencies_match(first.currency, ranking.rival.currency))
            return ranking;
    }
    return rank_in(contest, NULL);
}

static void rank_by(struct rankings *rankings, enum ranking_measure measure,
                    const struct contender *contenders, size_t count)
{
    struct contest contest = {contenders, count, measure, rankings->is_ttft_from_due};
    if (count < 2)
        rankings->by[measure] = undecided(RANKING_NO_RIVAL);
    else
        rankings->by[measure] = is_cost(measure) ? rank_cost(&contest) : rank_speed(&contest);
}

void rankings_set_costs(struct rankings *rankings, const struct contender *contenders, size_t count)
{
    rank_by(rankings, RANK_BY_COST_PER_REQUEST, contenders, count);
    rank_by(rankings, RANK_BY_COST_PER_MILLION_OUTPUT, contenders, count);
}

static void add_unranked(struct rankings *rankings, struct unranked unranked, struct arena *arena)
{
    rankings->unranked =
        arena_grow(arena, rankings->unranked, rankings->unranked_count, sizeof unranked);
    rankings->unranked[rankings->unranked_count++] = unranked;
}

struct rankings rankings_of(const struct contender *contenders, size_t count, struct arena *arena)
{
    struct rankings rankings = {0};
    struct contender *fit = memory_new(count, sizeof *fit);
    size_t fit_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct unranked unranked = {.name = contenders[i].name};
        rankings.sends_documents |= contenders[i].target->all.sends_documents;
        rankings.is_ttft_from_due |= contenders[i].summary->plan.open_loop;
        if (find_unfitness(&contenders[i], &unranked.reason))
            add_unranked(&rankings, unranked, arena);
        else
            fit[fit_count++] = contenders[i];
    }
    rankings.ranked_count = (int64_t)fit_count;
    rank_by(&rankings, RANK_BY_TTFT, fit, fit_count);
    rank_by(&rankings, RANK_BY_TOKENS_PER_S, fit, fit_count);
    rankings_set_costs(&rankings, fit, fit_count);
    free(fit);
    return rankings;
}
