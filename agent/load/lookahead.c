#include "agent/load/lookahead.h"

#include "common/clock.h"

enum {
    MOST_CONVERSATIONS = 1024,
    MOST_ADDED_AT_ONCE = 4, /* during the run, when planning them holds the loop up */
    SPARE_SCRIPTS = 8,      /* openings that are ready, beyond one for each idle user */
};

/* How far an open loop looks ahead. A closed one has a conversation ready for each user. */
static const int64_t HORIZON_NS = SECOND_NS;

/* How soon it tries again to draft a script's requests, when it could not draft all that are near.
 */
static const int64_t RETRY_NS = 10 * MILLISECOND_NS;

static bool is_long(const struct request_draft *draft)
{
    return draft->likely_body_bytes >= LONG_BODY_BYTES;
}

/* Its body, and the text that it keeps for a next turn. */
static int64_t held_bytes(const struct request_draft *draft)
{
    return draft->likely_body_bytes * (request_draft_has_next_turn(draft) ? 2 : 1);
}

static bool has_room(const struct lookahead *lookahead, const struct request_draft *draft,
                     int64_t most_bytes)
{
    return build_queue_bytes(lookahead->builds) + held_bytes(draft) <= most_bytes;
}

/* False if it needs no thread, or gets none; lookahead_take then builds it. */
static bool hand_over(struct lookahead *lookahead, struct request_draft *draft)
{
    if (draft->job.queue)
        return true;
    return is_long(draft) && !draft->is_built &&
           build_queue_add(lookahead->builds, &draft->job, held_bytes(draft));
}

/* The very next one is built whatever its size, since it would have to be soon. */
static void hand_over_last(struct lookahead *lookahead)
{
    struct request_draft *last = lookahead->last;
    lookahead->last_lacks_room =
        is_long(last) && lookahead->count > 1 && !has_room(lookahead, last, lookahead->most_bytes);
    if (!lookahead->last_lacks_room)
        hand_over(lookahead, last);
}

static void add_at_cursor(struct lookahead *lookahead)
{
    if (lookahead->count++ == 0)
        STAILQ_INIT(&lookahead->coming);
    lookahead->last =
        request_draft_new(lookahead->source, lookahead->client, &lookahead->cursor.arrival);
    STAILQ_INSERT_TAIL(&lookahead->coming, lookahead->last, link);
    lookahead->has_met_long_opening |= is_long(lookahead->last);
    hand_over_last(lookahead);
}

static struct request_draft *remove_first(struct lookahead *lookahead)
{
    struct request_draft *first = STAILQ_FIRST(&lookahead->coming);
    STAILQ_REMOVE_HEAD(&lookahead->coming, link);
    if (--lookahead->count == 0)
        lookahead->last = NULL;
    return first;
}

static bool opens_at(const struct request_draft *draft, const struct arrival_cursor *cursor)
{
    return cursor->has_arrival && draft->arrival.warmup == cursor->arrival.warmup &&
           draft->arrival.conversation == cursor->arrival.conversation;
}

/* Gives the draft of the pacer's upcoming arrival, or NULL if it has none. */
static struct request_draft *follow_pacer(struct lookahead *lookahead)
{
    const struct arrival_cursor *upcoming = &lookahead->pacer->upcoming;
    while (lookahead->count > 0 && !opens_at(STAILQ_FIRST(&lookahead->coming), upcoming))
        request_draft_free(remove_first(lookahead));
    if (lookahead->count == 0 && upcoming->has_arrival) {
        lookahead->cursor = *upcoming;
        add_at_cursor(lookahead);
    }
    return STAILQ_FIRST(&lookahead->coming);
}

/* A replayed conversation lasts long, so few of them end at about the same time. */
static size_t openings_to_keep(const struct pacer *pacer)
{
    bool has_few_idle = pacer->plan->script_count > 0 && pacer->flow_count > SPARE_SCRIPTS;
    return has_few_idle ? pacer->user_count - pacer->flow_count + SPARE_SCRIPTS : pacer->user_count;
}

static bool looks_far_enough(const struct lookahead *lookahead)
{
    const struct pacer *pacer = lookahead->pacer;
    if (lookahead->last_lacks_room || lookahead->count >= MOST_CONVERSATIONS)
        return true;
    if (!pacer->plan->open_loop)
        return lookahead->count >= openings_to_keep(pacer);
    return lookahead->cursor.arrival.due_ns > pacer->upcoming.arrival.due_ns + HORIZON_NS;
}

static void look_further(struct lookahead *lookahead, size_t most_added)
{
    if (!follow_pacer(lookahead))
        return;
    if (lookahead->last_lacks_room)
        hand_over_last(lookahead);
    for (size_t added = 0; added < most_added && !looks_far_enough(lookahead); added++) {
        if (!lookahead->cursor.has_arrival || !pacer_advance(lookahead->pacer, &lookahead->cursor))
            return;
        add_at_cursor(lookahead);
    }
}

