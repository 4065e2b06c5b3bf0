#include "coordinator/analysis/agent_overload.h"

#include <math.h>

enum {
    STALL_MS = 500,
    PAUSE_MS = 100,
    LEAST_STRAIN_S = 2,
    LEAST_WATCHED_S = 10, /* before that, the p99 of a loop's delays is its few worst samples */
    LEAST_ERROR_MS = 5,
    LEAST_UNEXPLAINED_ERROR_MS = 20,
    LAG_MS = 50,
    LEAST_REQUESTS_PER_USER = 3,
    OWN_SETUP_MS = 20, /* several times what a TLS handshake has to cost */
    LEAST_NEW_CONNECTIONS = 10
};

/* A delay matters from these shares of what was measured. */
static const double SHARE_OF_TTFT = 0.1;
static const double SHARE_OF_GAP = 0.25;
static const double SHARE_OF_REQUEST = 0.1;

static double cycle_ms(const struct group_summary *group)
{
    return group_percentile(group, METRIC_E2E, PERCENTILE_50) + group->mean_pause_ms;
}

struct region_times overload_times_in(const struct summary *summary, const char *region)
{
    struct region_times times = {NAN, NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct group_summary *group =
            group_list_find(&summary->targets[i].groups[BY_REGION], region);
        if (!group)
            continue;
        double longest_start_ms = fmax(group_percentile(group, METRIC_LAG, PERCENTILE_MAX),
                                       group->breakdown.longest_network_ms);
        times = (struct region_times){
            fmin(times.median_ttft_ms, group_wait(group, false)->percentiles[PERCENTILE_50]),
            fmin(times.mean_gap_ms, group->metrics[METRIC_ITL].mean),
            fmin(times.median_e2e_ms, group_percentile(group, METRIC_E2E, PERCENTILE_50)),
            fmin(times.cycle_ms, cycle_ms(group)),
            fmax(times.longest_start_ms, longest_start_ms),
        };
    }
    return times;
}

static bool was_strained(const struct loop_summary *loop)
{
    return loop->strained_s >= fmax(LEAST_STRAIN_S, loop->watched_s / 100);
}

static bool error_matters(const struct loop_summary *loop, struct region_times times)
{
    double tolerance_ms =
        fmin(SHARE_OF_TTFT * times.median_ttft_ms, SHARE_OF_GAP * times.mean_gap_ms);
    return loop->timing.error_p99_ms >= LEAST_ERROR_MS && loop->timing.error_p99_ms >= tolerance_ms;
}

/* Delays are sampled, so one may show only in part. */
static bool accounts_for(double part_ms, double whole_ms)
{
    return part_ms >= whole_ms / 2;
}

bool overload_could_explain_error(const struct loop_summary *loop)
{
    return accounts_for(loop->delay_max_ms, loop->timing.error_p99_ms);
}

/* Lost packets widen the bound too. So the loop must have been late by as much, and for long enough
 * to reach one token in a hundred. */
static bool explains_error(const struct loop_summary *loop)
{
    bool was_often_late = loop->watched_s >= LEAST_WATCHED_S &&
                          accounts_for(loop->delay_p99_ms, loop->timing.error_p99_ms);
    bool paused = loop->delay_max_ms >= fmax(PAUSE_MS, 1000 * loop->watched_s / 100);
    return overload_could_explain_error(loop) && (was_strained(loop) || was_often_late || paused);
}

static bool has_repeating_users(const struct summary *summary)
{
    const struct plan *plan = &summary->plan;
    for (size_t i = 0; !plan->open_loop && i < summary->target_count; i++) {
        if (summary->targets[i].all.requests.sent > plan_peak_concurrency(plan))
            return true;
    }
    return false;
}

/* A user's next request is due when the agent reads the end of the last, so no lag shows this. */
static bool lowers_load(const struct summary *summary, struct region_times times, double delay_ms)
{
    return has_repeating_users(summary) && delay_ms >= SHARE_OF_REQUEST * times.cycle_ms;
}

