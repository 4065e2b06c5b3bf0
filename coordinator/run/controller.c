/* A run goes through these steps:
 *
 *   1. Its rows are written. Only then is each agent sent its share, and the attachment.
 *   2. Each agent does its preflight, and reports in a heartbeat that it is ready.
 *   3. When all are ready, the controller picks the start time and orders ORDER_GO.
 *   4. Batches come in, until every agent has ended or is lost. Meanwhile, an agent whose heartbeat
 *      shows it to be free may take over a share that another has left; it joins at step 1.
 *   5. The run's end is written, and on_end is called.
 *
 * A stop, whatever its cause, only changes the order, and the run still goes through 4 and 5. It
 * skips to 5 if its rows cannot be written, or on run_controller_end_now. */
#include "coordinator/run/controller.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/sequence.h"
#include "coordinator/fleet/heartbeat_period.h"
#include "coordinator/run/error_limit.h"
#include "coordinator/run/participants.h"
#include "coordinator/run/start_conditions.h"
#include "coordinator/scrape/scraper.h"

enum {
    SLOWEST_BYTES_PER_S = 100 * 1000, /* that an agent is given time for, to get the attachment */
    PREFLIGHT_TIMEOUTS = 4,           /* request timeouts that one target's preflight may take */
};

static const int64_t COMMIT_NS = 200 * MILLISECOND_NS;
static const int64_t TICK_NS = 100 * MILLISECOND_NS;
static const int64_t CLOCK_SAMPLE_PERIOD_NS = 30 * SECOND_NS;
static const int64_t DELIVERY_WAIT_NS = 6 * SECOND_NS;
static const int64_t PREPARING_MARGIN_NS = 60 * SECOND_NS;

/* A scheduled run aims to be over this long before the next slot. */
static const int64_t SLOT_MARGIN_NS = SECOND_NS;

struct run_controller {
    struct run_context context;
    struct run_terms terms;
    struct roster *roster;
    const struct run_controller_handlers *handlers;
    void *owner;

    struct run_state state;
    struct participants participants;
    struct run_writer run_writer;
    struct error_limit error_limit;
    struct scraper *scrapers[MAX_TARGETS];
    struct timer *tick;

    int64_t wall_lead_ns; /* wall time less monotonic time */
    enum run_order announced_order;
    uint64_t start_write; /* the start time is stored once this many writes have finished */
    bool is_resumable;    /* `serve` would resume it after a restart */
    bool is_resumed;
    bool can_send_shares; /* a resumed run may lack the secrets, the files or the shares */
    bool is_stored; /* until then no agent hears of the run, since its batches would be unknown */
    bool store_failed;
    bool is_closing; /* its end is being written */
    bool has_ended;
};

static struct participant_link *link_at(const struct run_controller *controller, size_t index)
{
    return &controller->participants.links[index];
}

static struct peer *peer_at(const struct run_controller *controller, size_t index)
{
    return participants_peer_of(&controller->participants, link_at(controller, index));
}

static void note(struct run_controller *controller, const struct reason *text)
{
    if (!controller->store_failed)
        controller->handlers->on_note(controller->owner, text->text);
}

static int64_t since_start_ns(const struct run_state *state, int64_t moment_ns)
{
    return state->has_started ? moment_ns - state->start_ns : 0;
}

/* An agent that has no job may have finished it while `serve` was away. */
static void give_up_unless_delivering(const struct run_controller *controller,
                                      struct participant_state *participant)
{
    if (!controller->state.has_started ||
        clock_monotonic_ns() - participant->progress_ns > DELIVERY_WAIT_NS)
        run_state_give_up_on(participant, LOSS_SHARE_NOT_SENT);
}

