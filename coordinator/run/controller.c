#include "coordinator/run/controller.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/sequence.h"
#include "coordinator/run/error_limit.h"
#include "coordinator/run/resume.h"
#include "coordinator/scrape/run_scrapers.h"

enum {
    CHUNK_BYTES = 64 * 1024,
    SLOWEST_BYTES_PER_S = 100 * 1000,
    PREFLIGHT_TIMEOUTS = 4,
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

/* What has passed between the conductor and one seat's agent. */
struct contact {
    uint64_t peer_number; /* the link that its share went over */
    size_t sent_bytes;
    int64_t clock_sampled_ns;
    json_t *readiness;
    bool was_heard;
};

struct run_controller {
    struct hub *hub;
    const struct spec *spec;
    const struct roster *roster;
    const struct run_controller_handlers *handlers;
    void *owner;

    struct run_state state;
    struct contact *contacts;
    struct run_writer run_writer;
    struct error_limit errors;
    struct run_scrapers sampling;
    struct timer *tick;

    bool is_stored; /* until then no agent hears of the run, since its batches would be unknown */
    enum run_order announced;
    int64_t wall_lead_ns;
    bool store_failed;
    bool is_resumable;
    bool is_resumed;      /* it has no secrets, and so can send no share */
    uint64_t start_write; /* which of the journal's writes holds the start */
    bool is_closing;
    bool has_ended;
};

/* A run can be taken up again only if no load precedes its start into the store. */
static enum run_order spoken_order(const struct run_controller *controller)
{
    bool awaits_store =
        controller->is_resumable && controller->run_writer.written < controller->start_write;
    return awaits_store && controller->state.order == ORDER_GO ? ORDER_HOLD
                                                               : controller->state.order;
}

static json_t *current_order(const struct run_controller *controller)
{
    static const char *const names[] = {"hold", "go", "drain", "cancel"};
    const struct run_state *state = &controller->state;
    return json_pack("{ss ss ss sI ss}", "type", "order", "run", controller->run_writer.key,
                     "order", names[spoken_order(controller)], "start_ns",
                     (json_int_t)state->start_ns, "why", state->stop_reason.text);
}

static struct peer *peer_of(const struct run_controller *controller, size_t participant)
{
    return hub_find_agent(controller->hub, controller->roster->participants[participant].process);
}

/* -1 for an agent that is not in this run. */
static ptrdiff_t participant_of(const struct run_controller *controller, const struct peer *peer)
{
    ptrdiff_t index = roster_index_of(controller->roster, peer->agent.process);
    if (index < 0 || !text_equals(controller->roster->participants[index].identity.serial,
                                  peer->agent.identity.serial))
        return -1;
    return index;
}

/* One at a time, so that echoes are not stuck behind a large file. */
static void send_next_chunk(void *argument, struct peer *peer)
{
    struct run_controller *controller = argument;
    ptrdiff_t participant = participant_of(controller, peer);
    if (participant < 0 || controller->contacts[participant].peer_number != peer->number)
        return;
    struct contact *contact = &controller->contacts[participant];
    struct span rest = span_after(buffer_span(&controller->spec->attachment), contact->sent_bytes);
    if (rest.length == 0 || controller->state.order != ORDER_HOLD)
        return;
    rest.length = (size_t)least((int64_t)rest.length, CHUNK_BYTES);
    contact->sent_bytes += rest.length;
    link_send_with_payload(
        peer->link, json_pack("{ss ss}", "type", "chunk", "run", controller->run_writer.key), rest);
}

/* An agent ignores a share that it already has. */
static void send_share(struct run_controller *controller, size_t participant, struct peer *peer)
{
    struct contact *contact = &controller->contacts[participant];
    if (!controller->is_stored || !peer || contact->peer_number == peer->number ||
        controller->state.participants[participant].phase != PARTICIPANT_PREPARING)
        return;
    if (controller->is_resumed) {
        run_state_give_up_on(&controller->state.participants[participant], LOSS_SHARE_NOT_SENT);
        return;
    }
    contact->peer_number = peer->number;
    contact->sent_bytes = 0;
    json_t *message = json_pack("{ss ss}", "type", "prepare", "run", controller->run_writer.key);
    json_object_set(message, "plan", controller->roster->plan.document);
    json_object_set_new(message, "share",
                        share_to_json(&controller->roster->participants[participant].share));
    field_set_integer(message, "attachment_bytes", (int64_t)controller->spec->attachment.length);
    link_send(peer->link, message);
}

static void sample_clock(struct run_controller *controller, size_t participant,
                         const struct peer *peer)
{
    controller->contacts[participant].clock_sampled_ns = clock_monotonic_ns();
    if (peer && peer->vitals.has_clock)
        run_writer_save_clock(&controller->run_writer,
                              &controller->roster->participants[participant], &peer->vitals);
}

static const char *model_found(const struct run_controller *controller, size_t participant,
                               size_t target)
{
    return field_text(json_array_get(controller->contacts[participant].readiness, target), "model");
}

/* Behind one URL, regions may reach different servers; their numbers would not be comparable. */
static bool check_models_agree(const struct run_controller *controller, struct error *error)
{
    for (size_t participant = 1; participant < controller->roster->count; participant++) {
        for (size_t target = 0; target < controller->roster->plan.target_count; target++) {
            const char *first = model_found(controller, 0, target);
            const char *other = model_found(controller, participant, target);
            if (!text_equals(first, other))
                return FAIL(error,
                            "the agents found different models, %s and %s; choose with --model",
                            first, other);
        }
    }
    return true;
}

/* Far enough ahead for the order to reach every agent, even if a packet is sent twice. */
static int64_t start_lead_ns(const struct run_controller *controller)
{
    int64_t round_trip_ns = 0;
    bool is_local = true;
    for (size_t participant = 0; participant < controller->roster->count; participant++) {
        const struct peer *peer = peer_of(controller, participant);
        round_trip_ns = greatest(round_trip_ns, 2 * least(peer->vitals.clock_error_ns, SECOND_NS));
        is_local &= link_is_ipc(peer->link);
    }
    int64_t margin_ms = is_local ? LOCAL_LEAD_MS : NETWORK_LEAD_MS;
    margin_ms += LEAD_PER_AGENT_MS * (int64_t)controller->roster->count;
    if (controller->is_resumable)
        margin_ms += COMMIT_MS;
    return margin_ms * MILLISECOND_NS + 2 * round_trip_ns;
}

static bool all_are_linked(const struct run_controller *controller)
{
    for (size_t participant = 0; participant < controller->roster->count; participant++) {
        if (!peer_of(controller, participant))
            return false;
    }
    return true;
}

static void start(struct run_controller *controller, int64_t now_ns)
{
    struct error disagreement;
    if (!check_models_agree(controller, &disagreement)) {
        run_state_stop(&controller->state, ORDER_CANCEL,
                       stop_reason_format(STOP_CAUSE_MODELS_DIFFER, "%s", disagreement.text),
                       now_ns);
        return;
    }
    /* On a whole millisecond, so that the summary states it exactly. */
    controller->wall_lead_ns = clock_wall_lead_ns();
    int64_t wall_ns = now_ns + start_lead_ns(controller) + controller->wall_lead_ns;
    wall_ns -= wall_ns % MILLISECOND_NS;
    run_state_start(&controller->state, wall_ns - controller->wall_lead_ns, now_ns);
    run_writer_save_start(&controller->run_writer, wall_ns);
    controller->start_write = controller->run_writer.submitted;
    run_scrapers_start(&controller->sampling, &controller->roster->plan,
                       controller->state.timing.length_ns);
    for (size_t participant = 0; participant < controller->roster->count; participant++)
        sample_clock(controller, participant, peer_of(controller, participant));
}

static int64_t since_start_ns(const struct run_state *state, int64_t moment_ns)
{
    return state->has_started ? moment_ns - state->start_ns : 0;
}

static void announce_order(struct run_controller *controller)
{
    const struct run_state *state = &controller->state;
    if (spoken_order(controller) == controller->announced)
        return;
    if (state->order >= ORDER_DRAIN && controller->announced < ORDER_DRAIN)
        run_writer_save_stop(&controller->run_writer, &state->stop_reason,
                             since_start_ns(state, state->ordered_ns));
    controller->announced = spoken_order(controller);
    for (size_t participant = 0; participant < controller->roster->count; participant++) {
        struct peer *peer = peer_of(controller, participant);
        if (peer)
            link_send(peer->link, current_order(controller));
    }
}

static void note_loss(struct run_controller *controller, const struct participant_state *member)
{
    ptrdiff_t participant = member - controller->state.participants;
    bool is_timed = !controller->is_resumed || controller->contacts[participant].was_heard;
    run_writer_save_loss(&controller->run_writer, &controller->roster->participants[participant],
                         loss_cause_text(member->loss),
                         is_timed ? since_start_ns(&controller->state, member->heard_ns) : NEVER_NS,
                         member->started);
    struct error note;
    error_set(&note, "gave up on agent %s: %s", member->name, loss_cause_text(member->loss));
    if (!controller->store_failed)
        controller->handlers->on_note(controller->owner, note.text);
}

static void close_run(struct run_controller *controller)
{
    if (controller->is_closing)
        return;
    controller->is_closing = true;
    run_scrapers_stop(&controller->sampling);
    if (controller->is_resumed)
        run_writer_save_unseen_end(&controller->run_writer);
    else
        run_writer_save_end(&controller->run_writer,
                            clock_monotonic_ns() + controller->wall_lead_ns);
}

static void advance(void *argument)
{
    struct run_controller *controller = argument;
    struct run_state *state = &controller->state;
    int64_t now_ns = clock_monotonic_ns();
    if (controller->is_closing)
        return;
    if (run_state_may_start(state, now_ns) && all_are_linked(controller))
        start(controller, now_ns);
    if (error_limit_has_tripped(&controller->errors, now_ns))
        run_state_stop(state, ORDER_DRAIN, stop_reason_for(STOP_CAUSE_ERROR_LIMIT), now_ns);
    for (struct participant_state *lost = run_state_advance(state, now_ns); lost;
         lost = run_state_advance(state, now_ns))
        note_loss(controller, lost);
    announce_order(controller);
    if (run_state_is_over(state))
        close_run(controller);
}

static void on_heartbeat(void *argument, struct peer *peer, const json_t *jobs, json_t *orders)
{
    struct run_controller *controller = argument;
    ptrdiff_t participant = participant_of(controller, peer);
    if (participant < 0 || controller->is_closing)
        return;
    struct contact *contact = &controller->contacts[participant];
    const json_t *job = fields_find(jobs, "run", controller->run_writer.key);
    json_t *readiness = json_object_get(job, "ready");
    int64_t now_ns = clock_monotonic_ns();
    struct job_report report = {
        .exists = job != NULL,
        .ready = readiness != NULL,
        .started = field_integer(job, "started"),
        .ended = field_integer(job, "ended"),
    };
    run_state_on_heartbeat(&controller->state.participants[participant], report, now_ns);
    contact->was_heard = true;
    if (!job)
        send_share(controller, (size_t)participant, peer);
    if (readiness && !contact->readiness) {
        contact->readiness = json_incref(readiness);
        run_writer_save_readiness(&controller->run_writer,
                                  &controller->roster->participants[participant], readiness);
        advance(controller);
    }
    if (controller->state.has_started &&
        now_ns - contact->clock_sampled_ns > CLOCK_SAMPLE_PERIOD_NS)
        sample_clock(controller, (size_t)participant, peer);
    if (job)
        json_array_append_new(orders, current_order(controller));
}

static void on_revoked(void *argument, const struct peer *peer)
{
    struct run_controller *controller = argument;
    ptrdiff_t participant = participant_of(controller, peer);
    if (participant >= 0)
        run_state_give_up_on(&controller->state.participants[participant], LOSS_INVITE_REVOKED);
}

static void read_event(struct run_controller *controller, struct participant_state *member,
                       const json_t *event)
{
    const char *detail = field_text(event, "detail");
    const char *end_reason = field_text(event, "reason");
    controller->state.spent_tokens += field_number(event, "spent_tokens");
    controller->state.spent_cost += field_number(event, "spent_cost");
    if (field_is(event, "kind", "limit"))
        run_state_stop(
            &controller->state, ORDER_DRAIN,
            stop_reason_format(STOP_CAUSE_SPENDING_LIMIT, "agent %s: %s", member->name, detail),
            clock_monotonic_ns());
    if (field_is(event, "kind", "ended"))
        run_state_on_ended(&controller->state, member, agent_state_named(end_reason),
                           detail[0] ? detail : end_reason, clock_monotonic_ns());
    advance(controller);
}

static bool on_batch(void *argument, const struct batch_key *key, const struct batch *batch)
{
    struct run_controller *controller = argument;
    ptrdiff_t index = roster_index_of(controller->roster, key->process);
    if (index < 0 || !text_equals(key->run, controller->run_writer.key))
        return false;
    struct participant_state *member = &controller->state.participants[index];
    int64_t now_ns = clock_monotonic_ns();
    run_state_on_batch(member, now_ns);
    for (size_t i = 0; i < batch->records.count; i++) {
        if (!record_has_status(&batch->records.items[i], STATUS_CANCELLED))
            error_limit_add(&controller->errors, record_failed(&batch->records.items[i]), now_ns);
    }
    controller->handlers->on_records(controller->owner, &batch->records);
    size_t i = 0;
    const json_t *event = NULL;
    json_array_foreach (json_object_get(batch->notes, "events"), i, event)
        read_event(controller, member, event);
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
    if (controller->run_writer.failure.text[0])
        on_store_failure(controller, controller->run_writer.failure.text);
    if (controller->run_writer.written == controller->start_write)
        advance(controller);
    if (!run_writer_is_settled(&controller->run_writer) || controller->has_ended)
        return;
    if (controller->is_closing) {
        controller->has_ended = true;
        controller->handlers->on_end(controller->owner);
    } else if (!controller->is_stored) {
        controller->is_stored = true;
        for (size_t participant = 0; participant < controller->roster->count; participant++)
            send_share(controller, participant, peer_of(controller, participant));
    }
}

static struct run_timing timing_of(const struct plan *plan, size_t attachment_bytes)
{
    int64_t transfer_ns =
        60 * SECOND_NS + (int64_t)attachment_bytes * (SECOND_NS / SLOWEST_BYTES_PER_S);
    int64_t timeout_ns = plan_longest_timeout_ns(plan);
    struct run_timing timing = {
        .lease_ns = plan->lease_ns,
        .timeout_ns = timeout_ns,
        .preparing_ns = transfer_ns + PREFLIGHT_TIMEOUTS * timeout_ns * (int64_t)plan->target_count,
    };
    if (plan_duration_ns(plan))
        timing.length_ns = greatest(0, sequence_measuring_start_ns(plan)) + plan_duration_ns(plan);
    return timing;
}

static void resume(struct run_controller *controller, const struct stored_run *run)
{
    struct run_state *state = &controller->state;
    controller->is_stored = true;
    controller->is_resumed = true;
    resume_run_state(state, controller->roster, run, controller->wall_lead_ns,
                     clock_monotonic_ns());
    /* What the store holds is not to be written again. */
    if (run->stop_cause != STOP_CAUSE_NONE)
        controller->announced = ORDER_CANCEL;
    else if (state->has_started)
        controller->announced = ORDER_GO;
}

struct run_controller *run_controller_new(const struct run_context *context,
                                          const struct run_setup *setup,
                                          const struct stored_run *stored,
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
    const struct spec *spec = setup->spec;
    const struct roster *roster = setup->roster;
    struct run_controller *controller = memory_new(1, sizeof *controller);
    *controller = (struct run_controller){
        .hub = context->hub,
        .spec = spec,
        .roster = roster,
        .handlers = handlers,
        .owner = owner,
        .contacts = memory_new(roster->count, sizeof *controller->contacts),
        .errors = {.limits = &spec->limits},
        .sampling = {.loop = context->loop,
                     .run_writer = &controller->run_writer,
                     .on_note = handlers->on_note,
                     .owner = owner},
        .tick = timer_new(context->loop, advance, controller),
        .wall_lead_ns = clock_wall_lead_ns(),
        .is_resumable = setup->served != NULL,
    };
    run_state_init(&controller->state, timing_of(&roster->plan, spec->attachment.length),
                   roster->count, clock_monotonic_ns());
    for (size_t participant = 0; participant < roster->count; participant++)
        controller->state.participants[participant].name =
            roster->participants[participant].identity.name;
    run_writer_init(&controller->run_writer, context->writer, setup->key, on_written, controller);
    if (stored)
        resume(controller, stored);
    else
        run_writer_save_setup(&controller->run_writer, setup);
    hub_observe(context->hub, &observer, controller);
    timer_repeat(controller->tick, TICK_NS);
    return controller;
}

void run_controller_free(struct run_controller *controller)
{
    if (!controller)
        return;
    hub_stop_observing(controller->hub, controller);
    run_scrapers_stop(&controller->sampling);
    for (size_t participant = 0; participant < controller->roster->count; participant++)
        json_decref(controller->contacts[participant].readiness);
    free(controller->contacts);
    run_writer_fini(&controller->run_writer);
    run_state_fini(&controller->state);
    timer_free(controller->tick);
    free(controller);
}

void run_controller_stop(struct run_controller *controller, struct stop_reason reason)
{
    run_state_stop(&controller->state, ORDER_CANCEL, reason, clock_monotonic_ns());
    advance(controller);
}

void run_controller_stop_waiting(struct run_controller *controller)
{
    close_run(controller);
}

void run_controller_note_sharing(struct run_controller *controller,
                                 const struct run_controller *other)
{
    for (size_t participant = 0; !other->is_closing && participant < controller->roster->count;
         participant++) {
        if (roster_index_of(other->roster, controller->roster->participants[participant].process) >=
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
