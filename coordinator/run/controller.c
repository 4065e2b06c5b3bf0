/* A run goes through these steps:
 *
 *   1. Its rows are written. Only then is each agent sent its share, and the attachment.
 *   2. Each agent does its preflight, and reports in a heartbeat that it is ready.
 *   3. When all are ready, the controller picks the start time and orders ORDER_GO.
 *   4. Batches come in, until every agent has ended or is lost.
 *   5. The run's end is written, and on_end is called.
 *
 * A stop, whatever its cause, only changes the order, and the run still goes through 4 and 5. It
 * skips to 5 if its rows cannot be written, or on run_controller_end_now. */
#include "coordinator/run/controller.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/sequence.h"
#include "coordinator/run/error_limit.h"
#include "coordinator/scrape/scraper.h"

enum {
    CHUNK_BYTES = 64 * 1024,
    SLOWEST_BYTES_PER_S = 100 * 1000, /* that an agent is given time for, to get the attachment */
    PREFLIGHT_TIMEOUTS = 4,           /* request timeouts that one target's preflight may take */
};

/* The parts of the time between deciding on the start and the start itself. */
enum {
    LOCAL_LEAD_MS = 15,
    NETWORK_LEAD_MS = 300,
    LEAD_PER_AGENT_MS = 2,
    COMMIT_MS = 200,
};

static const int64_t TICK_NS = 100 * MILLISECOND_NS;
static const int64_t CLOCK_SAMPLE_PERIOD_NS = 30 * SECOND_NS;
static const int64_t PREPARING_MARGIN_NS = 60 * SECOND_NS;

/* Their names in the protocol. */
static const char *const ORDER_NAMES[] = {
    [ORDER_HOLD] = "hold",
    [ORDER_GO] = "go",
    [ORDER_DRAIN] = "drain",
    [ORDER_CANCEL] = "cancel",
};

/* What the controller has sent to one participant, and received from it. */
struct participant_link {
    const struct participant *participant;
    struct participant_state *state;
    uint64_t share_peer_number; /* the peer that its share was sent to, or 0 */
    size_t attachment_bytes_sent;
    int64_t clock_sampled_ns;
    json_t *readiness; /* what its preflight found, for each target; NULL until it is ready */
    bool has_sent_heartbeat;
};

struct run_controller {
    struct run_context context;
    const struct spec *spec;
    const struct roster *roster;
    const struct run_controller_handlers *handlers;
    void *owner;

    struct run_state state;
    struct participant_link *links; /* in the roster's order */
    struct run_writer run_writer;
    struct error_limit error_limit;
    struct scraper *scrapers[MAX_TARGETS];
    struct timer *tick;

    int64_t wall_lead_ns; /* wall time less monotonic time */
    enum run_order announced_order;
    uint64_t start_write; /* the start time is stored once this many writes have finished */
    bool is_resumable;    /* `serve` would resume it after a restart */
    bool is_resumed;      /* then its plan has no secrets, so it can send no share */
    bool is_stored; /* until then no agent hears of the run, since its batches would be unknown */
    bool store_failed;
    bool is_closing; /* its end is being written */
    bool has_ended;
};

/* NULL while the participant is not connected. */
static struct peer *peer_of(const struct run_controller *controller,
                            const struct participant_link *link)
{
    return hub_find_agent(controller->context.hub, link->participant->process);
}

/* NULL for an agent that is not in this run. */
static struct participant_link *link_of(const struct run_controller *controller,
                                        const struct peer *peer)
{
    ptrdiff_t index = roster_index_of(controller->roster, peer->agent.process);
    if (index < 0)
        return NULL;
    struct participant_link *link = &controller->links[index];
    return text_equals(link->participant->identity.serial, peer->agent.identity.serial) ? link
                                                                                        : NULL;
}

static int64_t since_start_ns(const struct run_state *state, int64_t moment_ns)
{
    return state->has_started ? moment_ns - state->start_ns : 0;
}

