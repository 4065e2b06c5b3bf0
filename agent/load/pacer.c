#include "agent/load/pacer.h"

#include <stdlib.h>

#include "agent/load/pacer_queues.h"
#include "agent/load/pacer_users.h"
#include "agent/load/request_draft.h"
#include "common/clock.h"

/* A request due just before the end is not lost because the timer was a little late. */
static const int64_t TIMER_SLACK_NS = 10 * MILLISECOND_NS;

static const int64_t LONGEST_WARMUP_OVERRUN_NS = 200 * MILLISECOND_NS;

/* A report takes the first measured request for the start of the measured time, so that one is due
 * at once, whatever its pause. */
static void end_priming_if_done(struct pacer *pacer, int64_t now_ns)
{
    if (!pacer->is_priming || pacer->waiting.count > 0 || pacer->in_flight > 0)
        return;
    pacer->is_priming = false;
    pacer->measuring_start_ns = now_ns;
    if (!pacer->upcoming.has_arrival)
        request_queue_keep_conversations(&pacer->held);
    for (bool is_first = true; pacer->held.count > 0; is_first = false) {
        struct planned_request planned = request_queue_pop(&pacer->held);
        planned.due_ns = is_first ? now_ns : greatest(now_ns, planned.due_ns);
        pacer_queue_request(pacer, planned);
    }
}

void pacer_init(struct pacer *pacer, const struct plan *plan, const struct share *share,
                int64_t stream_limit)
{
    int64_t start_ns = sequence_measuring_start_ns(plan);
    *pacer = (struct pacer){
        .plan = plan,
        .stream_limit = stream_limit,
        .measuring_start_ns = start_ns == MEASURING_START_VARIES ? NEVER_NS : start_ns,
        .duration_ns = plan_duration_ns(plan),
        .upcoming = {.round_robin = {.share = share}},
    };
    pacer_begin_sequence(pacer, &pacer->upcoming, plan_has_warmup(plan));
    pacer_fetch_upcoming(pacer);
    pacer_assign_users(pacer, share);
    pacer->is_priming = sequence_primes_first(plan);
}

static void forget_flow(struct pacer *pacer, struct conversation_flow *flow)
{
    pacer->flow_count--;
    LIST_REMOVE(flow, link);
    conversation_flow_free(flow);
}

void pacer_fini(struct pacer *pacer)
{
    for (struct conversation_flow *flow = LIST_FIRST(&pacer->flows), *next; flow; flow = next) {
        next = LIST_NEXT(flow, link);
        conversation_flow_free(flow);
    }
    request_queue_fini(&pacer->waiting);
    request_queue_fini(&pacer->undrafted);
    request_queue_fini(&pacer->held);
    free(pacer->users);
}

static int64_t end_ns(const struct pacer *pacer)
{
    return pacer->duration_ns ? least(NEVER_NS, pacer->measuring_start_ns + pacer->duration_ns)
                              : NEVER_NS;
}

int64_t pacer_least_length_ns(const struct pacer *pacer)
{
    return end_ns(pacer) == NEVER_NS ? 0 : end_ns(pacer);
}

size_t pacer_stage_at(const struct pacer *pacer, int64_t at_ns)
{
    return sequence_stage_at(pacer->plan, at_ns - pacer->measuring_start_ns);
}

static int64_t next_stage_start_ns(const struct pacer *pacer, int64_t now_ns)
{
    int64_t start_ns = pacer->measuring_start_ns;
    for (size_t i = 0; i < pacer->plan->stage_count && start_ns <= now_ns; i++)
        start_ns += pacer->plan->stages[i].duration_ns;
    return start_ns > now_ns ? start_ns : NEVER_NS;
}

void pacer_add_draft(struct pacer *pacer, struct request_draft *draft)
{
    struct planned_request planned = request_queue_pop(&pacer->undrafted);
    planned.draft = draft;
    pacer_queue_request(pacer, planned);
}

