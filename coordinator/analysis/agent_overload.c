#include "coordinator/analysis/agent_overload.h"

#include <math.h>

enum {
    STALL_MS = 500,
    LEAST_STRAIN_S = 2,
    LAG_MS = 50,
    LEAST_REQUESTS_PER_USER = 3
};

enum loop_overload overload_of_loop(const struct loop_summary *loop)
{
    if (!loop->is_known)
        return LOOP_KEPT_UP;
    if (loop->delay_max_ms >= STALL_MS)
        return LOOP_STOOD_STILL;
    if (loop->strained_s >= fmax(LEAST_STRAIN_S, loop->watched_s / 100))
        return LOOP_FELL_BEHIND;
    return LOOP_KEPT_UP;
}

double overload_lag_ms(const struct plan *plan, const struct group_summary *all)
{
    return group_percentile(all, METRIC_LAG, plan->open_loop ? PERCENTILE_90 : PERCENTILE_50);
}

/* A cap on concurrency delays requests on purpose, and a closed loop's opening burst always lags.
 */
bool overload_shows_in_lag(const struct plan *plan, const struct group_summary *all)
{
    int64_t concurrency = plan_peak_concurrency(plan);
    bool is_lag_unexpected = plan->open_loop
                                 ? concurrency == 0
                                 : all->requests.ok >= LEAST_REQUESTS_PER_USER * concurrency;
    return is_lag_unexpected && overload_lag_ms(plan, all) > LAG_MS;
}

bool overload_in_run(const struct summary *summary, const struct run_events *events)
{
    for (size_t i = 0; i < summary->agent_count; i++) {
        if (overload_of_loop(&summary->agents[i].loop) != LOOP_KEPT_UP)
            return true;
    }
    for (size_t i = 0; i < summary->target_count; i++) {
        if (overload_shows_in_lag(&summary->plan, &summary->targets[i].all))
            return true;
    }
    return events->held_back_count > 0;
}
