#include "coordinator/analysis/findings.h"

#include <math.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/analysis/agent_overload.h"
#include "coordinator/analysis/target_findings.h"

enum {
    UNCERTAIN_CLOCK_MS = 150
};

static void describe_loss(struct buffer *text, const struct agent_summary *agent)
{
    bool ran_to_the_end = agent->state == AGENT_DONE || agent->state == AGENT_STARTED_LATE;
    buffer_append_text(text, ran_to_the_end ? "fell short" : "was lost");
    if (!ran_to_the_end && !isnan(agent->ended_after_s))
        buffer_format(text, " %s into the run", label_seconds(agent->ended_after_s).text);
    if (agent->detail && agent->detail[0])
        buffer_format(text, ": %s", agent->detail);
}

/* The last that was given its share, directly or not; NULL if none was. */
static const struct agent_summary *last_successor(const struct summary *summary,
                                                  const struct agent_summary *agent)
{
    const struct agent_summary *last = agent;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *each = &summary->agents[i];
        if (each->predecessor && text_equals(each->predecessor, last->name))
            last = each;
    }
    return last == agent ? NULL : last;
}

static void describe_takeover(struct buffer *text, const struct summary *summary,
                              const struct agent_summary *agent)
{
    const struct agent_summary *last = last_successor(summary, agent);
    if (agent->successor)
        buffer_format(text,
                      "Agent %s took its share over after a gap of %s. "
                      "What was due in the gap was not sent, and rates count it as idle time.",
                      agent->successor, label_seconds(agent->gap_s).text);
    else if (last && last->state == AGENT_WORKING)
        buffer_format(text, "Agent %s is about to take its share over.", last->name);
    else if (last && last->detail && last->detail[0])
        buffer_format(text, "Agent %s could not take its share over: %s.", last->name,
                      last->detail);
    else
        buffer_append_text(text, "Its load was not handed on.");
}

static void find_lost_agent(struct summary *summary, const struct agent_summary *agent)
{
    if (!summary_agent_was_lost(agent))
        return;
    bool may_deliver_more = agent->state == AGENT_LOST;
    struct buffer loss = {0};
    struct buffer takeover = {0};
    describe_loss(&loss, agent);
    describe_takeover(&takeover, summary, agent);
    summary_add_finding(
        summary, "agent_lost", NULL,
        "Agent %s in %s %s. It started %s%s requests, and %s are recorded. %s%s", agent->name,
        agent->region, loss.data, may_deliver_more ? "at least " : "",
        label_count((double)agent->started).text, label_count((double)agent->recorded).text,
        takeover.data,
        may_deliver_more && !agent->successor
            ? " Any spool that it left is added once an agent delivers it to this store."
            : "");
    buffer_fini(&takeover);
    buffer_fini(&loss);
}

static void find_absent_region(struct summary *summary, const struct agent_summary *agent)
{
    if (agent->state == AGENT_ABSENT)
        summary_add_finding(
            summary, "region_missing", NULL,
            "Region %s had no agent, so the run went ahead without it. Its load was not handed on.",
            agent->region);
}

static void find_overloaded_loop(struct summary *summary, const struct agent_summary *agent)
{
    const struct loop_summary *loop = &agent->loop;
    enum loop_overload overload = overload_of_loop(loop);
    if (overload == LOOP_STOOD_STILL)
        summary_add_finding(
            summary, "generator_overloaded", NULL,
            "Agent %s stood still for %s, so the longest waits here may be its own. "
            "Look for a pause, swapping or a busy machine.",
            agent->name, label_seconds(loop->delay_max_ms / 1000).text);
    else if (overload == LOOP_FELL_BEHIND)
        summary_add_finding(
            summary, "generator_overloaded", NULL,
            "Agent %s could not keep up for %s of %s: it used up to %.0f%% of a core, "
            "and its loop ran %s ms late at p99. Its times may be that much too high. "
            "Add agents, or give it a core of its own.",
            agent->name, label_seconds(loop->strained_s).text, label_seconds(loop->watched_s).text,
            100 * loop->peak_cpu, label_value(loop->delay_p99_ms).text);
}