bool pacer_is_too_late(const struct pacer *pacer, int64_t due_ns, int64_t now_ns)
{
    return due_ns >= end_ns(pacer) || (now_ns >= end_ns(pacer) && now_ns > due_ns + TIMER_SLACK_NS);
}

int64_t pacer_next_ns(const struct pacer *pacer, int64_t now_ns)
{
    int64_t due_ns = pacer_earliest_due_ns(pacer);
    if (pacer_is_too_late(pacer, due_ns, now_ns))
        return NEVER_NS;
    if (pacer->in_flight >= least(pacer->stream_limit, pacer_planned_cap(pacer, now_ns)))
        return next_stage_start_ns(pacer, now_ns);
    return due_ns;
}

bool pacer_is_at_stream_limit(const struct pacer *pacer, int64_t now_ns)
{
    return pacer->in_flight >= pacer->stream_limit && pacer_earliest_due_ns(pacer) <= now_ns &&
           pacer->stream_limit < pacer_planned_cap(pacer, now_ns);
}

/* In a closed loop, it is the user's due time that ends a timed warm-up. */
static void choose_sequence(struct pacer *pacer, const struct planned_request *planned)
{
    if (!pacer->plan->open_loop && planned->due_ns >= pacer->measuring_start_ns)
        pacer_leave_warmup(pacer);
}

static int64_t when_active_ns(const struct pacer *pacer, int64_t user, int64_t due_ns)
{
    return pacer->plan->open_loop ? due_ns : pacer_next_active_ns(pacer, user, due_ns);
}

/* Queues what the conversation of that request has released. */
static void queue_released(struct pacer *pacer, struct planned_request planned)
{
    for (struct released_request released; conversation_flow_take(planned.flow, &released);) {
        planned.turn = released.turn;
        planned.due_ns = when_active_ns(pacer, planned.user, released.due_ns);
        planned.draft = released.draft;
        pacer_queue_request(pacer, planned);
    }
}

/* A script may last for hours. One from a timed warm-up ends with that, unless the run is a steady
 * load that it can be a part of. */
static bool ends_with_warmup(const struct pacer *pacer, const struct arrival *arrival)
{
    const struct plan *plan = pacer->plan;
    return plan->script_count > 0 && arrival->warmup && plan->warmup.duration_ns > 0 &&
           (pacer->duration_ns == 0 || plan->replays_trace);
}

static void begin_flow(struct pacer *pacer, struct planned_request *planned)
{
    planned->arrival = pacer->upcoming.arrival;
    planned->turn = planned->arrival.first_turn;
    planned->flow = conversation_flow_new(pacer->plan, &planned->arrival, planned->due_ns);
    if (ends_with_warmup(pacer, &planned->arrival))
        planned->flow->until_ns = pacer->measuring_start_ns;
    LIST_INSERT_HEAD(&pacer->flows, planned->flow, link);
    pacer->flow_count++;
    queue_released(pacer, *planned);
}

/* Gives the request the next arrival of the sequence. False if the sequence has run out. */
static bool open_conversation(struct pacer *pacer, struct planned_request *planned)
{
    bool closed = !pacer->plan->open_loop;
    choose_sequence(pacer, planned);
    bool opens = pacer->upcoming.has_arrival;
    if (opens) {
        if (!pacer->upcoming.arrival.warmup && pacer->measuring_start_ns == NEVER_NS &&
            !pacer->is_priming)
            pacer->measuring_start_ns = planned->due_ns;
        begin_flow(pacer, planned);
        pacer->has_opened_several_turns |= planned->arrival.turns > 1;
        pacer_fetch_upcoming(pacer);
    }
    /* Once the count is used up, only users in mid-conversation have more to do. */
    if (closed && !pacer->upcoming.has_arrival)
        request_queue_keep_conversations(&pacer->waiting);
    return opens;
}

