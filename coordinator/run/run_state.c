#include "coordinator/run/run_state.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/fleet/heartbeat_period.h"

/* Long enough for an agent to notice a frozen link and dial again. */
static const int64_t GRACE_NS = 6 * SECOND_NS;

/* A pause between two calls of run_state_advance. */
static const int64_t COORDINATOR_STALL_NS = 2 * SECOND_NS;

static const int64_t SILENCE_BEFORE_START_NS = 15 * SECOND_NS;

/* How long the agents of a scheduled run wait for the slowest preflight. In a run for a count, one
 * that starts late loses nothing. */
static const int64_t COUNTED_STRAGGLER_WAIT_NS = 2 * SECOND_NS;
static const int64_t SHORTEST_TIMED_STRAGGLER_WAIT_NS = 10 * SECOND_NS;
static const int64_t LONGEST_TIMED_STRAGGLER_WAIT_NS = 60 * SECOND_NS;

/* Even the shortest schedule waits this long for an agent that is being restarted. */
static const int64_t LEAST_WAIT_FOR_SUCCESSOR_NS = 3 * SECOND_NS;

static const int64_t PAUSE_AFTER_FAILED_TAKEOVER_NS = 10 * SECOND_NS;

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
    [LOSS_PROCESS_DIED] = "its process died",
    [LOSS_SAID_GOODBYE] = "it was shut down before it got its share",
};

const char *loss_cause_text(enum loss_cause cause)
{
    return LOSS_TEXTS[cause];
}

static struct participant_state new_participant(int64_t now_ns)
{
    return (struct participant_state){
        .heard_ns = now_ns, .progress_ns = now_ns, .renewed_ns = now_ns};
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
        state->participants[i] = new_participant(now_ns);
}

void run_state_fini(struct run_state *state)
{
    free(state->participants);
}

void run_state_add_successor(struct run_state *state, size_t predecessor, int64_t now_ns)
{
    size_t capacity = state->participant_count;
    state->participants =
        memory_grow(state->participants, &capacity, capacity + 1, sizeof *state->participants);
    state->participants[predecessor].has_left_share = false;
    struct participant_state *successor = &state->participants[state->participant_count++];
    *successor = new_participant(now_ns);
    successor->is_successor = true;
    state->only_silent_since_ns = 0;
}

bool run_state_is_silent(const struct run_state *state, const struct participant_state *participant,
                         int64_t now_ns)
{
    return now_ns - participant->heard_ns > heartbeat_silence_ns(state->timing.heartbeat_period_ns);
}

