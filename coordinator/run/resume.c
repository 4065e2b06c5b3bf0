#include "coordinator/run/resume.h"

#include "common/clock.h"

static enum participant_phase phase_of(const struct stored_agent *agent, bool run_has_started)
{
    if (agent->state == AGENT_LOST)
        return PARTICIPANT_LOST;
    if (agent->state != AGENT_WORKING)
        return PARTICIPANT_ENDED;
    return run_has_started ? PARTICIPANT_READY : PARTICIPANT_PREPARING;
}

static void restore_participant(struct participant_state *participant,
                                const struct stored_agent *agent, bool run_has_started)
{
    participant->started = agent->started;
    participant->ended = agent->recorded;
    participant->phase = phase_of(agent, run_has_started);
    if (text_equals(agent->serial, EMBEDDED_SERIAL))
        run_state_give_up_on(participant, LOSS_STOPPED_WITH_SERVE);
}

void resume_run_state(struct run_state *state, const struct roster *roster,
                      const struct stored_run *run, int64_t wall_lead_ns, int64_t now_ns)
{
    /* Each agent keeps its own start time, so an error in this one, as after a reboot, moves no
     * request. */
    if (run->started_at_us != NO_TIME)
        run_state_start(state, run->started_at_us * MICROSECOND_NS - wall_lead_ns, now_ns);
    if (run->stop_cause != STOP_CAUSE_NONE)
        run_state_stop(state, ORDER_CANCEL,
                       stop_reason_format(run->stop_cause, "%s", run->stop_reason), now_ns);

    bool any_has_left = false;
    for (size_t i = 0; i < run->agent_count; i++) {
        ptrdiff_t index = roster_index_of(roster, run->agents[i].process);
        if (index < 0)
            continue;
        restore_participant(&state->participants[index], &run->agents[i], state->has_started);
        any_has_left |= run->agents[i].state != AGENT_WORKING;
    }
    if (any_has_left && !state->has_started) {
        struct stop_reason reason =
            stop_reason_format(STOP_CAUSE_AGENT_LEFT, "an agent had left it before the start");
        run_state_stop(state, ORDER_CANCEL, reason, now_ns);
    }
}