/* In a timed run, a conversation from the warm-up is measured once the warm-up is over. */
static bool is_warmup(const struct pacer *pacer, const struct planned_request *planned)
{
    if (arrival_primes_cache(&planned->arrival, planned->turn))
        return true;
    return planned->arrival.warmup &&
           (planned->turn == 0 || !pacer_is_measuring_time(pacer, planned->due_ns));
}

static bool take_earliest(struct pacer *pacer, struct planned_request *planned)
{
    if (pacer_arrival_is_next(pacer))
        *planned = (struct planned_request){.due_ns = pacer->upcoming.arrival.due_ns};
    else
        *planned = request_queue_pop(pacer_first_queue(pacer));
    if (!planned->flow && !open_conversation(pacer, planned))
        return false;
    planned->warmup = is_warmup(pacer, planned);
    planned->stage = pacer_stage_at(pacer, planned->due_ns);
    return true;
}

bool pacer_is_measuring_time(const struct pacer *pacer, int64_t now_ns)
{
    return pacer->duration_ns > 0 && now_ns >= pacer->measuring_start_ns;
}

/* Drops the warm-up requests that a cap held back, so that they do not use up the measured time. */
static void drop_overdue_warmup(struct pacer *pacer, int64_t now_ns)
{
    while (pacer->plan->open_loop && pacer->upcoming.has_arrival &&
           pacer->upcoming.arrival.warmup &&
           pacer_is_measuring_time(pacer, now_ns - LONGEST_WARMUP_OVERRUN_NS))
        pacer_fetch_upcoming(pacer);
}

bool pacer_peek(struct pacer *pacer, int64_t now_ns, const struct planned_request **later_turn)
{
    *later_turn = NULL;
    drop_overdue_warmup(pacer, now_ns);
    if (pacer_next_ns(pacer, now_ns) > now_ns)
        return false;
    if (pacer_arrival_is_next(pacer))
        return true;
    const struct planned_request *first = request_queue_first(pacer_first_queue(pacer));
    if (first->flow)
        *later_turn = first;
    else
        choose_sequence(pacer, first);
    return first->flow || pacer->upcoming.has_arrival;
}

bool pacer_take(struct pacer *pacer, int64_t now_ns, struct planned_request *planned)
{
    drop_overdue_warmup(pacer, now_ns);
    if (pacer_next_ns(pacer, now_ns) > now_ns || !take_earliest(pacer, planned))
        return false;
    if (pacer->is_priming && !arrival_primes_cache(&planned->arrival, planned->turn)) {
        pacer_queue_request(pacer, *planned);
        end_priming_if_done(pacer, now_ns);
        return false;
    }
    pacer->in_flight++;
    conversation_flow_start_request(planned->flow, planned->turn);
    return true;
}

static void follow_conversation(struct pacer *pacer, struct planned_request planned,
                                struct request_outcome outcome)
{
    conversation_flow_end_request(planned.flow, planned.turn, &outcome);
    queue_released(pacer, planned);
    if (!conversation_flow_is_over(planned.flow))
        return;
    if (!pacer->plan->open_loop && pacer->upcoming.has_arrival) {
        int64_t resume_ns = conversation_flow_resume_ns(planned.flow, planned.turn, &outcome);
        pacer_queue_user(pacer, planned.user, pacer_next_active_ns(pacer, planned.user, resume_ns));
    }
    forget_flow(pacer, planned.flow);
}

void pacer_end_request(struct pacer *pacer, struct planned_request planned,
                       struct request_outcome outcome)
{
    pacer->in_flight--;
    follow_conversation(pacer, planned, outcome);
    end_priming_if_done(pacer, outcome.ended_ns);
}

bool pacer_drop_overdue(struct pacer *pacer, int64_t until_ns, struct planned_request *planned)
{
    if (!pacer->plan->open_loop || pacer_earliest_due_ns(pacer) >= least(until_ns, end_ns(pacer)))
        return false;
    take_earliest(pacer, planned);
    request_draft_free(planned->draft);
    follow_conversation(pacer, *planned, (struct request_outcome){0});
    return true;
}
