#include "coordinator/alert/alert_state.h"

void alert_state_observe(struct alert_state *state, const struct alert_rules *rules,
                         enum verdict_status status, int64_t now_us)
{
    if (status != state->status || state->since_us == 0) {
        state->status = status;
        state->since_us = now_us;
        state->runs_in_status = 0;
    }
    state->runs_in_status++;
    if (status == VERDICT_OK) {
        state->last_ok_us = now_us;
        state->runs_not_ok = 0;
        if (state->runs_in_status >= rules->clear_after)
            state->is_failing = false;
    } else {
        state->runs_not_ok++;
        if (state->runs_not_ok >= rules->after)
            state->is_failing = true;
    }
}

bool alert_state_agrees(const struct alert_state *state)
{
    return state->is_failing && state->status != VERDICT_OK;
}

static bool has_new_status(const struct alert_state *state, const struct alert_rules *rules)
{
    if (state->status == VERDICT_OK || state->status == state->told_status)
        return false;
    if (state->status == VERDICT_MISSED && state->told_status == VERDICT_DOWN)
        return false;
    return state->runs_in_status >= rules->after;
}

enum alert_event alert_state_decide(struct alert_state *state, const struct alert_rules *rules,
                                    bool may_fire, int64_t now_us)
{
    if (!state->is_firing) {
        if (!may_fire || !alert_state_agrees(state))
            return ALERT_NO_EVENT;
        state->is_firing = true;
        state->fired_at_us = now_us;
        state->told_status = state->status;
        return ALERT_FIRED;
    }
    if (!state->is_failing) {
        state->is_firing = false;
        return ALERT_RESOLVED;
    }
    if (!has_new_status(state, rules))
        return ALERT_NO_EVENT;
    state->told_status = state->status;
    return ALERT_CHANGED;
}

enum alert_event alert_state_close(struct alert_state *state)
{
    bool was_firing = state->is_firing;
    state->runs_in_status = 0;
    state->runs_not_ok = 0;
    state->is_failing = false;
    state->is_firing = false;
    return was_firing ? ALERT_CLOSED : ALERT_NO_EVENT;
}
