#include "coordinator/analysis/run_description.h"

#include <math.h>

#include "common/json_fields.h"
#include "coordinator/analysis/timing_bounds.h"
#include "coordinator/statistics/samples.h"

static double seconds_of(int64_t time_us)
{
    return time_us == NO_TIME ? NAN : reported_figure((double)time_us / 1e6);
}

/* A copy of the plan in which a target with no model has the one that its server named. */
static json_t *plan_with_discovered_models(const struct stored_run *run)
{
    json_t *plan = json_deep_copy(run->plan);
    size_t i = 0;
    json_t *target = NULL;
    json_array_foreach (json_object_get(plan, "targets"), i, target) {
        if (field_is(target, "model", ""))
            field_set_text(target, "model", stored_run_discovered_model(run, i, ""));
    }
    return plan;
}

static json_t *labels_of(const struct stored_run *run)
{
    json_t *labels = json_object_get(run->plan, "labels");
    return labels ? json_incref(labels) : json_object();
}

static struct run_summary describe_run(const struct stored_run *run, struct window window,
                                       struct arena *arena)
{
    struct run_summary summary = {
        .id = run->id,
        .name = arena_copy_text(arena, run->name),
        .state = run->state,
        .state_name = stored_run_state_name(run->state),
        .reason = reason_is_set(&run->reason) ? arena_copy_text(arena, run->reason.text) : NULL,
        .started_at = seconds_of(run->origin_us),
        .ended_at = seconds_of(run->ended_at_us),
        .shared_with = arena_allocate(arena, run->shared_count, sizeof *run->shared_with),
        .shared_count = run->shared_count,
        .schedule = run->schedule[0] ? arena_copy_text(arena, run->schedule) : NULL,
        .labels = arena_adopt_json(arena, labels_of(run)),
        .spec = arena_adopt_json(arena, json_incref(run->spec)),
        .plan = arena_adopt_json(arena, plan_with_discovered_models(run)),
        .from_s = window.from_us > 0 ? (double)window.from_us / 1e6 : NAN,
        .to_s = window.to_us < INT64_MAX ? (double)window.to_us / 1e6 : NAN,
    };
    for (size_t i = 0; i < run->shared_count; i++)
        summary.shared_with[i] = run->shared_with[i];
    return summary;
}

static struct loop_summary describe_loop(const struct loop_stats *loop)
{
    return (struct loop_summary){
        .is_known = loop->is_known,
        .cpu = reported_figure(loop->cpu),
        .peak_cpu = reported_figure(loop->peak_cpu),
        .delay_p99_ms = reported_figure((double)loop->delay_p99_us / 1000),
        .delay_max_ms = reported_figure((double)loop->delay_max_us / 1000),
        .strained_s = seconds_of(loop->strained_us),
        .watched_s = seconds_of(loop->watched_us),
        .workers = loop->workers,
        .timing = timing_bounds_of_loop(loop),
    };
}

static void describe_succession(struct agent_summary *summary, const struct stored_agent *agent,
                                struct arena *arena)
{
    struct share_gap gap = stored_agent_gap(agent);
    summary->took_over_after_s = seconds_of(agent->took_over_us);
    summary->handed_on_whole = stored_agent_handed_on_whole(agent);
    summary->gap_s = NAN;
    if (agent->predecessor)
        summary->predecessor = arena_copy_text(arena, agent->predecessor->name);
    if (!gap.ended_by)
        return;
    summary->successor = arena_copy_text(arena, gap.ended_by->name);
    summary->gap_s = seconds_of(gap.to_us - gap.from_us);
}

static struct agent_summary describe_agent(const struct stored_agent *agent, struct arena *arena)
{
    return (struct agent_summary){
        .name = arena_copy_text(arena, agent->name),
        .region = arena_copy_text(arena, agent->region),
        .state = agent->state,
        .state_name = arena_copy_text(arena, agent->state_name),
        .detail = arena_copy_text(arena, agent->detail),
        .failed_target = arena_copy_text(arena, agent->failed_target),
        .clock_offset_ms = agent->clock_offset_ms,
        .clock_error_ms = agent->clock_error_ms,
        .started = agent->started,
        .recorded = agent->recorded,
        .missing = stored_agent_missing_records(agent),
        .ended_after_s = seconds_of(agent->ended_us),
        .loop = describe_loop(&agent->loop),
    };
}

static void add_agents(struct summary *summary, const struct stored_run *run)
{
    summary->agent_count = run->agent_count;
    summary->agents = arena_allocate(&summary->arena, run->agent_count, sizeof *summary->agents);
    bool ended_unstopped = run->stop_cause == STOP_CAUSE_NONE && run->ended_at_us != NO_TIME;
    for (size_t i = 0; i < run->agent_count; i++) {
        summary->agents[i] = describe_agent(&run->agents[i], &summary->arena);
        summary->agents[i].was_given_up = ended_unstopped && run->agents[i].state == AGENT_STOPPED;
        describe_succession(&summary->agents[i], &run->agents[i], &summary->arena);
    }
}

static void add_pools(struct run_summary *summary, const struct stored_run *run,
                      struct arena *arena)
{
    const json_t *targets = json_object_get(run->plan, "targets");
    summary->pool_count = json_array_size(targets);
    summary->pools = arena_allocate(arena, summary->pool_count, sizeof *summary->pools);
    for (size_t i = 0; i < summary->pool_count; i++)
        summary->pools[i] = (struct connection_pool){
            .name = arena_copy_text(arena, field_text(json_array_get(targets, i), "name")),
            .count = stored_run_preflight_connections(run, i),
        };
}

void run_description_add(struct summary *summary, const struct stored_run *run,
                         struct window window)
{
    summary->run = describe_run(run, window, &summary->arena);
    summary->timing = timing_bounds_of_run(run);
    if (stored_run_has_steps(run))
        return;
    add_agents(summary, run);
    add_pools(&summary->run, run, &summary->arena);
}