void lookahead_begin(struct lookahead *lookahead)
{
    if (!lookahead->has_begun)
        look_further(lookahead, MOST_CONVERSATIONS);
    lookahead->has_begun = true;
}

/* Looking ahead steps through the fleet's sequence a second time, which short prompts are spared.
 */
void lookahead_refill(struct lookahead *lookahead)
{
    if (lookahead->has_met_long_opening)
        look_further(lookahead, MOST_ADDED_AT_ONCE);
}

/* Turns that wait out a long think time must leave room for the arrivals. */
static void offer(struct lookahead *lookahead, struct request_draft *draft)
{
    if (has_room(lookahead, draft, lookahead->most_bytes / 2))
        hand_over(lookahead, draft);
}

void lookahead_pass_on(struct lookahead *lookahead, struct planned_request *ended,
                       const struct llm_result *result)
{
    struct request_draft *draft = ended->draft;
    ended->draft = NULL;
    if (!request_draft_has_next_turn(draft) || !record_has_status(&result->record, STATUS_OK)) {
        request_draft_free(draft);
        return;
    }
    request_draft_continue(draft, result);
    offer(lookahead, draft);
    conversation_flow_keep_draft(ended->flow, draft->turn, draft);
}

static struct request_draft *draft_scripted(const struct lookahead *lookahead,
                                            const struct conversation_flow *flow, int64_t turn)
{
    return request_draft_new_scripted(lookahead->source, lookahead->client, &flow->arrival,
                                      flow->script, turn);
}

static struct request_draft *draft_first_undrafted(struct lookahead *lookahead)
{
    const struct planned_request *first = request_queue_first(&lookahead->pacer->undrafted);
    struct request_draft *draft = draft_scripted(lookahead, first->flow, first->turn);
    pacer_add_draft(lookahead->pacer, draft);
    return draft;
}

int64_t lookahead_draft_near_requests(struct lookahead *lookahead, int64_t now_ns)
{
    for (size_t added = 0;; added++) {
        int64_t due_ns = request_queue_first_due_ns(&lookahead->pacer->undrafted);
        if (pacer_is_too_late(lookahead->pacer, due_ns, now_ns))
            return NEVER_NS;
        if (due_ns > now_ns + HORIZON_NS)
            return due_ns - HORIZON_NS;
        if (added == MOST_ADDED_AT_ONCE ||
            build_queue_bytes(lookahead->builds) >= lookahead->most_bytes)
            return now_ns + RETRY_NS;
        hand_over(lookahead, draft_first_undrafted(lookahead));
    }
}

/* A script's text does not depend on the answers, so what will follow one at once is built now. */
static void draft_imminent_followers(struct lookahead *lookahead,
                                     const struct planned_request *started, int64_t now_ns)
{
    int64_t turn = 0;
    for (size_t added = 0; added < MOST_ADDED_AT_ONCE; added++) {
        if (!conversation_flow_find_imminent(started->flow, started->turn, now_ns + HORIZON_NS,
                                             &turn))
            return;
        struct request_draft *draft = draft_scripted(lookahead, started->flow, turn);
        offer(lookahead, draft);
        conversation_flow_keep_draft(started->flow, turn, draft);
    }
}

static struct request_draft *draft_of(struct lookahead *lookahead,
                                      const struct planned_request *later_turn)
{
    if (!later_turn)
        return follow_pacer(lookahead);
    return later_turn->draft ? later_turn->draft : draft_first_undrafted(lookahead);
}

bool lookahead_is_behind(struct lookahead *lookahead, int64_t now_ns)
{
    const struct planned_request *later_turn = NULL;
    if (!pacer_peek(lookahead->pacer, now_ns, &later_turn))
        return false;
    struct request_draft *due = draft_of(lookahead, later_turn);
    return hand_over(lookahead, due) && !build_job_collect(&due->job);
}

bool lookahead_take(struct lookahead *lookahead, int64_t now_ns, struct planned_request *planned)
{
    if (lookahead_is_behind(lookahead, now_ns) || !pacer_take(lookahead->pacer, now_ns, planned))
        return false;
    if (!planned->draft)
        planned->draft = remove_first(lookahead);
    if (!planned->draft->is_built)
        request_draft_build(planned->draft);
    draft_imminent_followers(lookahead, planned, now_ns);
    return true;
}

void lookahead_fini(struct lookahead *lookahead)
{
    while (lookahead->count > 0)
        request_draft_free(remove_first(lookahead));
    build_queue_free(lookahead->builds);
}