/* Sends it once on each connection. An agent ignores a share that it already has. */
static void send_share(struct run_controller *controller, struct participant_link *link,
                       struct peer *peer)
{
    if (!controller->is_stored || !peer || link->share_peer_number == peer->number ||
        link->state->phase != PARTICIPANT_PREPARING)
        return;
    if (controller->is_resumed) {
        run_state_give_up_on(link->state, LOSS_SHARE_NOT_SENT);
        return;
    }
    link->share_peer_number = peer->number;
    link->attachment_bytes_sent = 0;
    json_t *message = json_pack("{ss ss}", "type", "prepare", "run", controller->run_writer.key);
    json_object_set(message, "plan", controller->roster->plan.document);
    json_object_set_new(message, "share", share_to_json(&link->participant->share));
    field_set_integer(message, "attachment_bytes", (int64_t)controller->spec->attachment.length);
    link_send(peer->link, message);
}

/* The attachment goes one chunk each time that the link drains, so that the replies to heartbeats
 * are not stuck behind a large file. */
static void send_next_chunk(void *argument, struct peer *peer)
{
    struct run_controller *controller = argument;
    struct participant_link *link = link_of(controller, peer);
    if (!link || link->share_peer_number != peer->number)
        return;
    struct span chunk =
        span_after(buffer_span(&controller->spec->attachment), link->attachment_bytes_sent);
    if (chunk.length == 0 || controller->state.order != ORDER_HOLD)
        return;
    chunk.length = (size_t)least((int64_t)chunk.length, CHUNK_BYTES);
    link->attachment_bytes_sent += chunk.length;
    json_t *message = json_pack("{ss ss}", "type", "chunk", "run", controller->run_writer.key);
    link_send_with_payload(peer->link, message, chunk);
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

static json_t *order_message(const struct run_controller *controller)
{
    json_t *message = json_pack("{ss ss}", "type", "order", "run", controller->run_writer.key);
    field_set_text(message, "order", ORDER_NAMES[order_for_agents(controller)]);
    field_set_integer(message, "start_ns", controller->state.start_ns);
    field_set_text(message, "why", controller->state.stop_reason.text);
    return message;
}

/* A new order goes out at once, rather than with the reply to each agent's next heartbeat. */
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
        struct peer *peer = peer_of(controller, &controller->links[i]);
        if (peer)
            link_send(peer->link, order_message(controller));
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

static const char *model_found(const struct participant_link *link, size_t target)
{
    return field_text(json_array_get(link->readiness, target), "model");
}

/* Behind one URL, regions may reach different servers; their numbers would not be comparable. */
static bool check_models_agree(const struct run_controller *controller, struct error *error)
{
    for (size_t i = 1; i < controller->roster->count; i++) {
        for (size_t target = 0; target < controller->roster->plan.target_count; target++) {
            const char *first = model_found(&controller->links[0], target);
            const char *other = model_found(&controller->links[i], target);
            if (!text_equals(first, other))
                return FAIL(error,
                            "the agents found different models, %s and %s; choose with --model",
                            first, other);
        }
    }
    return true;
}

static bool all_are_connected(const struct run_controller *controller)
{
    for (size_t i = 0; i < controller->roster->count; i++) {
        if (!peer_of(controller, &controller->links[i]))
            return false;
    }
    return true;
}

/* Long enough for the order to reach every agent, even if a packet is sent twice. An agent's clock
 * error stands for half its round trip. Every participant must be connected. */
static int64_t start_lead_ns(const struct run_controller *controller)
{
    int64_t round_trip_ns = 0;
    bool is_local = true;
    for (size_t i = 0; i < controller->roster->count; i++) {
        const struct peer *peer = peer_of(controller, &controller->links[i]);
        round_trip_ns = greatest(round_trip_ns, 2 * least(peer->status.clock_error_ns, SECOND_NS));
        is_local &= link_is_ipc(peer->link);
    }
    int64_t margin_ms = is_local ? LOCAL_LEAD_MS : NETWORK_LEAD_MS;
    margin_ms += LEAD_PER_AGENT_MS * (int64_t)controller->roster->count;
    if (controller->is_resumable)
        margin_ms += COMMIT_MS;
    return margin_ms * MILLISECOND_NS + 2 * round_trip_ns;
}

static void start(struct run_controller *controller, int64_t now_ns)
{
    struct error error;
    if (!check_models_agree(controller, &error)) {
        struct stop_reason reason = stop_reason_format(STOP_CAUSE_MODELS_DIFFER, "%s", error.text);
        run_state_stop(&controller->state, ORDER_CANCEL, reason, now_ns);
        return;
    }
    controller->wall_lead_ns = clock_wall_lead_ns();
    int64_t wall_ns = now_ns + start_lead_ns(controller) + controller->wall_lead_ns;
    /* On a whole millisecond, so that the summary states it exactly. */
    wall_ns -= wall_ns % MILLISECOND_NS;
    run_state_start(&controller->state, wall_ns - controller->wall_lead_ns, now_ns);
    run_writer_save_start(&controller->run_writer, wall_ns);
    controller->start_write = controller->run_writer.submitted;

    start_scrapers(controller);
    for (size_t i = 0; i < controller->roster->count; i++)
        sample_clock(controller, &controller->links[i], peer_of(controller, &controller->links[i]));
}

static void report_loss(struct run_controller *controller, const struct participant_state *lost)
{
    const struct participant_link *link = &controller->links[lost - controller->state.participants];
    /* A resumed run does not know when an agent was last heard before the restart. */
    bool knows_when = !controller->is_resumed || link->has_sent_heartbeat;
    struct lost_agent agent = {
        .process = link->participant->process,
        .detail = loss_cause_text(lost->loss),
        .last_heard_ns = knows_when ? since_start_ns(&controller->state, lost->heard_ns) : NEVER_NS,
        .started = lost->started,
    };
    run_writer_save_loss(&controller->run_writer, &agent);
    if (controller->store_failed)
        return;
    struct reason note;
    reason_set(&note, "gave up on agent %s: %s", lost->name, agent.detail);
    controller->handlers->on_note(controller->owner, note.text);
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
    if (run_state_may_start(state, now_ns) && all_are_connected(controller))
        start(controller, now_ns);
    if (error_limit_has_tripped(&controller->error_limit, now_ns))
        run_state_stop(state, ORDER_DRAIN, stop_reason_for(STOP_CAUSE_ERROR_LIMIT), now_ns);
    for (struct participant_state *lost = run_state_advance(state, now_ns); lost;
         lost = run_state_advance(state, now_ns))
        report_loss(controller, lost);
    announce_new_order(controller);
    if (run_state_is_over(state))
        close_run(controller);
}

static void on_heartbeat(void *argument, struct peer *peer, const json_t *jobs, json_t *orders)
{
    struct run_controller *controller = argument;
    struct participant_link *link = link_of(controller, peer);
    if (!link || controller->is_closing)
        return;
    const json_t *job = fields_find(jobs, "run", controller->run_writer.key);
    json_t *readiness = json_object_get(job, "ready");
    int64_t now_ns = clock_monotonic_ns();
    struct job_report report = {
        .exists = job != NULL,
        .ready = readiness != NULL,
        .started = field_integer(job, "started"),
        .ended = field_integer(job, "ended"),
    };
    run_state_on_heartbeat(link->state, report, now_ns);
    link->has_sent_heartbeat = true;

    if (!job)
        send_share(controller, link, peer);
    if (readiness && !link->readiness) {
        link->readiness = json_incref(readiness);
        run_writer_save_readiness(&controller->run_writer, link->participant->process, readiness);
        advance(controller);
    }
    if (controller->state.has_started && now_ns - link->clock_sampled_ns > CLOCK_SAMPLE_PERIOD_NS)
        sample_clock(controller, link, peer);
    if (job)
        json_array_append_new(orders, order_message(controller));
}

static void on_revoked(void *argument, const struct peer *peer)
{
    struct participant_link *link = link_of(argument, peer);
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
    ptrdiff_t index = roster_index_of(controller->roster, key->process);
    if (index < 0 || !text_equals(key->run, controller->run_writer.key))
        return false;
    struct participant_state *participant = &controller->state.participants[index];
    int64_t now_ns = clock_monotonic_ns();
    run_state_on_batch(participant, now_ns);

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
            send_share(controller, &controller->links[i],
                       peer_of(controller, &controller->links[i]));
    }
}