/* No agent hears of its share before its row is stored, since its batches would be unknown. */
static void send_share(struct run_controller *controller, struct participant_link *link,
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

/* A resumable run holds back ORDER_GO until its start time is stored. Otherwise a restarted `serve`
 * could find load under way in a run that, by the store, has not started. */
static enum run_order order_for_agents(const struct run_controller *controller)
{
    bool awaits_store =
        controller->is_resumable && controller->run_writer.finished < controller->start_write;
    if (awaits_store && controller->state.order == ORDER_GO)
        return ORDER_HOLD;
    return controller->state.order;
}

/* A new order goes out at once, rather than with the reply to each agent's next heartbeat. But one
 * that is not known to have the run is not told to go, so that it can be replaced at once. */
static void announce_new_order(struct run_controller *controller)
{
    const struct run_state *state = &controller->state;
    enum run_order order = order_for_agents(controller);
    if (order == controller->announced_order)
        return;
    if (order >= ORDER_DRAIN && controller->announced_order < ORDER_DRAIN)
        run_writer_save_stop(&controller->run_writer, &state->stop_reason,
                             since_start_ns(state, state->ordered_ns));
    controller->announced_order = order;
    for (size_t i = 0; i < controller->roster->count; i++) {
        struct participant_link *link = link_at(controller, i);
        struct peer *peer = peer_at(controller, i);
        bool has_run =
            link->state->has_job && !run_state_is_silent(state, link->state, clock_monotonic_ns());
        if (peer && participant_is_active(link->state) && (has_run || order > ORDER_GO))
            link_send(peer->link, participant_order(link, &controller->terms, order));
    }
}

static void sample_clock(struct run_controller *controller, struct participant_link *link,
                         const struct peer *peer)
{
    link->clock_sampled_ns = clock_monotonic_ns();
    if (peer && peer->status.has_clock)
        run_writer_save_clock(&controller->run_writer, link->participant->identity.name,
                              peer->status.clock_offset_ns, peer->status.clock_error_ns);
}

static void start_scrapers(struct run_controller *controller)
{
    const struct plan *plan = &controller->roster->plan;
    struct scraper_settings settings = {
        .loop = controller->context.loop,
        .run_writer = &controller->run_writer,
        .run_length_ns = controller->state.timing.length_ns,
        .on_note = controller->handlers->on_note,
        .owner = controller->owner,
    };
    for (size_t target = 0; target < plan->target_count; target++)
        controller->scrapers[target] = scraper_new(&settings, &plan->targets[target]);
}

static void stop_scrapers(struct run_controller *controller)
{
    for (size_t target = 0; target < MAX_TARGETS; target++) {
        scraper_free(controller->scrapers[target]);
        controller->scrapers[target] = NULL;
    }
}

/* A scheduled run does not wait for one that is away. */
static bool may_start(const struct run_controller *controller, int64_t now_ns)
{
    /* While writes are held up, so would the order be, and the start would pass. */
    if (!run_state_may_start(&controller->state, now_ns) ||
        (controller->is_resumable && !run_writer_is_idle(&controller->run_writer)))
        return false;
    for (size_t i = 0; !controller->state.timing.is_scheduled && i < controller->roster->count;
         i++) {
        if (!peer_at(controller, i))
            return false;
    }
    return true;
}

/* False if the run is stopped. A scheduled one goes on, as during a model's rolling deploy. */
static bool accept_models(struct run_controller *controller, int64_t now_ns)
{
    struct error error;
    if (check_models_agree(controller->participants.links, controller->roster, &error))
        return true;
    if (controller->state.timing.is_scheduled) {
        struct reason text;
        reason_set(&text, "%s", error.text);
        note(controller, &text);
        return true;
    }
    struct stop_reason reason = stop_reason_format(STOP_CAUSE_MODELS_DIFFER, "%s", error.text);
    run_state_stop(&controller->state, ORDER_CANCEL, reason, now_ns);
    return false;
}

static void start(struct run_controller *controller, int64_t now_ns)
{
    controller->wall_lead_ns = clock_wall_lead_ns();
    int64_t lead_ns = start_lead_ns(controller->context.hub, controller->roster) +
                      (controller->is_resumable ? COMMIT_NS : 0);
    int64_t wall_ns = now_ns + lead_ns + controller->wall_lead_ns;
    /* On a whole millisecond, so that the summary states it exactly. */
    wall_ns -= wall_ns % MILLISECOND_NS;
    run_state_start(&controller->state, wall_ns - controller->wall_lead_ns, now_ns);
    run_writer_save_start(&controller->run_writer, wall_ns);
    controller->start_write = controller->run_writer.submitted;

    start_scrapers(controller);
    for (size_t i = 0; i < controller->roster->count; i++)
        sample_clock(controller, link_at(controller, i), peer_at(controller, i));
}

static void report_loss(struct run_controller *controller, const struct participant_state *lost)
{
    const struct participant_link *link =
        link_at(controller, (size_t)(lost - controller->state.participants));
    /* A resumed run does not know when an agent was last heard before the restart. */
    bool knows_when = !controller->is_resumed || link->has_sent_heartbeat;
    struct lost_agent agent = {
        .source = link->participant->source,
        .detail = loss_cause_text(lost->loss),
        .last_heard_ns = knows_when ? since_start_ns(&controller->state, lost->heard_ns) : NEVER_NS,
        .started = lost->started,
    };
    run_writer_save_loss(&controller->run_writer, &agent);
    struct reason text;
    reason_set(&text, "gave up on agent %s: %s", lost->name, agent.detail);
    note(controller, &text);
}

/* Says once why a share that was left is not handed on. */
static void report_obstacles(struct run_controller *controller, int64_t now_ns)
{
    for (size_t i = 0; controller->state.order <= ORDER_GO && i < controller->roster->count; i++) {
        struct participant_link *link = link_at(controller, i);
        if (!link->state->has_left_share || link->has_noted_obstacle)
            continue;
        const char *why = takeover_obstacle_text(
            participants_find_obstacle(&controller->participants, link, now_ns));
        if (!why)
            continue;
        link->has_noted_obstacle = true;
        struct reason text;
        reason_set(&text, "no agent can take over from %s: %s", link->state->name, why);
        note(controller, &text);
    }
}

static void close_run(struct run_controller *controller)
{
    if (controller->is_closing)
        return;
    controller->is_closing = true;
    stop_scrapers(controller);
    if (controller->is_resumed)
        run_writer_save_inferred_end(&controller->run_writer);
    else
        run_writer_save_end(&controller->run_writer,
                            clock_monotonic_ns() + controller->wall_lead_ns);
}

/* Runs on every tick, and after any event that may call for a new order. */
static void advance(void *argument)
{
    struct run_controller *controller = argument;
    struct run_state *state = &controller->state;
    int64_t now_ns = clock_monotonic_ns();
    if (controller->is_closing)
        return;
    if (writer_is_locked_out(controller->context.writer))
        run_state_excuse_all(state, now_ns);
    if (may_start(controller, now_ns) && accept_models(controller, now_ns))
        start(controller, now_ns);
    if (error_limit_has_tripped(&controller->error_limit, now_ns))
        run_state_stop(state, ORDER_DRAIN, stop_reason_for(STOP_CAUSE_ERROR_LIMIT), now_ns);
    for (struct participant_state *lost = run_state_advance(state, now_ns); lost;
         lost = run_state_advance(state, now_ns))
        report_loss(controller, lost);
    report_obstacles(controller, now_ns);
    announce_new_order(controller);
    if (run_state_is_over(state))
        close_run(controller);
}

static void read_readiness(struct run_controller *controller, struct participant_link *link,
                           json_t *readiness)
{
    if (!readiness || json_equal(readiness, link->readiness))
        return;
    json_decref(link->readiness);
    link->readiness = json_incref(readiness);
    run_writer_save_readiness(&controller->run_writer, link->participant->source, readiness);
    advance(controller);
}

static void read_job(struct run_controller *controller, struct participant_link *link,
                     struct peer *peer, const json_t *job)
{
    int64_t now_ns = clock_monotonic_ns();
    run_state_on_heartbeat(&controller->state, link->state, job_report_from_json(job), now_ns);
    link->has_sent_heartbeat = true;
    if (!job)
        send_share(controller, link, peer);
    else
        participant_send_keys(link, &controller->terms, peer, job);
    read_readiness(controller, link, json_object_get(job, "ready"));
    if (controller->state.has_started && now_ns - link->clock_sampled_ns > CLOCK_SAMPLE_PERIOD_NS)
        sample_clock(controller, link, peer);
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
    note(controller, &text);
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
        json_array_append_new(reply->orders, participant_order(link, &controller->terms,
                                                               order_for_agents(controller)));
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
            advance(controller);
    }
    return true;
}