void run_state_on_heartbeat(struct run_state *state, struct participant_state *participant,
                            struct job_report job, int64_t now_ns)
{
    if (!participant_is_active(participant))
        return;
    bool was_idle = participant->has_job && participant->started == participant->ended;
    bool was_silent = run_state_is_silent(state, participant, now_ns);
    if (was_idle || was_silent || job.ended > participant->ended)
        participant->progress_ns = now_ns;
    participant->heard_ns = now_ns;
    participant->has_job = job.exists;
    participant->started = greatest(participant->started, job.started);
    participant->ended = greatest(participant->ended, job.ended);
    participant->renewed_ns = now_ns;
    if (job.ready || (job.exists && state->has_started))
        participant->phase = PARTICIPANT_READY;
    if (job.has_target_ready && !state->first_ready_ns)
        state->first_ready_ns = now_ns;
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

/* A scheduled run, and one that has started, go on without an agent that ends for another reason.
 */
static enum stop_cause stop_cause_of_end(const struct run_state *state, enum agent_state end_reason)
{
    if (end_reason == AGENT_REACHED_LIMIT)
        return STOP_CAUSE_SPENDING_LIMIT;
    if (state->timing.is_scheduled)
        return STOP_CAUSE_NONE;
    if (end_reason == AGENT_SPOOL_FAILED)
        return STOP_CAUSE_SPOOL_FAILED;
    return state->has_started ? STOP_CAUSE_NONE : STOP_CAUSE_AGENT_LEFT;
}

/* A successor is awaited for as long as a lease lasts. In a run for a count, or before the start,
 * that is only worth it after a goodbye. */
static int64_t awaited_until_ns(const struct run_state *state, bool said_goodbye, int64_t now_ns)
{
    const struct run_timing *timing = &state->timing;
    int64_t until_ns = now_ns + timing->lease_ns;
    if (!timing->awaits_successors)
        return 0;
    if (state->has_started && timing->length_ns > 0)
        return least(until_ns, state->start_ns + timing->length_ns);
    if (timing->is_scheduled)
        until_ns = least(until_ns,
                         greatest(timing->patience_ends_ns, now_ns + LEAST_WAIT_FOR_SUCCESSOR_NS));
    return said_goodbye ? until_ns : 0;
}

/* A successor that cannot begin leaves the share as it found it. */
static void note_whether_share_is_left(const struct run_state *state,
                                       struct participant_state *participant,
                                       enum agent_state end_reason, int64_t now_ns)
{
    bool could_not_begin =
        participant->is_successor && (end_reason == AGENT_FAILED || end_reason == AGENT_REFUSED);
    bool said_goodbye = end_reason == AGENT_SHUT_DOWN || participant->loss == LOSS_SAID_GOODBYE;
    if (end_reason == AGENT_FAILED)
        participant->barred_until_ns = now_ns + PAUSE_AFTER_FAILED_TAKEOVER_NS;
    if (end_reason == AGENT_REFUSED || end_reason == AGENT_SPOOL_FAILED)
        participant->barred_until_ns = NEVER_NS;
    participant->has_left_share = could_not_begin || agent_state_leaves_share(end_reason);
    participant->awaited_until_ns = awaited_until_ns(state, said_goodbye, now_ns);
}

void run_state_on_ended(struct run_state *state, struct participant_state *participant,
                        enum agent_state end_reason, const char *detail, int64_t now_ns)
{
    participant->has_finished = end_reason == AGENT_DONE || end_reason == AGENT_STARTED_LATE;
    if (participant_is_active(participant))
        note_whether_share_is_left(state, participant, end_reason, now_ns);
    participant->has_left_share &= !participant->has_finished;
    participant->phase = end_reason == AGENT_LOST ? PARTICIPANT_LOST : PARTICIPANT_ENDED;
    if (end_reason != AGENT_LOST)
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
    if (participant_is_active(participant))
        participant->loss = cause;
}

void run_state_excuse_all(struct run_state *state, int64_t now_ns)
{
    state->excused_until_ns = now_ns + GRACE_NS;
}

static int64_t straggler_wait_ns(const struct run_timing *timing)
{
    if (timing->length_ns == 0)
        return COUNTED_STRAGGLER_WAIT_NS;
    return greatest(SHORTEST_TIMED_STRAGGLER_WAIT_NS,
                    least(timing->length_ns, LONGEST_TIMED_STRAGGLER_WAIT_NS));
}

static bool scheduled_run_may_start(const struct run_state *state, int64_t now_ns)
{
    bool any_is_there = false;
    bool all_are_ready = true;
    for (size_t i = 0; i < state->participant_count; i++) {
        const struct participant_state *participant = &state->participants[i];
        if (!participant_is_active(participant) || run_state_is_silent(state, participant, now_ns))
            continue;
        any_is_there = true;
        all_are_ready &= participant->phase == PARTICIPANT_READY;
    }
    bool has_waited = state->first_ready_ns &&
                      now_ns - state->first_ready_ns >= straggler_wait_ns(&state->timing);
    return any_is_there && (all_are_ready || has_waited);
}

bool run_state_may_start(const struct run_state *state, int64_t now_ns)
{
    if (state->order != ORDER_HOLD)
        return false;
    if (state->timing.is_scheduled)
        return scheduled_run_may_start(state, now_ns);
    for (size_t i = 0; i < state->participant_count; i++) {
        const struct participant_state *participant = &state->participants[i];
        if (participant->phase != PARTICIPANT_READY ||
            run_state_is_silent(state, participant, now_ns))
            return false;
    }
    return true;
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
    bool any_finished = false;
    for (size_t i = 0; i < state->participant_count; i++) {
        const struct participant_state *participant = &state->participants[i];
        if (participant_is_active(participant) && !run_state_is_silent(state, participant, now_ns))
            return false;
        any_finished |= participant->has_finished;
    }
    if (state->order != ORDER_GO)
        return state->order != ORDER_HOLD;
    if (state->timing.length_ns)
        return now_ns >= state->start_ns + state->timing.length_ns;
    return any_finished ||
           (state->timing.is_scheduled && now_ns + GRACE_NS >= state->timing.patience_ends_ns);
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
    bool is_needless_to_wait = state->timing.is_scheduled || silent_ns > SILENCE_BEFORE_START_NS;
    if (state->order == ORDER_GO && !participant->was_ordered_to_go &&
        run_state_is_silent(state, participant, now_ns) && is_needless_to_wait)
        return LOSS_SILENT_BEFORE_START;
    if (silent_ns > state->timing.lease_ns + GRACE_NS)
        return LOSS_SILENT_PAST_LEASE;
    if (state->only_silent_since_ns && now_ns - state->only_silent_since_ns > GRACE_NS)
        return LOSS_SILENT_AT_END;
    bool is_stuck =
        now_ns > progress_deadline_ns(state, participant) &&
        (!run_state_is_silent(state, participant, now_ns) || state->order == ORDER_CANCEL);
    return is_stuck ? LOSS_NO_PROGRESS : LOSS_NONE;
}

struct participant_state *run_state_advance(struct run_state *state, int64_t now_ns)
{
    bool coordinator_stalled = now_ns - state->advanced_ns > COORDINATOR_STALL_NS;
    if (coordinator_stalled)
        run_state_excuse_all(state, now_ns);
    state->advanced_ns = now_ns;

    if (!waits_only_for_silent(state, now_ns))
        state->only_silent_since_ns = 0;
    else if (!state->only_silent_since_ns)
        state->only_silent_since_ns = now_ns;

    for (size_t i = 0; i < state->participant_count; i++) {
        struct participant_state *participant = &state->participants[i];
        enum loss_cause loss =
            participant_is_active(participant) ? find_loss(state, participant, now_ns) : LOSS_NONE;
        if (loss == LOSS_NONE)
            continue;
        participant->loss = loss;
        run_state_on_ended(state, participant, AGENT_LOST, loss_cause_text(loss), now_ns);
        return participant;
    }
    return NULL;
}

bool run_state_is_over(const struct run_state *state)
{
    for (size_t i = 0; i < state->participant_count; i++) {
        const struct participant_state *participant = &state->participants[i];
        bool awaits_successor = participant->has_left_share && state->order <= ORDER_GO &&
                                state->advanced_ns < participant->awaited_until_ns;
        if (participant_is_active(participant) || awaits_successor)
            return false;
    }
    return true;
}
