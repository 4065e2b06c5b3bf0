#include "agent/http/arrival.h"

#include <stddef.h>

bool arrival_knows_bytes_read(const struct arrival_state *state, int64_t empty_at_ns)
{
    return !state->has_peeked && state->counts.bytes > 0 && state->counts.at_ns < empty_at_ns;
}

void arrival_note_peek(struct arrival_state *state, const struct receive_counts *before,
                       struct socket_peek peek, struct ready_time ready)
{
    state->has_peeked = true;
    state->stamp_ns = peek.stamp_ns;
    state->peeked_until_bytes = before ? before->bytes : state->counts.bytes + peek.length;
    state->has_older_bytes = state->peeked_until_bytes < state->counts.bytes + peek.length;
    state->has_unseen_bytes = state->peeked_until_bytes > state->counts.bytes + peek.length;
    if (!state->has_older_bytes)
        state->ready = ready;
}

void arrival_note_unannounced_read(struct arrival_state *state, struct ready_time ready)
{
    bool may_hold_older_bytes = state->counts.at_ns >= ready.surely_ns;
    if (!may_hold_older_bytes)
        state->ready = ready;
}

/* A packet that came ahead of a lost one keeps its stamp, though it could be read only later. Such
 * a packet has raised the kernel's count, either since the last reading or before it. */
static bool came_in_order(const struct arrival_state *state, const struct receive_counts *after)
{
    if (after->out_of_order == 0)
        return true;
    return after->out_of_order != OUT_OF_ORDER_UNKNOWN &&
           after->out_of_order == state->counts.out_of_order &&
           state->stamp_ns > state->counts.at_ns;
}

static struct read_time time_of_new_bytes(const struct arrival_state *state,
                                          const struct receive_counts *after)
{
    bool stamp_holds = state->has_peeked && state->stamp_ns > 0 && after->bytes > 0 &&
                       after->bytes == state->peeked_until_bytes && came_in_order(state, after);
    if (!stamp_holds)
        return (struct read_time){.at_ns = after->at_ns};
    bool is_one_packet = after->packets - state->counts.packets == 1 && !state->has_older_bytes &&
                         !state->has_unseen_bytes;
    return (struct read_time){.at_ns = state->stamp_ns, .is_stamped = is_one_packet};
}

void arrival_note_read(struct arrival_state *state, const struct receive_counts *after)
{
    if (after->bytes != state->counts.bytes || after->bytes == 0) {
        state->time = time_of_new_bytes(state, after);
        state->has_bound = state->time.is_stamped;
    }
    state->has_peeked = false;
    state->counts = *after;
}

void arrival_set_bound(struct arrival_state *state, int64_t core_wait_ns)
{
    int64_t at_ns = state->time.at_ns;
    /* A stamp from well before the read shows a delay, whatever the loop's own clocks say. */
    int64_t seen_delay_ns = state->counts.at_ns - at_ns;
    int64_t since_ns = least(state->ready.likely_ns - core_wait_ns, at_ns - seen_delay_ns);
    state->time.bound_ns = greatest(0, at_ns - greatest(state->ready.surely_ns, since_ns));
    state->has_bound = true;
}
