/* Feeds a run's controller what the hub hears from the agents: heartbeats and batches. It also
 * sends each agent its share, since a heartbeat is what shows that one lacks it. */
#include "common/json_fields.h"
#include "coordinator/run/controller_parts.h"

static const int64_t CLOCK_SAMPLE_PERIOD_NS = 30 * SECOND_NS;
static const int64_t DELIVERY_WAIT_NS = 6 * SECOND_NS;

/* An agent that has no job may have finished it while `serve` was away. */
static void give_up_unless_delivering(const struct run_controller *controller,
                                      struct participant_state *participant)
{
    if (!controller->state.has_started ||
        clock_monotonic_ns() - participant->progress_ns > DELIVERY_WAIT_NS)
        run_state_give_up_on(participant, LOSS_SHARE_NOT_SENT);
}

/* No agent hears of its share before its row is stored, since its batches would be unknown. */
void controller_send_share(struct run_controller *controller, struct participant_link *link,
                           struct peer *peer)
{
    if (!controller->is_stored || controller->run_writer.finished < link->stored_write ||
        controller->store_failed || !peer || link->state->phase != PARTICIPANT_PREPARING ||
        link->state->loss != LOSS_NONE)
        return;
    if (!controller->can_send_shares)
        give_up_unless_delivering(controller, link->state);
    else if (peer->is_leaving && link->share_peer_number == 0 && !controller->is_resumed)
        run_state_give_up_on(link->state, LOSS_SAID_GOODBYE);
    else
        participant_send_share(link, &controller->terms, peer);
}

static void send_next_chunk(void *argument, struct peer *peer)
{
    struct run_controller *controller = argument;
    struct participant_link *link = participants_link_of(&controller->participants, peer);
    if (link)
        participant_send_next_chunk(link, &controller->terms, peer);
}

static void read_readiness(struct run_controller *controller, struct participant_link *link,
                           json_t *readiness)
{
    if (!readiness || json_equal(readiness, link->readiness))
        return;
    json_decref(link->readiness);
    link->readiness = json_incref(readiness);
    run_writer_save_readiness(&controller->run_writer, link->participant->source, readiness);
    controller_advance(controller);
}

static void read_job(struct run_controller *controller, struct participant_link *link,
                     struct peer *peer, const json_t *job)
{
    int64_t now_ns = clock_monotonic_ns();
    run_state_on_heartbeat(&controller->state, link->state, job_report_from_json(job), now_ns);
    link->has_sent_heartbeat = true;
    if (!job)
        controller_send_share(controller, link, peer);
    else
        participant_send_keys(link, &controller->terms, peer, job);
    read_readiness(controller, link, json_object_get(job, "ready"));
    if (controller->state.has_started && now_ns - link->clock_sampled_ns > CLOCK_SAMPLE_PERIOD_NS)
        controller_sample_clock(controller, link, peer);
}

/* Gives the agent's new link, or NULL. */
static struct participant_link *offer_takeover(struct run_controller *controller,
                                               const struct peer *peer)
{
    if (!controller->can_send_shares || !controller->is_stored ||
        !key_refresher_is_ready(controller->terms.keys))
        return NULL;
    struct participant_link *link =
        participants_try_takeover(&controller->participants, peer, clock_monotonic_ns());
    if (!link)
        return NULL;
    struct reason text;
    reason_set(&text, "agent %s takes over from %s", link->state->name,
               link_at(controller, link->participant->predecessor)->state->name);
    controller_note(controller, &text);
    return link;
}

static bool on_heartbeat(void *argument, struct peer *peer, const json_t *heartbeat,
                         struct heartbeat_reply *reply)
{
    struct run_controller *controller = argument;
    if (controller->is_closing)
        return false;
    /* Any agent of its regions may be offered a takeover, in the reply to a heartbeat. */
    if (roster_has_region(controller->roster, peer->agent.identity.region))
        reply->period_ns = least(reply->period_ns, controller->state.timing.heartbeat_period_ns);
    participants_note_deaths(&controller->participants, heartbeat);
    const json_t *job =
        fields_find(json_object_get(heartbeat, "jobs"), "run", controller->terms.key);
    struct participant_link *link = participants_link_of(&controller->participants, peer);
    if (link && job && !participant_owns_job(link, job)) {
        /* A share that was long on its way. With no order from here the hub cancels it, and the
         * agent ignores any other until then. */
        link->share_peer_number = 0;
        return false;
    }
    if (link && participant_is_active(link->state))
        read_job(controller, link, peer, job);
    else if (!job)
        link = offer_takeover(controller, peer);
    if (link && job)
        json_array_append_new(
            reply->orders,
            participant_order(link, &controller->terms, controller_order_for_agents(controller)));
    return link && !job && link->state->phase == PARTICIPANT_PREPARING;
}

static void on_revoked(void *argument, const struct peer *peer)
{
    struct run_controller *controller = argument;
    struct participant_link *link = participants_link_of(&controller->participants, peer);
    if (link)
        run_state_give_up_on(link->state, LOSS_INVITE_REVOKED);
}

static void read_event(struct run_state *state, struct participant_state *participant,
                       const json_t *event)
{
    const char *detail = field_text(event, "detail");
    state->spent_tokens += field_number(event, "spent_tokens");
    state->spent_cost += field_number(event, "spent_cost");
    if (field_is(event, "kind", "limit")) {
        struct stop_reason reason = stop_reason_format(STOP_CAUSE_SPENDING_LIMIT, "agent %s: %s",
                                                       participant->name, detail);
        run_state_stop(state, ORDER_DRAIN, reason, clock_monotonic_ns());
    } else if (field_is(event, "kind", "ended")) {
        const char *end_reason = field_text(event, "reason");
        run_state_on_ended(state, participant, agent_state_named(end_reason),
                           detail[0] ? detail : end_reason, clock_monotonic_ns());
    }
}

static bool on_batch(void *argument, const struct batch_key *key, const struct batch *batch)
{
    struct run_controller *controller = argument;
    ptrdiff_t index = roster_index_of_source(controller->roster, key->process);
    if (index < 0 || !text_equals(key->run, controller->run_writer.key))
        return false;
    struct participant_state *participant = &controller->state.participants[index];
    int64_t now_ns = clock_monotonic_ns();
    run_state_on_batch(participant, now_ns);
    share_use_add_batch(&link_at(controller, (size_t)index)->use, batch);

    for (size_t i = 0; i < batch->records.count; i++) {
        const struct record *record = &batch->records.items[i];
        if (!record_has_status(record, STATUS_CANCELLED))
            error_limit_add(&controller->error_limit, record_failed(record), now_ns);
    }
    controller->handlers->on_records(controller->owner, &batch->records);

    size_t i = 0;
    const json_t *event = NULL;
    json_array_foreach (json_object_get(batch->notes, "events"), i, event) {
        read_event(&controller->state, participant, event);
        if (field_is(event, "kind", "limit") || field_is(event, "kind", "ended"))
            controller_advance(controller);
    }
    return true;
}

void controller_observe_hub(struct run_controller *controller)
{
    static const struct hub_observer observer = {
        .on_heartbeat = on_heartbeat,
        .on_drained = send_next_chunk,
        .on_revoked = on_revoked,
        .on_batch = on_batch,
        .on_store_failure = controller_on_store_failure,
    };
    hub_observe(controller->context.hub, &observer, controller);
}