/* Stamps hide a stall from tokens that come far enough apart, and an idle agent has none. */
enum stall_harm overload_harm_of_stall(const struct summary *summary,
                                       const struct agent_summary *agent)
{
    const struct loop_summary *loop = &agent->loop;
    if (loop->delay_max_ms < STALL_MS)
        return STALL_HARMLESS;
    if (loop->timing.state != TIMING_KNOWN)
        return STALL_HARM_UNKNOWN;
    struct region_times times = overload_times_in(summary, agent->region);
    if (accounts_for(loop->timing.error_max_ms, STALL_MS) ||
        (error_matters(loop, times) && explains_error(loop)))
        return STALL_DELAYED_TOKENS;
    if (accounts_for(times.longest_start_ms, STALL_MS))
        return STALL_DELAYED_STARTS;
    return lowers_load(summary, times, loop->delay_max_ms) ? STALL_HELD_USERS_UP : STALL_HARMLESS;
}

enum loop_overload overload_of_agent(const struct summary *summary,
                                     const struct agent_summary *agent)
{
    const struct loop_summary *loop = &agent->loop;
    if (!loop->is_known)
        return LOOP_KEPT_UP;
    if (overload_harm_of_stall(summary, agent) != STALL_HARMLESS)
        return LOOP_STOOD_STILL;
    if (loop->timing.state != TIMING_KNOWN)
        return was_strained(loop) ? LOOP_FELL_BEHIND : LOOP_KEPT_UP;
    struct region_times times = overload_times_in(summary, agent->region);
    if (error_matters(loop, times) && explains_error(loop))
        return LOOP_TIMED_LATE;
    if (was_strained(loop) && lowers_load(summary, times, loop->delay_p99_ms))
        return LOOP_READ_ENDS_LATE;
    return LOOP_KEPT_UP;
}

bool overload_leaves_timing_unexplained(const struct summary *summary,
                                        const struct agent_summary *agent)
{
    const struct loop_summary *loop = &agent->loop;
    return loop->timing.state == TIMING_KNOWN &&
           loop->timing.error_p99_ms >= LEAST_UNEXPLAINED_ERROR_MS &&
           error_matters(loop, overload_times_in(summary, agent->region)) &&
           overload_of_agent(summary, agent) == LOOP_KEPT_UP;
}

double overload_lag_ms(const struct plan *plan, const struct group_summary *all)
{
    return group_percentile(all, METRIC_LAG, plan->open_loop ? PERCENTILE_90 : PERCENTILE_50);
}

/* A cap on concurrency delays requests on purpose, and a closed loop's opening burst always lags.
 * Its users have no times to keep, so there a lag matters only as it lowers the load. */
bool overload_shows_in_lag(const struct plan *plan, const struct group_summary *all)
{
    int64_t concurrency = plan_peak_concurrency(plan);
    double lag_ms = overload_lag_ms(plan, all);
    if (plan->open_loop)
        return concurrency == 0 && lag_ms > LAG_MS;
    return all->requests.ok >= LEAST_REQUESTS_PER_USER * concurrency &&
           lag_ms > fmax(LAG_MS, SHARE_OF_REQUEST * cycle_ms(all));
}

/* Under one request in a hundred, they do not reach the p99. */
bool overload_shows_in_setup(const struct group_summary *region)
{
    double ttft_ms = group_wait(region, false)->percentiles[PERCENTILE_50];
    return region->new_connections >= greatest(LEAST_NEW_CONNECTIONS, region->requests.ok / 100) &&
           region->breakdown.own_setup_new_ms >= fmax(OWN_SETUP_MS, SHARE_OF_TTFT * ttft_ms);
}

static bool shows_in_target(const struct plan *plan, const struct target_summary *target)
{
    const struct group_list *regions = &target->groups[BY_REGION];
    for (size_t i = 0; i < regions->count; i++) {
        if (overload_shows_in_setup(&regions->items[i]))
            return true;
    }
    return overload_shows_in_lag(plan, &target->all);
}

bool overload_in_run(const struct summary *summary, const struct run_events *events)
{
    for (size_t i = 0; i < summary->agent_count; i++) {
        if (overload_of_agent(summary, &summary->agents[i]) != LOOP_KEPT_UP)
            return true;
    }
    for (size_t i = 0; i < summary->target_count; i++) {
        if (shows_in_target(&summary->plan, &summary->targets[i]))
            return true;
    }
    return events->held_back_count > 0;
}