static void on_store_failure(void *argument, const char *failure)
{
    struct run_controller *controller = argument;
    struct stop_reason reason =
        stop_reason_format(STOP_CAUSE_STORE_FAILED, "cannot write to %s", failure);
    if (!controller->store_failed)
        controller->handlers->on_note(controller->owner, reason.text);
    controller->store_failed = true;
    run_state_stop(&controller->state, ORDER_CANCEL, reason, clock_monotonic_ns());
    if (!controller->is_stored)
        close_run(controller);
}

static void on_written(void *argument)
{
    struct run_controller *controller = argument;
    if (controller->run_writer.has_failed)
        on_store_failure(controller, controller->run_writer.failure.text);
    if (controller->run_writer.finished == controller->start_write)
        advance(controller);
    if (!run_writer_is_idle(&controller->run_writer) || controller->has_ended)
        return;
    if (controller->is_closing) {
        controller->has_ended = true;
        controller->handlers->on_end(controller->owner);
    } else if (!controller->is_stored) {
        controller->is_stored = true;
        for (size_t i = 0; i < controller->roster->count; i++)
            send_share(controller, link_at(controller, i), peer_at(controller, i));
    } else if (!controller->state.has_started) {
        advance(controller);
    }
}

static struct run_timing timing_of(const struct plan *plan, const struct run_request *request)
{
    size_t attachment_bytes = attachment_wire_bytes(request->spec.attachment);
    int64_t timeout_ns = plan_longest_timeout_ns(plan);
    int64_t transfer_ns = (int64_t)attachment_bytes * (SECOND_NS / SLOWEST_BYTES_PER_S);
    int64_t preflight_ns = PREFLIGHT_TIMEOUTS * timeout_ns * (int64_t)plan->target_count;
    struct run_timing timing = {
        .lease_ns = plan->lease_ns,
        .timeout_ns = timeout_ns,
        .preparing_ns = PREPARING_MARGIN_NS + transfer_ns + preflight_ns,
        .awaits_successors = request->is_served && request->spec_is_complete,
        .is_scheduled = request->schedule[0] != '\0',
        .patience_ends_ns = request->next_slot_ns ? request->next_slot_ns - SLOT_MARGIN_NS
                                                  : clock_monotonic_ns() + MAX_DURATION_NS,
    };
    if (plan_duration_ns(plan))
        timing.length_ns = greatest(0, sequence_measuring_start_ns(plan)) + plan_duration_ns(plan);
    return timing;
}

