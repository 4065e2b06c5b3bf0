#include "coordinator/analysis/verdict.h"

#include <math.h>

bool verdict_preflight_failed(const struct summary *summary)
{
    bool has_failed_agent = false;
    for (size_t i = 0; i < summary->agent_count; i++)
        has_failed_agent |= summary->agents[i].state == AGENT_FAILED;
    int64_t wanted = 0;
    for (size_t i = 0; i < summary->target_count; i++)
        wanted += requests_wanted(&summary->targets[i].all.requests);
    return has_failed_agent && wanted == 0;
}

enum verdict verdict_of_result(const struct summary *summary, const struct slo_result *result)
{
    if (result->met)
        return VERDICT_MET;
    const struct target_summary *target = summary_find_target(summary, result->target);
    const struct group_summary *region =
        target ? group_list_find(&target->groups[BY_REGION], result->region) : NULL;
    bool had_requests = region && requests_wanted(&region->requests) > 0;
    return had_requests || verdict_preflight_failed(summary) ? VERDICT_MISSED : VERDICT_NO_DATA;
}

static bool matches(const char *wanted, const char *name)
{
    return !wanted || text_equals(wanted, name);
}

enum verdict verdict_of_part(const struct summary *summary, const char *target, const char *region)
{
    enum verdict worst = VERDICT_NONE;
    for (size_t i = 0; i < summary->slo_result_count; i++) {
        const struct slo_result *result = &summary->slo_results[i];
        if (!matches(target, result->target) || !matches(region, result->region))
            continue;
        enum verdict verdict = verdict_of_result(summary, result);
        if (verdict > worst)
            worst = verdict;
    }
    return worst;
}

static enum verdict verdict_of_sweep(const struct summary *summary)
{
    const struct sweep_summary *sweep = &summary->sweep;
    if (sweep->is_capacity_search)
        return isnan(sweep->capacity) ? VERDICT_MISSED : VERDICT_MET;
    if (!summary->has_slo_rules || sweep->step_count == 0)
        return VERDICT_NONE;
    for (size_t i = 0; i < sweep->step_count; i++) {
        if (!sweep->steps[i].met)
            return VERDICT_MISSED;
    }
    return VERDICT_MET;
}

enum verdict verdict_of(const struct summary *summary)
{
    return summary_is_sweep(summary) ? verdict_of_sweep(summary)
                                     : verdict_of_part(summary, NULL, NULL);
}

bool verdict_is_passing(enum verdict verdict)
{
    return verdict == VERDICT_NONE || verdict == VERDICT_MET;
}

bool verdict_run_passed(const struct summary *summary)
{
    return summary->run.state == RUN_COMPLETE && verdict_is_passing(verdict_of(summary));
}
