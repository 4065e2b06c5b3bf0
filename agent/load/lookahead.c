#include "agent/load/lookahead.h"

#include "common/clock.h"

enum {
    MOST_CONVERSATIONS = 1024,
    MOST_ADDED_AT_ONCE = 4, /* during the run, when planning them holds the loop up */
};

/* How far an open loop looks ahead. A closed one has a conversation ready for each user. */
static const int64_t HORIZON_NS = SECOND_NS;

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

static bool looks_far_enough(const struct lookahead *lookahead)
{
    const struct pacer *pacer = lookahead->pacer;
    if (lookahead->last_lacks_room || lookahead->count >= MOST_CONVERSATIONS)
        return true;
    if (!pacer->plan->open_loop)
        return lookahead->count >= pacer->user_count;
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

bool lookahead_is_behind(struct lookahead *lookahead, int64_t now_ns)
{
    struct request_draft *due = NULL;
    if (!pacer_peek(lookahead->pacer, now_ns, &due))
        return false;
    if (!due)
        due = follow_pacer(lookahead);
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
    return true;
}

void lookahead_fini(struct lookahead *lookahead)
{
    while (lookahead->count > 0)
        request_draft_free(remove_first(lookahead));
    build_queue_free(lookahead->builds);
}
