#include "coordinator/run/run_state.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

/* An agent sends four heartbeats a second, so after this long it counts as silent. */
static const int64_t SILENCE_NS = 2 * SECOND_NS;

/* Long enough for an agent to notice a frozen link and dial again. */
static const int64_t GRACE_NS = 6 * SECOND_NS;

static const int64_t SILENCE_BEFORE_START_NS = 15 * SECOND_NS;

/* How long past a request's timeout an agent may show no progress. */
static const int64_t STUCK_MARGIN_NS = 30 * SECOND_NS;

static const char *const LOSS_TEXTS[] = {
    [LOSS_NONE] = "",
    [LOSS_SILENT_BEFORE_START] = "it went silent before the start",
    [LOSS_NOT_READY_IN_TIME] = "it was not ready in time",
    [LOSS_SILENT_PAST_LEASE] = "it was silent for longer than its lease",
    [LOSS_SILENT_AT_END] = "it went silent and was not back by the end",
    [LOSS_NO_PROGRESS] = "it stopped making progress",
    [LOSS_INVITE_REVOKED] = "its invite was revoked",
    [LOSS_SHARE_NOT_SENT] = "serve was stopped before it had sent the share",
    [LOSS_STOPPED_WITH_SERVE] = "it was inside serve, which was stopped",
};

const char *loss_cause_text(enum loss_cause cause)
{
    return LOSS_TEXTS[cause];
}

void run_state_init(struct run_state *state, struct run_timing timing, size_t participant_count,
                    int64_t now_ns)
{
    *state = (struct run_state){
        .timing = timing,
        .participants = memory_new(participant_count, sizeof *state->participants),
        .participant_count = participant_count,
        .ordered_ns = now_ns,
        .advanced_ns = now_ns,
    };
    for (size_t i = 0; i < participant_count; i++)
        state->participants[i] =
            (struct participant_state){.name = "", .heard_ns = now_ns, .progress_ns = now_ns};
}

void run_state_fini(struct run_state *state)
{
    free(state->participants);
}

static bool is_active(const struct participant_state *participant)
{
    return participant->phase == PARTICIPANT_PREPARING || participant->phase == PARTICIPANT_READY;
}

void run_state_on_heartbeat(struct participant_state *participant, struct job_report job,
                            int64_t now_ns)
{
    bool was_idle = participant->has_job && participant->started == participant->ended;
    bool was_silent = now_ns - participant->heard_ns > SILENCE_NS;
    if (was_idle || was_silent || job.ended > participant->ended)
        participant->progress_ns = now_ns;
    participant->heard_ns = now_ns;
    participant->has_job = job.exists;
    participant->started = greatest(participant->started, job.started);
    participant->ended = greatest(participant->ended, job.ended);
    if (job.ready && participant->phase == PARTICIPANT_PREPARING)
        participant->phase = PARTICIPANT_READY;
}

void run_state_on_batch(struct participant_state *participant, int64_t now_ns)
{
    participant->progress_ns = now_ns;
}

void run_state_stop(struct run_state *state, enum run_order order, struct stop_reason reason,
                    int64_t now_ns)
{
    if (!state->has_started)
        order = ORDER_CANCEL;
    if (order <= state->order)
        return;
    if (state->order < ORDER_DRAIN)
        state->stop_reason = reason;
    state->order = order;
    state->ordered_ns = now_ns;
}

/* Once a run has started, it goes on without an agent that ends for any other reason. */
static enum stop_cause stop_cause_of_end(const struct run_state *state, enum agent_state end_reason)
{
    if (end_reason == AGENT_SPOOL_FAILED)
        return STOP_CAUSE_SPOOL_FAILED;
    if (end_reason == AGENT_REACHED_LIMIT)
        return STOP_CAUSE_SPENDING_LIMIT;
    return state->has_started ? STOP_CAUSE_NONE : STOP_CAUSE_AGENT_LEFT;
}

void run_state_on_ended(struct run_state *state, struct participant_state *participant,
                        enum agent_state end_reason, const char *detail, int64_t now_ns)
{
    participant->phase = PARTICIPANT_ENDED;
    participant->ended = participant->started;

    enum stop_cause cause = stop_cause_of_end(state, end_reason);
    if (cause == STOP_CAUSE_NONE)
        return;
    struct stop_reason reason =
        stop_reason_format(cause, "agent %s%s: %s", participant->name,
                           end_reason == AGENT_REFUSED ? " refused the run" : "", detail);
    enum run_order order = cause == STOP_CAUSE_SPENDING_LIMIT ? ORDER_DRAIN : ORDER_CANCEL;
    run_state_stop(state, order, reason, now_ns);
}