static void find_sharing(struct summary *summary, const struct run_events *events)
{
    if (events->shared_count == 0)
        return;
    struct buffer others = {0};
    if (events->shared_count > 1)
        buffer_format(&others, " and %zu more", events->shared_count - 1);
    summary_add_finding(summary, "shared", NULL,
                        "It shared its agents with run %lld (%s)%s. "
                        "If they load the same server, these numbers include that load.",
                        (long long)events->shared[0].run, events->shared[0].name,
                        buffer_text(&others));
    buffer_fini(&others);
}

static void describe_held_back_load(struct summary *summary, const struct held_back_event *event)
{
    summary_add_finding(summary, "generator_overloaded", NULL,
                        "Agent %s held requests back, first %s into the run, because of %.64s. "
                        "The server got less load than planned; raise that limit or add agents.",
                        event->agent, label_seconds((double)event->at_us / 1e6).text, event->limit);
}

static void find_uncertain_clock(struct summary *summary)
{
    const struct agent_summary *worst = NULL;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        if (agent->clock_error_ms > (worst ? worst->clock_error_ms : UNCERTAIN_CLOCK_MS))
            worst = agent;
    }
    if (worst)
        summary_add_finding(
            summary, "clock_uncertain", NULL,
            "The clock of agent %s is known only within %.0f ms. "
            "Its latencies are exact, but its start and its place on the timeline are "
            "that uncertain. Put the coordinator nearer to it.",
            worst->name, worst->clock_error_ms);
}

/* The first agent that has a warning speaks for all. */
static void find_preflight_warning(struct summary *summary, const struct stored_run *run,
                                   size_t target)
{
    const char *name = summary->target_count > 1 ? summary->targets[target].name : NULL;
    for (size_t i = 0; i < run->agent_count; i++) {
        const json_t *readiness = json_array_get(run->agents[i].readiness, target);
        if (!field_is_set(readiness, "warning"))
            continue;
        summary_add_finding(summary, "preflight_warning", name, "The preflight found that %s.",
                            field_text(readiness, "warning"));
        return;
    }
}

void findings_add_for_run(struct summary *summary, const struct stored_run *run,
                          const struct run_events *events)
{
    for (size_t i = 0; i < summary->agent_count; i++) {
        find_lost_agent(summary, &summary->agents[i]);
        find_absent_region(summary, &summary->agents[i]);
        find_overloaded_loop(summary, &summary->agents[i]);
    }
    find_sharing(summary, events);
    for (size_t i = 0; i < events->held_back_count; i++)
        describe_held_back_load(summary, &events->held_back[i]);
    for (size_t i = 0; i < summary->target_count; i++) {
        target_findings_add(summary, i);
        find_preflight_warning(summary, run, i);
    }
    find_uncertain_clock(summary);
}

/* In a capacity search, only the steps on either side of the capacity matter. */
static bool step_matters(const struct sweep_summary *sweep, size_t index)
{
    if (!sweep->is_capacity_search)
        return true;
    if (sweep->steps[index].met)
        return index + 1 == sweep->step_count || !sweep->steps[index + 1].met;
    return index == 0 || sweep->steps[index - 1].met;
}

static bool has_finding(const struct summary *summary, const char *code)
{
    for (size_t i = 0; i < summary->finding_count; i++) {
        if (text_equals(summary->findings[i].code, code))
            return true;
    }
    return false;
}

static void add_new_findings_of_step(struct summary *summary, const struct sweep_step *step)
{
    for (size_t i = 0; i < step->summary->finding_count; i++) {
        const struct finding *finding = &step->summary->findings[i];
        if (!has_finding(summary, finding->code))
            summary_add_finding(summary, finding->code, NULL, "At %s %g: %s",
                                summary->sweep.parameter, step->value, finding->text);
    }
}

void findings_add_for_sweep(struct summary *summary)
{
    for (size_t i = 0; i < summary->sweep.step_count; i++) {
        if (step_matters(&summary->sweep, i))
            add_new_findings_of_step(summary, &summary->sweep.steps[i]);
    }
}
