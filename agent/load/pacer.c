#include "agent/load/pacer.h"

#include <math.h>
#include <stdlib.h>

#include "agent/load/request_draft.h"
#include "common/clock.h"
#include "common/memory.h"

/* A request due just before the end is not lost because the timer was a little late. */
static const int64_t TIMER_SLACK_NS = 10 * MILLISECOND_NS;

static const int64_t LONGEST_WARMUP_OVERRUN_NS = 200 * MILLISECOND_NS;

static void begin_sequence(const struct pacer *pacer, struct arrival_cursor *cursor, bool warmup)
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
            begin_sequence(pacer, cursor, false);
        else if (!cursor->has_arrival || round_robin_next_is_ours(&cursor->round_robin))
            break;
    }
    if (cursor->has_arrival && pacer->plan->open_loop)
        cursor->arrival.due_ns +=
            cursor->arrival.warmup ? pacer->delay_ns : pacer->measuring_start_ns;
    return cursor->has_arrival;
}

static void fetch_upcoming(struct pacer *pacer)
{
    pacer_advance(pacer, &pacer->upcoming);
}

static void leave_warmup(struct pacer *pacer)
{
    if (!pacer->upcoming.has_arrival || !pacer->upcoming.arrival.warmup)
        return;
    begin_sequence(pacer, &pacer->upcoming, false);
    fetch_upcoming(pacer);
}

/* The first time in the stage, from `from_ns` on, at which its concurrency includes this user. */
static int64_t active_in_stage(const struct stage *stage, int64_t user, int64_t from_ns)
{
    double rise = (double)(stage->concurrency - stage->first_concurrency);
    double level =
        (double)stage->first_concurrency + rise * (double)from_ns / (double)stage->duration_ns;
    if (level > (double)user)
        return from_ns;
    if (rise <= 0 || stage->concurrency <= user)
        return NEVER_NS;
    double part = (double)(user - stage->first_concurrency) / rise;
    return greatest(from_ns, llround(part * (double)stage->duration_ns));
}

static int64_t next_active_ns(const struct pacer *pacer, int64_t user, int64_t from_ns)
{
    const struct plan *plan = pacer->plan;
    int64_t start_ns = pacer->measuring_start_ns;
    if (pacer->duration_ns == 0 || (start_ns == NEVER_NS && sequence_primes_first(plan)))
        return from_ns;
    if (from_ns < start_ns && user < plan->warmup.concurrency)
        return from_ns;
    for (size_t i = 0; i < plan->stage_count && start_ns < NEVER_NS; i++) {
        const struct stage *stage = &plan->stages[i];
        if (from_ns < start_ns + stage->duration_ns) {
            int64_t active_ns = active_in_stage(stage, user, greatest(0, from_ns - start_ns));
            if (active_ns != NEVER_NS)
                return start_ns + active_ns;
        }
        start_ns += stage->duration_ns;
    }
    return NEVER_NS;
}

int64_t pacer_own_users(const struct share *share, int64_t concurrency)
{
    struct round_robin round_robin = {.share = share};
    int64_t own = 0;
    for (int64_t user = 0; user < concurrency; user++)
        own += round_robin_next_is_ours(&round_robin);
    return own;
}

static void queue_request(struct pacer *pacer, struct planned_request planned)
{
    if (pacer->is_priming)
        request_queue_push(&pacer->held, planned);
    else if (planned.flow && !planned.draft)
        request_queue_push(&pacer->undrafted, planned);
    else
        request_queue_push(&pacer->waiting, planned);
}

static void queue_user(struct pacer *pacer, int64_t user, int64_t due_ns)
{
    queue_request(pacer, (struct planned_request){.user = user, .due_ns = due_ns});
}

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
        queue_request(pacer, planned);
    }
}