static void init_participants(struct run_controller *controller, const struct run_request *request)
{
    struct roster *roster = controller->roster;
    struct run_timing timing = timing_of(&roster->plan, request);
    /* The agents of a resumed run have yet to dial in. */
    size_t fleet_size = MAX(roster->count, hub_agent_count(controller->context.hub));
    timing.heartbeat_period_ns = heartbeat_period_in_run_ns(fleet_size, timing.lease_ns);
    run_state_init(&controller->state, timing, roster->count, clock_monotonic_ns());
    controller->participants = (struct participants){
        .hub = controller->context.hub,
        .roster = roster,
        .state = &controller->state,
        .run_writer = &controller->run_writer,
        .stores_shares = controller->is_resumable && (timing.length_ns > 0 || !timing.is_scheduled),
    };
    participants_init(&controller->participants);
}

static void resume(struct run_controller *controller, const struct run_request *request)
{
    const struct stored_run *run = request->stored;
    struct roster *roster = controller->roster;
    struct error unused;
    controller->is_stored = true;
    controller->is_resumed = true;
    bool has_access =
        request->spec_is_complete && roster_restore_access(roster, &request->spec, &unused);
    controller->can_send_shares =
        has_access && roster->count > 0 && roster->participants[0].share.region_count > 0;
    controller->state.timing.awaits_successors = controller->can_send_shares;
    roster_restore_state(&controller->state, roster, run, controller->wall_lead_ns,
                         clock_monotonic_ns());
    participants_restore(&controller->participants, run);
    /* A start or a stop that is stored counts as announced, so that it is not written again. */
    if (run->stop_cause != STOP_CAUSE_NONE)
        controller->announced_order = ORDER_CANCEL;
    else if (controller->state.has_started)
        controller->announced_order = ORDER_GO;
    if (controller->announced_order == ORDER_GO)
        start_scrapers(controller);
}

