#include "coordinator/run/run_state.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

/* An agent probes four times a second. */
static const int64_t SILENCE_NS = 2 * SECOND_NS;

/* Long enough to notice a frozen link and dial again. */
static const int64_t GRACE_NS = 6 * SECOND_NS;

static const int64_t SILENCE_BEFORE_START_NS = 15 * SECOND_NS;
static const int64_t STUCK_MARGIN_NS = 30 * SECOND_NS;

void run_state_init(struct run_state *state, struct run_timing timing, size_t member_count,
                    int64_t now_ns)
{
    *state = (struct run_state){
        .timing = timing,
        .members = memory_new(member_count, sizeof *state->members),
        .member_count = member_count,
        .ordered_ns = now_ns,
        .advanced_ns = now_ns,
    };
    for (size_t i = 0; i < member_count; i++)
        state->members[i] = (struct member){.name = "", .heard_ns = now_ns, .progress_ns = now_ns};
}

void run_state_fini(struct run_state *state)
{
    free(state->members);
}

static bool is_awaited(const struct member *member)
{
    return member->state == MEMBER_PREPARING || member->state == MEMBER_READY;
}

void run_state_on_heartbeat(struct member *member, struct job_report job, int64_t now_ns)
{
    bool was_idle = member->has_job && member->started == member->ended;
    bool was_away = now_ns - member->heard_ns > SILENCE_NS;
    if (was_idle || was_away || job.ended > member->ended)
        member->progress_ns = now_ns;
    member->heard_ns = now_ns;
    member->has_job = job.exists;
    member->started = greatest(member->started, job.started);
    member->ended = greatest(member->ended, job.ended);
    if (job.ready && member->state == MEMBER_PREPARING)
        member->state = MEMBER_READY;
}

void run_state_on_batch(struct member *member, int64_t now_ns)
{
    member->progress_ns = now_ns;
}

void run_state_stop(struct run_state *state, enum run_order order, const char *reason,
                    int64_t now_ns)
{
    if (!state->has_started)
        order = ORDER_CANCEL;
    if (order <= state->order)
        return;
    if (state->order < ORDER_DRAIN)
        error_set(&state->stop_reason, "%s", reason);
    state->order = order;
    state->ordered_ns = now_ns;
}

void run_state_on_ended(struct run_state *state, struct member *member, const char *reason,
                        const char *detail, int64_t now_ns)
{
    struct error cause;
    error_set(&cause, "agent %s%s: %s", member->name,
              text_equals(reason, "refused") ? " refused the run" : "",
              detail[0] ? detail : reason);
    member->state = MEMBER_ENDED;
    member->ended = member->started;
    /* The loss of one agent is its own affair; these are the whole run's. */
    if (!state->has_started || text_equals(reason, "spool"))
        run_state_stop(state, ORDER_CANCEL, cause.text, now_ns);
    else if (text_equals(reason, "limit"))
        run_state_stop(state, ORDER_DRAIN, cause.text, now_ns);
}

bool run_state_may_start(const struct run_state *state, int64_t now_ns)
{
    for (size_t i = 0; i < state->member_count; i++) {
        if (state->members[i].state != MEMBER_READY ||
            now_ns - state->members[i].heard_ns > SILENCE_NS)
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
    for (size_t i = 0; i < state->member_count; i++) {
        const struct member *member = &state->members[i];
        if (is_awaited(member) && now_ns - member->heard_ns < SILENCE_NS)
            return false;
        any_ended |= member->state == MEMBER_ENDED;
    }
    if (state->order != ORDER_GO)
        return state->order != ORDER_HOLD;
    return state->timing.length_ns ? now_ns >= state->start_ns + state->timing.length_ns
                                   : any_ended;
}

/* When an agent that still answers must have shown some progress. */
static int64_t progress_deadline_ns(const struct run_state *state, const struct member *member)
{
    int64_t since_ns = greatest(member->progress_ns, state->ordered_ns);
    if (state->order == ORDER_CANCEL)
        return (member->has_job ? state->ordered_ns : since_ns) + GRACE_NS;
    return since_ns + state->timing.timeout_ns + STUCK_MARGIN_NS;
}

static const char *reason_to_give_up(const struct run_state *state, const struct member *member,
                                     int64_t now_ns)
{
    int64_t silent_ns = now_ns - member->heard_ns;
    if (member->loss || now_ns < state->excused_until_ns)
        return member->loss;
    if (state->order == ORDER_HOLD) {
        if (silent_ns > SILENCE_BEFORE_START_NS)
            return "it went silent before the start";
        bool is_late = now_ns - state->ordered_ns > state->timing.preparing_ns;
        return is_late && member->state == MEMBER_PREPARING ? "it was not ready in time" : NULL;
    }
    if (silent_ns > state->timing.lease_ns + GRACE_NS)
        return "it was silent for longer than its lease";
    if (state->only_silent_since_ns && now_ns - state->only_silent_since_ns > GRACE_NS)
        return "it went silent and was not back by the end";
    bool is_stuck = now_ns > progress_deadline_ns(state, member) &&
                    (silent_ns < SILENCE_NS || state->order == ORDER_CANCEL);
    return is_stuck ? "it stopped making progress" : NULL;
}

struct member *run_state_advance(struct run_state *state, int64_t now_ns)
{
    if (now_ns - state->advanced_ns > SILENCE_NS)
        state->excused_until_ns = now_ns + GRACE_NS;
    state->advanced_ns = now_ns;
    if (!waits_only_for_silent(state, now_ns))
        state->only_silent_since_ns = 0;
    else if (!state->only_silent_since_ns)
        state->only_silent_since_ns = now_ns;
    for (size_t i = 0; i < state->member_count; i++) {
        struct member *member = &state->members[i];
        const char *loss = is_awaited(member) ? reason_to_give_up(state, member, now_ns) : NULL;
        if (!loss)
            continue;
        if (!state->has_started)
            run_state_on_ended(state, member, "lost", loss, now_ns);
        member->state = MEMBER_LOST;
        member->loss = loss;
        return member;
    }
    return NULL;
}

bool run_state_is_over(const struct run_state *state)
{
    for (size_t i = 0; i < state->member_count; i++) {
        if (is_awaited(&state->members[i]))
            return false;
    }
    return true;
}