static void assign_users(struct pacer *pacer, const struct share *share)
{
    int64_t peak = plan_peak_concurrency(pacer->plan);
    struct round_robin round_robin = {.share = share};
    pacer->users = memory_new((size_t)pacer_own_users(share, peak), sizeof *pacer->users);
    for (int64_t user = 0; user < peak; user++) {
        if (!round_robin_next_is_ours(&round_robin))
            continue;
        pacer->users[pacer->user_count++] = user;
        if (!pacer->plan->open_loop)
            queue_user(pacer, user, next_active_ns(pacer, user, 0));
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
    begin_sequence(pacer, &pacer->upcoming, plan_has_warmup(plan));
    fetch_upcoming(pacer);
    assign_users(pacer, share);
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

/* Our part of the cap at this moment of an open loop. */
static int64_t planned_cap(const struct pacer *pacer, int64_t now_ns)
{
    int64_t fleet_cap = pacer->plan->stages[pacer_stage_at(pacer, now_ns)].concurrency;
    if (!pacer->plan->open_loop || fleet_cap == 0)
        return INT64_MAX;
    size_t low = 0;
    size_t high = pacer->user_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pacer->users[middle] < fleet_cap)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low;
}

static int64_t next_stage_start_ns(const struct pacer *pacer, int64_t now_ns)
{
    int64_t start_ns = pacer->measuring_start_ns;
    for (size_t i = 0; i < pacer->plan->stage_count && start_ns <= now_ns; i++)
        start_ns += pacer->plan->stages[i].duration_ns;
    return start_ns > now_ns ? start_ns : NEVER_NS;
}

static int64_t first_queued_ns(const struct pacer *pacer)
{
    return least(request_queue_first_due_ns(&pacer->waiting),
                 request_queue_first_due_ns(&pacer->undrafted));
}

static struct request_queue *first_queue(struct pacer *pacer)
{
    return request_queue_goes_before(&pacer->undrafted, &pacer->waiting) ? &pacer->undrafted
                                                                         : &pacer->waiting;
}

void pacer_add_draft(struct pacer *pacer, struct request_draft *draft)
{
    struct planned_request planned = request_queue_pop(&pacer->undrafted);
    planned.draft = draft;
    queue_request(pacer, planned);
}

static bool arrival_is_next(const struct pacer *pacer)
{
    return pacer->plan->open_loop && pacer->upcoming.has_arrival &&
           pacer->upcoming.arrival.due_ns < first_queued_ns(pacer);
}

static int64_t earliest_due_ns(const struct pacer *pacer)
{
    if (arrival_is_next(pacer))
        return pacer->upcoming.arrival.due_ns;
    return first_queued_ns(pacer);
}

bool pacer_is_too_late(const struct pacer *pacer, int64_t due_ns, int64_t now_ns)
{
    return due_ns >= end_ns(pacer) || (now_ns >= end_ns(pacer) && now_ns > due_ns + TIMER_SLACK_NS);
}

int64_t pacer_next_ns(const struct pacer *pacer, int64_t now_ns)
{
    int64_t due_ns = earliest_due_ns(pacer);
    if (pacer_is_too_late(pacer, due_ns, now_ns))
        return NEVER_NS;
    if (pacer->in_flight >= least(pacer->stream_limit, planned_cap(pacer, now_ns)))
        return next_stage_start_ns(pacer, now_ns);
    return due_ns;
}

bool pacer_is_at_stream_limit(const struct pacer *pacer, int64_t now_ns)
{
    return pacer->in_flight >= pacer->stream_limit && earliest_due_ns(pacer) <= now_ns &&
           pacer->stream_limit < planned_cap(pacer, now_ns);
}

/* In a closed loop, it is the user's due time that ends a timed warm-up. */
static void choose_sequence(struct pacer *pacer, const struct planned_request *planned)
{
    if (!pacer->plan->open_loop && planned->due_ns >= pacer->measuring_start_ns)
        leave_warmup(pacer);
}

static int64_t when_active_ns(const struct pacer *pacer, int64_t user, int64_t due_ns)
{
    return pacer->plan->open_loop ? due_ns : next_active_ns(pacer, user, due_ns);
}

/* Queues what the conversation of that request has released. */
static void queue_released(struct pacer *pacer, struct planned_request planned)
{
    for (struct released_request released; conversation_flow_take(planned.flow, &released);) {
        planned.turn = released.turn;
        planned.due_ns = when_active_ns(pacer, planned.user, released.due_ns);
        planned.draft = released.draft;
        queue_request(pacer, planned);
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
        fetch_upcoming(pacer);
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
    if (arrival_is_next(pacer))
        *planned = (struct planned_request){.due_ns = pacer->upcoming.arrival.due_ns};
    else
        *planned = request_queue_pop(first_queue(pacer));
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

void pacer_skip_to(struct pacer *pacer, int64_t now_ns)
{
    while (pacer->plan->open_loop && pacer->upcoming.has_arrival &&
           pacer->upcoming.arrival.due_ns < now_ns)
        fetch_upcoming(pacer);
    while (first_queued_ns(pacer) < now_ns) {
        struct request_queue *queue = first_queue(pacer);
        struct planned_request planned = request_queue_pop(queue);
        planned.due_ns = next_active_ns(pacer, planned.user, now_ns);
        request_queue_push(queue, planned);
    }
}

void pacer_delay_to(struct pacer *pacer, int64_t now_ns)
{
    int64_t delay_ns = now_ns - earliest_due_ns(pacer);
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
        leave_warmup(pacer);
    while (pacer->upcoming.has_arrival && pacer->upcoming.arrival.warmup == position.warmup &&
           pacer->upcoming.arrival.conversation < position.conversation)
        fetch_upcoming(pacer);
    if (!pacer->upcoming.has_arrival)
        request_queue_keep_conversations(&pacer->waiting);
}

static void renumber_conversations(struct pacer *pacer, const struct takeover *takeover)
{
    pacer->first_conversation = takeover->first_conversation;
    pacer->is_priming = false;
    begin_sequence(pacer, &pacer->upcoming, pacer->plan->warmup.duration_ns > 0);
    fetch_upcoming(pacer);
    if (pacer->measuring_start_ns != NEVER_NS)
        return;
    /* Only now is it known when each user is first wanted. */
    pacer->measuring_start_ns = takeover->measuring_start_ns;
    request_queue_keep_conversations(&pacer->waiting);
    for (size_t i = 0; i < pacer->user_count; i++)
        queue_user(pacer, pacer->users[i], 0);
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

/* Drops the warm-up requests that a cap held back, so that they do not use up the measured time. */
static void drop_overdue_warmup(struct pacer *pacer, int64_t now_ns)
{
    while (pacer->plan->open_loop && pacer->upcoming.has_arrival &&
           pacer->upcoming.arrival.warmup &&
           pacer_is_measuring_time(pacer, now_ns - LONGEST_WARMUP_OVERRUN_NS))
        fetch_upcoming(pacer);
}

bool pacer_peek(struct pacer *pacer, int64_t now_ns, const struct planned_request **later_turn)
{
    *later_turn = NULL;
    drop_overdue_warmup(pacer, now_ns);
    if (pacer_next_ns(pacer, now_ns) > now_ns)
        return false;
    if (arrival_is_next(pacer))
        return true;
    const struct planned_request *first = request_queue_first(first_queue(pacer));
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
        queue_request(pacer, *planned);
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
        queue_user(pacer, planned.user, next_active_ns(pacer, planned.user, resume_ns));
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

void unsent_add(struct unsent *by_stage, const struct planned_request *planned)
{
    if (planned->warmup)
        return;
    struct unsent *unsent = &by_stage[planned->stage];
    if (unsent->count == 0)
        unsent->first_due_ns = planned->due_ns;
    unsent->last_due_ns = planned->due_ns;
    unsent->count++;
}

void pacer_count_unsent(struct pacer *pacer, int64_t until_ns, struct unsent *by_stage)
{
    while (pacer->plan->open_loop && earliest_due_ns(pacer) < least(until_ns, end_ns(pacer))) {
        struct planned_request planned;
        take_earliest(pacer, &planned);
        request_draft_free(planned.draft);
        follow_conversation(pacer, planned, (struct request_outcome){0});
        unsent_add(by_stage, &planned);
    }
}

void pacer_count_remaining(struct pacer *pacer, int64_t now_ns, struct unsent *by_stage)
{
    bool closed = !pacer->plan->open_loop;
    struct planned_request planned = {.due_ns = now_ns, .stage = pacer_stage_at(pacer, now_ns)};
    if (closed && pacer->duration_ns > 0) {
        for (size_t i = 0; i < pacer->user_count; i++)
            unsent_add(by_stage, &planned);
        return;
    }
    for (leave_warmup(pacer); pacer->upcoming.has_arrival; fetch_upcoming(pacer)) {
        planned.due_ns = closed ? now_ns : pacer->upcoming.arrival.due_ns;
        planned.stage = pacer_stage_at(pacer, planned.due_ns);
        for (int64_t i = 0; i < arrival_request_count(&pacer->upcoming.arrival); i++)
            unsent_add(by_stage, &planned);
    }
}