static struct run_timing timing_of(const struct plan *plan, size_t attachment_bytes)
{
    int64_t timeout_ns = plan_longest_timeout_ns(plan);
    int64_t transfer_ns = (int64_t)attachment_bytes * (SECOND_NS / SLOWEST_BYTES_PER_S);
    int64_t preflight_ns = PREFLIGHT_TIMEOUTS * timeout_ns * (int64_t)plan->target_count;
    struct run_timing timing = {
        .lease_ns = plan->lease_ns,
        .timeout_ns = timeout_ns,
        .preparing_ns = PREPARING_MARGIN_NS + transfer_ns + preflight_ns,
    };
    if (plan_duration_ns(plan))
        timing.length_ns = greatest(0, sequence_measuring_start_ns(plan)) + plan_duration_ns(plan);
    return timing;
}

static void init_participants(struct run_controller *controller)
{
    const struct roster *roster = controller->roster;
    run_state_init(&controller->state,
                   timing_of(&roster->plan, controller->spec->attachment.length), roster->count,
                   clock_monotonic_ns());
    controller->links = memory_new(roster->count, sizeof *controller->links);
    for (size_t i = 0; i < roster->count; i++) {
        struct participant_link *link = &controller->links[i];
        link->participant = &roster->participants[i];
        link->state = &controller->state.participants[i];
        link->state->name = link->participant->identity.name;
    }
}

