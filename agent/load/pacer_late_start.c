#include "agent/load/pacer_late_start.h"

#include "agent/load/pacer_queues.h"
#include "agent/load/pacer_users.h"
#include "common/clock.h"

void pacer_skip_to(struct pacer *pacer, int64_t now_ns)
{
    while (pacer->plan->open_loop && pacer->upcoming.has_arrival &&
           pacer->upcoming.arrival.due_ns < now_ns)
        pacer_fetch_upcoming(pacer);
    while (pacer_first_queued_ns(pacer) < now_ns) {
        struct request_queue *queue = pacer_first_queue(pacer);
        struct planned_request planned = request_queue_pop(queue);
        planned.due_ns = pacer_next_active_ns(pacer, planned.user, now_ns);
        request_queue_push(queue, planned);
    }
}

void pacer_delay_to(struct pacer *pacer, int64_t now_ns)
{
    int64_t delay_ns = now_ns - pacer_earliest_due_ns(pacer);
    if (delay_ns <= 0)
        return;
    pacer->delay_ns += delay_ns;
    if (pacer->measuring_start_ns != NEVER_NS)
        pacer->measuring_start_ns += delay_ns;
    if (pacer->plan->open_loop)
        pacer->upcoming.arrival.due_ns += delay_ns;
    pacer_skip_to(pacer, now_ns);
}

static void go_to_position(struct pacer *pacer, struct sequence_position position)
{
    if (!position.warmup)
        pacer_leave_warmup(pacer);
    while (pacer->upcoming.has_arrival && pacer->upcoming.arrival.warmup == position.warmup &&
           pacer->upcoming.arrival.conversation < position.conversation)
        pacer_fetch_upcoming(pacer);
    if (!pacer->upcoming.has_arrival)
        request_queue_keep_conversations(&pacer->waiting);
}

static void renumber_conversations(struct pacer *pacer, const struct takeover *takeover)
{
    pacer->first_conversation = takeover->first_conversation;
    pacer->is_priming = false;
    pacer_begin_sequence(pacer, &pacer->upcoming, pacer->plan->warmup.duration_ns > 0);
    pacer_fetch_upcoming(pacer);
    if (pacer->measuring_start_ns != NEVER_NS)
        return;
    /* Only now is it known when each user is first wanted. */
    pacer->measuring_start_ns = takeover->measuring_start_ns;
    request_queue_keep_conversations(&pacer->waiting);
    for (size_t i = 0; i < pacer->user_count; i++)
        pacer_queue_user(pacer, pacer->users[i], 0);
}

void pacer_take_over(struct pacer *pacer, const struct takeover *takeover, size_t target)
{
    if (target < takeover->positions.count) {
        go_to_position(pacer, takeover->positions.items[target]);
        return;
    }
    if (takeover->first_conversation > 0)
        renumber_conversations(pacer, takeover);
    pacer_skip_to(pacer, takeover->from_ns);
}

struct sequence_position pacer_position(const struct pacer *pacer)
{
    const struct arrival *next =
        pacer->upcoming.has_arrival ? &pacer->upcoming.arrival : &pacer->upcoming.sequence.next;
    return (struct sequence_position){
        .warmup = next->warmup,
        .conversation = next->conversation,
        .may_skip_turns = pacer->has_opened_several_turns,
    };
}
