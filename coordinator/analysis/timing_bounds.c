#include "coordinator/analysis/timing_bounds.h"

#include <math.h>

#include "common/clock.h"

struct timing_totals {
    double events;
    double stamped_events;
    int64_t error_p99_us;
    int64_t error_max_us;
};

static void add_loop(struct timing_totals *totals, const struct loop_stats *loop)
{
    totals->events += (double)loop->token_events;
    totals->stamped_events += (double)loop->stamped_token_events;
    totals->error_p99_us = greatest(totals->error_p99_us, loop->error_p99_us);
    totals->error_max_us = greatest(totals->error_max_us, loop->error_max_us);
}

/* The share is rounded down, so that 1 means every event. */
static struct timing_summary summarize_totals(const struct timing_totals *totals)
{
    if (totals->events == 0)
        return (struct timing_summary){.state = TIMING_NO_TOKENS};
    return (struct timing_summary){
        .state = TIMING_KNOWN,
        .stamped_share = floor(1e6 * totals->stamped_events / totals->events) / 1e6,
        .error_p99_ms = (double)totals->error_p99_us / 1000,
        .error_max_ms = (double)totals->error_max_us / 1000,
    };
}

struct timing_summary timing_bounds_of_loop(const struct loop_stats *loop)
{
    if (!loop->has_timing)
        return (struct timing_summary){.state = TIMING_NOT_REPORTED};
    struct timing_totals totals = {0};
    add_loop(&totals, loop);
    return summarize_totals(&totals);
}

/* An agent's last report comes just before its end. */
static bool has_sent_last_report(const struct stored_agent *agent)
{
    return agent->state != AGENT_WORKING && agent->state != AGENT_LOST;
}

/* A successful request had a token, so a report that counts none does not cover it. */
static bool covers_records(const struct stored_agent *agent)
{
    return agent->loop.has_timing && (agent->loop.token_events > 0 || agent->succeeded == 0);
}

struct timing_summary timing_bounds_of_run(const struct stored_run *run)
{
    struct timing_totals totals = {0};
    bool is_unfinished = false;
    for (size_t i = 0; i < run->agent_count; i++) {
        const struct stored_agent *agent = &run->agents[i];
        if (agent->recorded == 0)
            continue;
        if (!has_sent_last_report(agent))
            is_unfinished = true;
        else if (covers_records(agent))
            add_loop(&totals, &agent->loop);
        else
            return (struct timing_summary){.state = TIMING_NOT_REPORTED};
    }
    return is_unfinished ? (struct timing_summary){.state = TIMING_UNFINISHED}
                         : summarize_totals(&totals);
}