struct run_controller *run_controller_new(const struct run_context *context,
                                          const struct run_setup *setup,
                                          const struct run_controller_handlers *handlers,
                                          void *owner)
{
    static const struct hub_observer observer = {
        .on_heartbeat = on_heartbeat,
        .on_drained = send_next_chunk,
        .on_revoked = on_revoked,
        .on_batch = on_batch,
        .on_store_failure = on_store_failure,
    };
    const struct run_request *request = setup->request;
    struct run_controller *controller = memory_new(1, sizeof *controller);
    *controller = (struct run_controller){
        .context = *context,
        .terms = {.key = controller->run_writer.key,
                  .plan = &setup->roster->plan,
                  .spec = &request->spec,
                  .state = &controller->state,
                  .keys = setup->keys},
        .roster = setup->roster,
        .handlers = handlers,
        .owner = owner,
        .error_limit = {.limits = &request->spec.limits},
        .tick = timer_new(context->loop, advance, controller),
        .wall_lead_ns = clock_wall_lead_ns(),
        .is_resumable = request->is_served,
        .can_send_shares = true,
    };
    init_participants(controller, request);
    run_writer_init(&controller->run_writer, context->writer, setup->key, on_written, controller);
    if (request->stored) {
        resume(controller, request);
    } else {
        run_request_save(request, &setup->roster->plan, &controller->run_writer);
        participants_save(&controller->participants, request->spec.regions
                                                         ? request->spec.regions
                                                         : request->measured_regions);
    }
    hub_observe(context->hub, &observer, controller);
    timer_repeat(controller->tick, TICK_NS);
    return controller;
}

void run_controller_free(struct run_controller *controller)
{
    if (!controller)
        return;
    hub_stop_observing(controller->context.hub, controller);
    stop_scrapers(controller);
    participants_fini(&controller->participants);
    run_writer_fini(&controller->run_writer);
    run_state_fini(&controller->state);
    timer_free(controller->tick);
    free(controller);
}

void run_controller_cancel(struct run_controller *controller, struct stop_reason reason)
{
    run_state_stop(&controller->state, ORDER_CANCEL, reason, clock_monotonic_ns());
    advance(controller);
}

void run_controller_end_now(struct run_controller *controller)
{
    writer_stop_waiting(controller->context.writer);
    close_run(controller);
}

void run_controller_send_keys(struct run_controller *controller)
{
    for (size_t i = 0; i < controller->roster->count; i++) {
        struct peer *peer = peer_at(controller, i);
        if (peer)
            participant_send_keys(link_at(controller, i), &controller->terms, peer, NULL);
    }
}

void run_controller_save_key_failure(struct run_controller *controller, const char *problem)
{
    if (!controller->is_closing)
        run_writer_save_key_failure(&controller->run_writer, problem,
                                    since_start_ns(&controller->state, clock_monotonic_ns()));
}

void run_controller_mark_sharing(struct run_controller *controller,
                                 const struct run_controller *other)
{
    if (other->is_closing)
        return;
    for (size_t i = 0; i < controller->roster->count; i++) {
        if (roster_index_of_process(other->roster, controller->roster->participants[i].process) >=
            0) {
            run_writer_save_sharing(&controller->run_writer, other->run_writer.key);
            return;
        }
    }
}

const struct run_state *run_controller_state(const struct run_controller *controller)
{
    return &controller->state;
}