static void save_agents(struct run_controller *controller)
{
    const struct roster *roster = controller->roster;
    if (roster->count == 0)
        return;
    for (size_t i = 0; i < roster->count; i++) {
        const struct participant *participant = &roster->participants[i];
        run_writer_save_agent(&controller->run_writer, participant->process, &participant->identity,
                              participant->timezone);
    }
    const char *region = NULL;
    json_t *weight = NULL;
    json_object_foreach (controller->spec->regions, region, weight) {
        if (!roster_has_region(roster, region))
            run_writer_save_absent_region(&controller->run_writer, region);
    }
}

static void resume(struct run_controller *controller, const struct stored_run *run)
{
    controller->is_stored = true;
    controller->is_resumed = true;
    roster_restore_state(&controller->state, controller->roster, run, controller->wall_lead_ns,
                         clock_monotonic_ns());
    /* A start or a stop that is stored counts as announced, so that it is not written again. */
    if (run->stop_cause != STOP_CAUSE_NONE)
        controller->announced_order = ORDER_CANCEL;
    else if (controller->state.has_started)
        controller->announced_order = ORDER_GO;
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
        .spec = &request->spec,
        .roster = setup->roster,
        .handlers = handlers,
        .owner = owner,
        .error_limit = {.limits = &request->spec.limits},
        .tick = timer_new(context->loop, advance, controller),
        .wall_lead_ns = clock_wall_lead_ns(),
        .is_resumable = request->is_served,
    };
    init_participants(controller);
    run_writer_init(&controller->run_writer, context->writer, setup->key, on_written, controller);
    if (request->stored) {
        resume(controller, request->stored);
    } else {
        run_request_save(request, &setup->roster->plan, &controller->run_writer);
        save_agents(controller);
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
    for (size_t i = 0; i < controller->roster->count; i++)
        json_decref(controller->links[i].readiness);
    free(controller->links);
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
    close_run(controller);
}

void run_controller_mark_sharing(struct run_controller *controller,
                                 const struct run_controller *other)
{
    if (other->is_closing)
        return;
    for (size_t i = 0; i < controller->roster->count; i++) {
        if (roster_index_of(other->roster, controller->roster->participants[i].process) >= 0) {
            run_writer_save_sharing(&controller->run_writer, other->run_writer.key);
            return;
        }
    }
}

const struct run_state *run_controller_state(const struct run_controller *controller)
{
    return &controller->state;
}
