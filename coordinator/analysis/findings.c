#include "coordinator/analysis/findings.h"

#include <glib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/analysis/agent_findings.h"
#include "coordinator/analysis/bad_answers.h"
#include "coordinator/analysis/name_list.h"
#include "coordinator/analysis/target_findings.h"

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

static void find_key_failure(struct summary *summary, const struct run_events *events)
{
    const struct key_failure_event *first = &events->first_key_failure;
    if (events->key_failure_count == 0)
        return;
    struct buffer others = {0};
    if (events->key_failure_count > 1)
        buffer_format(&others, " That happened %zu times.", events->key_failure_count);
    summary_add_finding(summary, "key_not_renewed", NULL,
                        "At %.0f s, %s.%s The last key stayed in use, so a 401 or 403 after that "
                        "may not be the server's fault.",
                        (double)first->at_us / SECOND_US, first->detail, buffer_text(&others));
    buffer_fini(&others);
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
    find_lost_agents(summary);
    find_absent_regions(summary);
    find_overloaded_agents(summary);
    find_sharing(summary, events);
    find_key_failure(summary, events);
    find_held_back_load(summary, events);
    for (size_t i = 0; i < summary->target_count; i++) {
        target_findings_add(summary, i);
        find_preflight_warning(summary, run, i);
    }
    find_uncertain_timing(summary);
    find_uncertain_clocks(summary);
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

/* Whether a step that matters has a finding with the same code, about the same target. */
static bool step_has_like(const struct sweep_summary *sweep, size_t index,
                          const struct finding *finding)
{
    const struct summary *step = sweep->steps[index].summary;
    for (size_t i = 0; step_matters(sweep, index) && i < step->finding_count; i++) {
        const struct finding *other = &step->findings[i];
        if (text_equals(other->code, finding->code) &&
            g_strcmp0(other->target, finding->target) == 0)
            return true;
    }
    return false;
}

static bool is_first_of_its_kind(const struct sweep_summary *sweep, size_t index,
                                 const struct finding *finding)
{
    for (size_t i = 0; i < index; i++) {
        if (step_has_like(sweep, i, finding))
            return false;
    }
    return true;
}

/* Gives the evidence from the step at that index, and names the later steps that have the like. */
static void add_finding_of_step(struct summary *summary, size_t index,
                                const struct finding *finding)
{
    const struct sweep_summary *sweep = &summary->sweep;
    struct name_list others = {0};
    for (size_t i = index + 1; i < sweep->step_count; i++) {
        if (step_has_like(sweep, i, finding))
            name_list_add(&others, arena_format(&summary->arena, "%.10g", sweep->steps[i].value));
    }
    struct buffer likewise = {0};
    name_list_describe_likewise(&likewise, "at", &others);
    summary_add_finding(summary, finding->code, NULL, "At %s %.10g: %s%s", sweep->parameter,
                        sweep->steps[index].value, finding->text, buffer_text(&likewise));
    buffer_fini(&likewise);
}

void findings_add_for_sweep(struct summary *summary)
{
    const struct sweep_summary *sweep = &summary->sweep;
    find_bad_answers_in_sweep(summary);
    for (size_t index = 0; index < sweep->step_count; index++) {
        const struct summary *step = sweep->steps[index].summary;
        for (size_t i = 0; step_matters(sweep, index) && i < step->finding_count; i++) {
            if (!text_equals(step->findings[i].code, BAD_ANSWERS_FINDING) &&
                is_first_of_its_kind(sweep, index, &step->findings[i]))
                add_finding_of_step(summary, index, &step->findings[i]);
        }
    }
}