void run_state_give_up_on(struct participant_state *participant, enum loss_cause cause)
{
    participant->loss = cause;
}

bool run_state_may_start(const struct run_state *state, int64_t now_ns)
{
    for (size_t i = 0; i < state->participant_count; i++) {
        const struct participant_state *participant = &state->participants[i];
        if (participant->phase != PARTICIPANT_READY || now_ns - participant->heard_ns > SILENCE_NS)
            return false;
    }
    return state->order == ORDER_HOLD;
}

void run_state_start(struct run_state *state, int64_t start_ns, int64_t now_ns)
{
    state->order = ORDER_GO;
    state->ordered_ns = now_ns;
    state->has_started = true;
    state->start_ns = start_ns;
}

/* Whether the run would be over by now, were it not for agents that have gone silent. */
static bool waits_only_for_silent(const struct run_state *state, int64_t now_ns)
{
    bool any_ended = false;
    for (size_t i = 0; i < state->participant_count; i++) {
        const struct participant_state *participant = &state->participants[i];
        if (is_active(participant) && now_ns - participant->heard_ns < SILENCE_NS)
            return false;
        any_ended |= participant->phase == PARTICIPANT_ENDED;
    }
    if (state->order != ORDER_GO)
        return state->order != ORDER_HOLD;
    return state->timing.length_ns ? now_ns >= state->start_ns + state->timing.length_ns
                                   : any_ended;
}

/* When an agent that still sends heartbeats must have shown some progress. */
static int64_t progress_deadline_ns(const struct run_state *state,
                                    const struct participant_state *participant)
{
    int64_t since_ns = greatest(participant->progress_ns, state->ordered_ns);
    if (state->order == ORDER_CANCEL)
        return (participant->has_job ? state->ordered_ns : since_ns) + GRACE_NS;
    return since_ns + state->timing.timeout_ns + STUCK_MARGIN_NS;
}

static enum loss_cause find_loss_while_holding(const struct run_state *state,
                                               const struct participant_state *participant,
                                               int64_t now_ns)
{
    if (now_ns - participant->heard_ns > SILENCE_BEFORE_START_NS)
        return LOSS_SILENT_BEFORE_START;
    bool is_late = now_ns - state->ordered_ns > state->timing.preparing_ns;
    if (is_late && participant->phase == PARTICIPANT_PREPARING)
        return LOSS_NOT_READY_IN_TIME;
    return LOSS_NONE;
}

static enum loss_cause find_loss(const struct run_state *state,
                                 const struct participant_state *participant, int64_t now_ns)
{
    if (participant->loss != LOSS_NONE)
        return participant->loss;
    if (now_ns < state->excused_until_ns)
        return LOSS_NONE;
    if (state->order == ORDER_HOLD)
        return find_loss_while_holding(state, participant, now_ns);

    int64_t silent_ns = now_ns - participant->heard_ns;
    if (silent_ns > state->timing.lease_ns + GRACE_NS)
        return LOSS_SILENT_PAST_LEASE;
    if (state->only_silent_since_ns && now_ns - state->only_silent_since_ns > GRACE_NS)
        return LOSS_SILENT_AT_END;
    bool is_stuck = now_ns > progress_deadline_ns(state, participant) &&
                    (silent_ns < SILENCE_NS || state->order == ORDER_CANCEL);
    return is_stuck ? LOSS_NO_PROGRESS : LOSS_NONE;
}

struct participant_state *run_state_advance(struct run_state *state, int64_t now_ns)
{
    bool coordinator_stalled = now_ns - state->advanced_ns > SILENCE_NS;
    if (coordinator_stalled)
        state->excused_until_ns = now_ns + GRACE_NS;
    state->advanced_ns = now_ns;

    if (!waits_only_for_silent(state, now_ns))
        state->only_silent_since_ns = 0;
    else if (!state->only_silent_since_ns)
        state->only_silent_since_ns = now_ns;

    for (size_t i = 0; i < state->participant_count; i++) {
        struct participant_state *participant = &state->participants[i];
        enum loss_cause loss =
            is_active(participant) ? find_loss(state, participant, now_ns) : LOSS_NONE;
        if (loss == LOSS_NONE)
            continue;
        if (!state->has_started)
            run_state_on_ended(state, participant, AGENT_LOST, loss_cause_text(loss), now_ns);
        participant->phase = PARTICIPANT_LOST;
        participant->loss = loss;
        return participant;
    }
    return NULL;
}

bool run_state_is_over(const struct run_state *state)
{
    for (size_t i = 0; i < state->participant_count; i++) {
        if (is_active(&state->participants[i]))
            return false;
    }
    return true;
}
