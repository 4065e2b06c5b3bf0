#include "agent/load/pacer_queues.h"

#include "common/clock.h"

void pacer_begin_sequence(const struct pacer *pacer, struct arrival_cursor *cursor, bool warmup)
{
    sequence_init(&cursor->sequence, pacer->plan, warmup);
    cursor->sequence.next.conversation = pacer->first_conversation;
    cursor->sequence.next.first_request = pacer->first_conversation;
    cursor->round_robin = (struct round_robin){.share = cursor->round_robin.share};
}

bool pacer_advance(const struct pacer *pacer, struct arrival_cursor *cursor)
{
    for (;;) {
        cursor->has_arrival = sequence_next(&cursor->sequence, &cursor->arrival);
        if (!cursor->has_arrival && cursor->sequence.next.warmup)
            pacer_begin_sequence(pacer, cursor, false);
        else if (!cursor->has_arrival || round_robin_next_is_ours(&cursor->round_robin))
            break;
    }
    if (cursor->has_arrival && pacer->plan->open_loop)
        cursor->arrival.due_ns +=
            cursor->arrival.warmup ? pacer->delay_ns : pacer->measuring_start_ns;
    return cursor->has_arrival;
}

void pacer_fetch_upcoming(struct pacer *pacer)
{
    pacer_advance(pacer, &pacer->upcoming);
}

void pacer_leave_warmup(struct pacer *pacer)
{
    if (!pacer->upcoming.has_arrival || !pacer->upcoming.arrival.warmup)
        return;
    pacer_begin_sequence(pacer, &pacer->upcoming, false);
    pacer_fetch_upcoming(pacer);
}

void pacer_queue_request(struct pacer *pacer, struct planned_request planned)
{
    if (pacer->is_priming)
        request_queue_push(&pacer->held, planned);
    else if (planned.flow && !planned.draft)
        request_queue_push(&pacer->undrafted, planned);
    else
        request_queue_push(&pacer->waiting, planned);
}

void pacer_queue_user(struct pacer *pacer, int64_t user, int64_t due_ns)
{
    pacer_queue_request(pacer, (struct planned_request){.user = user, .due_ns = due_ns});
}

int64_t pacer_first_queued_ns(const struct pacer *pacer)
{
    return least(request_queue_first_due_ns(&pacer->waiting),
                 request_queue_first_due_ns(&pacer->undrafted));
}

struct request_queue *pacer_first_queue(struct pacer *pacer)
{
    return request_queue_goes_before(&pacer->undrafted, &pacer->waiting) ? &pacer->undrafted
                                                                         : &pacer->waiting;
}

bool pacer_arrival_is_next(const struct pacer *pacer)
{
    return pacer->plan->open_loop && pacer->upcoming.has_arrival &&
           pacer->upcoming.arrival.due_ns < pacer_first_queued_ns(pacer);
}

int64_t pacer_earliest_due_ns(const struct pacer *pacer)
{
    if (pacer_arrival_is_next(pacer))
        return pacer->upcoming.arrival.due_ns;
    return pacer_first_queued_ns(pacer);
}
