#include "coordinator/run/resume.h"

#include "common/clock.h"
#include "common/json_fields.h"

static void restore_member(struct member *member, const struct participant *participant,
                           const json_t *run, bool has_started)
{
    const json_t *row =
        fields_find(json_object_get(run, "agents"), "process", participant->process);
    member->started = field_integer(row, "started");
    member->ended = field_integer(row, "recorded");
    if (field_is(row, "state", "lost"))
        member->state = MEMBER_LOST;
    else if (!field_is(row, "state", "working"))
        member->state = MEMBER_ENDED;
    else if (has_started)
        member->state = MEMBER_READY;
    if (text_equals(participant->identity.serial, EMBEDDED_SERIAL))
        member->loss = "it was inside serve, which was stopped";
}

/* Agents keep their own start, so an error in this one, as after a reboot, moves no request. */
void resume_run_state(struct run_state *state, const struct roster *roster, const json_t *run,
                      int64_t wall_lead_ns, int64_t now_ns)
{
    int64_t start_ns = field_integer(run, "started_at_us") * MICROSECOND_NS - wall_lead_ns;
    if (field_is_set(run, "started_at_us"))
        run_state_start(state, start_ns, now_ns);
    if (field_is_set(run, "stop_reason"))
        run_state_stop(state, ORDER_CANCEL, field_text(run, "stop_reason"), now_ns);
    for (size_t participant = 0; participant < roster->count; participant++) {
        struct member *member = &state->members[participant];
        restore_member(member, &roster->participants[participant], run, state->has_started);
        if (!state->has_started && member->state != MEMBER_PREPARING)
            run_state_stop(state, ORDER_CANCEL, "an agent had left it before the start", now_ns);
    }
}
