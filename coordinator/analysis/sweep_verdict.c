#include "coordinator/analysis/sweep_verdict.h"

#include "coordinator/analysis/ranking.h"
#include "coordinator/analysis/verdict.h"

enum step_outcome sweep_step_outcome(const struct sweep_step *step, const char *target)
{
    static const enum step_outcome outcomes[] = {
        [VERDICT_NO_DATA] = STEP_NO_DATA,
        [VERDICT_MISSED] = STEP_MISSED,
        [VERDICT_DOWN] = STEP_DOWN,
    };
    enum verdict_status status = verdict_status_of(&step->summary->verdict, target, NULL);
    if (status != VERDICT_OK)
        return outcomes[status];
    if (summary_first_lacking_past(step->summary, target, NULL))
        return STEP_WITHOUT_PAST;
    return step->is_conclusive ? STEP_PASSED : STEP_CUT_SHORT;
}

const struct sweep_step *sweep_best_step(const struct summary *sweep, const char *target)
{
    const struct sweep_step *best = NULL;
    double most_per_s = 0;
    for (size_t i = 0; i < sweep->sweep.step_count; i++) {
        const struct sweep_step *step = &sweep->sweep.steps[i];
        const struct target_summary *results = summary_find_target(step->summary, target);
        if (!results || sweep_step_outcome(step, target) != STEP_PASSED)
            continue;
        if (!sweep->has_slo_rules &&
            requests_missed_percent(&results->all.requests) > BEST_STEP_MOST_ERRORS_PERCENT)
            continue;
        if (!best || group_throughput(&results->all) > most_per_s) {
            best = step;
            most_per_s = group_throughput(&results->all);
        }
    }
    return best;
}

static struct contender contender_at(const struct sweep_step *step, const char *target)
{
    return (struct contender){target, step->summary, summary_find_target(step->summary, target),
                              step->value};
}

/* To be ranked at all counts for more than to pass. */
static size_t merit_of(const struct sweep_step *step)
{
    size_t merit = 0;
    for (size_t i = 0; i < step->summary->target_count; i++) {
        struct contender contender = contender_at(step, step->summary->targets[i].name);
        if (contender_is_fit(&contender))
            merit += MAX_TARGETS + 1 + (sweep_step_outcome(step, contender.name) == STEP_PASSED);
    }
    return merit;
}

static const struct sweep_step *common_step(const struct sweep_summary *sweep)
{
    const struct sweep_step *common = NULL;
    for (size_t i = 0; i < sweep->step_count; i++) {
        const struct sweep_step *step = &sweep->steps[i];
        if (step->is_conclusive && (!common || merit_of(step) >= merit_of(common)))
            common = step;
    }
    return common;
}

struct rankings sweep_rank_targets(struct summary *sweep)
{
    const struct sweep_step *common = common_step(&sweep->sweep);
    size_t count = common ? common->summary->target_count : 0;
    if (count < 2)
        return (struct rankings){0};
    struct contender *contenders = arena_allocate(&sweep->arena, count, sizeof *contenders);
    for (size_t i = 0; i < count; i++)
        contenders[i] = contender_at(common, common->summary->targets[i].name);
    struct rankings rankings = rankings_of(contenders, count, &sweep->arena);

    size_t best_count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *target = common->summary->targets[i].name;
        const struct sweep_step *best = sweep_best_step(sweep, target);
        if (!best)
            continue;
        contenders[best_count] = contender_at(best, target);
        best_count += contender_is_fit(&contenders[best_count]);
    }
    rankings_set_costs(&rankings, contenders, best_count);
    return rankings;
}
