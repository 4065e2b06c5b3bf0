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

struct conductor {
    struct hub *hub;
    const struct spec *spec;
    const struct roster *roster;
    const struct conductor_handlers *handlers;
    void *owner;

    struct run_state state;
    struct contact *contacts;
    struct journal journal;
    struct error_watch errors;
    struct sampling sampling;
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
static enum run_order spoken_order(const struct conductor *conductor)
{
    bool awaits_store =
        conductor->is_resumable && conductor->journal.written < conductor->start_write;
    return awaits_store && conductor->state.order == ORDER_GO ? ORDER_HOLD : conductor->state.order;
}

static json_t *current_order(const struct conductor *conductor)
{
    static const char *const names[] = {"hold", "go", "drain", "cancel"};
    const struct run_state *state = &conductor->state;
    return json_pack("{ss ss ss sI ss}", "type", "order", "run", conductor->journal.key, "order",
                     names[spoken_order(conductor)], "start_ns", (json_int_t)state->start_ns, "why",
                     state->stop_reason.text);
}

static struct peer *peer_of(const struct conductor *conductor, size_t seat)
{
    return hub_find_agent(conductor->hub, conductor->roster->seats[seat].process);
}

/* -1 for an agent that is not in this run. */
static ptrdiff_t seat_of(const struct conductor *conductor, const struct peer *peer)
{
    const struct seat *seat = roster_find(conductor->roster, peer->agent.process);
    if (!seat || !text_equals(seat->identity.serial, peer->agent.identity.serial))
        return -1;
    return seat - conductor->roster->seats;
}

/* One at a time, so that echoes are not stuck behind a large file. */
static void send_next_chunk(void *argument, struct peer *peer)
{
    struct conductor *conductor = argument;
    ptrdiff_t seat = seat_of(conductor, peer);
    if (seat < 0 || conductor->contacts[seat].peer_number != peer->number)
        return;
    struct contact *contact = &conductor->contacts[seat];
    struct span rest = span_after(buffer_span(&conductor->spec->attachment), contact->sent_bytes);
    if (rest.length == 0 || conductor->state.order != ORDER_HOLD)
        return;
    rest.length = (size_t)least((int64_t)rest.length, CHUNK_BYTES);
    contact->sent_bytes += rest.length;
    link_send_with_payload(
        peer->link, json_pack("{ss ss}", "type", "chunk", "run", conductor->journal.key), rest);
}

/* An agent ignores a share that it already has. */
static void send_share(struct conductor *conductor, size_t seat, struct peer *peer)
{
    struct contact *contact = &conductor->contacts[seat];
    if (!conductor->is_stored || !peer || contact->peer_number == peer->number ||
        conductor->state.members[seat].state != MEMBER_PREPARING)
        return;
    if (conductor->is_resumed) {
        conductor->state.members[seat].loss = "serve was stopped before it had sent the share";
        return;
    }
    contact->peer_number = peer->number;
    contact->sent_bytes = 0;
    json_t *message = json_pack("{ss ss}", "type", "prepare", "run", conductor->journal.key);
    json_object_set(message, "plan", conductor->roster->plan.document);
    json_object_set_new(message, "share", share_to_json(&conductor->roster->seats[seat].share));
    field_set_integer(message, "attachment_bytes", (int64_t)conductor->spec->attachment.length);
    link_send(peer->link, message);
}

static void sample_clock(struct conductor *conductor, size_t seat, const struct peer *peer)
{
    conductor->contacts[seat].clock_sampled_ns = clock_monotonic_ns();
    if (peer && peer->vitals.has_clock)
        journal_note_clock(&conductor->journal, &conductor->roster->seats[seat], &peer->vitals);
}

static const char *model_found(const struct conductor *conductor, size_t seat, size_t target)
{
    return field_text(json_array_get(conductor->contacts[seat].readiness, target), "model");
}

/* Behind one URL, regions may reach different servers; their numbers would not be comparable. */
static bool check_models_agree(const struct conductor *conductor, struct error *error)
{
    for (size_t seat = 1; seat < conductor->roster->count; seat++) {
        for (size_t target = 0; target < conductor->roster->plan.target_count; target++) {
            const char *first = model_found(conductor, 0, target);
            const char *other = model_found(conductor, seat, target);
            if (!text_equals(first, other))
                return FAIL(error,
                            "the agents found different models, %s and %s; choose with --model",
                            first, other);
        }
    }
    return true;
}

/* Far enough ahead for the order to reach every agent, even if a packet is sent twice. */
static int64_t start_lead_ns(const struct conductor *conductor)
{
    int64_t round_trip_ns = 0;
    bool is_local = true;
    for (size_t seat = 0; seat < conductor->roster->count; seat++) {
        const struct peer *peer = peer_of(conductor, seat);
        round_trip_ns = greatest(round_trip_ns, 2 * least(peer->vitals.clock_error_ns, SECOND_NS));
        is_local &= link_is_ipc(peer->link);
    }
    int64_t margin_ms = is_local ? LOCAL_LEAD_MS : NETWORK_LEAD_MS;
    margin_ms += LEAD_PER_AGENT_MS * (int64_t)conductor->roster->count;
    if (conductor->is_resumable)
        margin_ms += COMMIT_MS;
    return margin_ms * MILLISECOND_NS + 2 * round_trip_ns;
}

static bool all_are_linked(const struct conductor *conductor)
{
    for (size_t seat = 0; seat < conductor->roster->count; seat++) {
        if (!peer_of(conductor, seat))
            return false;
    }
    return true;
}

static void start(struct conductor *conductor, int64_t now_ns)
{
    struct error disagreement;
    if (!check_models_agree(conductor, &disagreement)) {
        run_state_stop(&conductor->state, ORDER_CANCEL, disagreement.text, now_ns);
        return;
    }
    /* On a whole millisecond, so that the summary states it exactly. */
    conductor->wall_lead_ns = clock_wall_lead_ns();
    int64_t wall_ns = now_ns + start_lead_ns(conductor) + conductor->wall_lead_ns;
    wall_ns -= wall_ns % MILLISECOND_NS;
    run_state_start(&conductor->state, wall_ns - conductor->wall_lead_ns, now_ns);
    journal_note_start(&conductor->journal, wall_ns);
    conductor->start_write = conductor->journal.submitted;
    sampling_start(&conductor->sampling, &conductor->roster->plan,
                   conductor->state.timing.length_ns);
    for (size_t seat = 0; seat < conductor->roster->count; seat++)
        sample_clock(conductor, seat, peer_of(conductor, seat));
}

static int64_t since_start_ns(const struct run_state *state, int64_t moment_ns)
{
    return state->has_started ? moment_ns - state->start_ns : 0;
}

static void announce_order(struct conductor *conductor)
{
    const struct run_state *state = &conductor->state;
    if (spoken_order(conductor) == conductor->announced)
        return;
    if (state->order >= ORDER_DRAIN && conductor->announced < ORDER_DRAIN)
        journal_note_stop(&conductor->journal, state->stop_reason.text,
                          since_start_ns(state, state->ordered_ns));
    conductor->announced = spoken_order(conductor);
    for (size_t seat = 0; seat < conductor->roster->count; seat++) {
        struct peer *peer = peer_of(conductor, seat);
        if (peer)
            link_send(peer->link, current_order(conductor));
    }
}

static void note_loss(struct conductor *conductor, const struct member *member)
{
    ptrdiff_t seat = member - conductor->state.members;
    bool is_timed = !conductor->is_resumed || conductor->contacts[seat].was_heard;
    journal_note_loss(&conductor->journal, &conductor->roster->seats[seat], member->loss,
                      is_timed ? since_start_ns(&conductor->state, member->heard_ns) : NEVER_NS,
                      member->started);
    struct error note;
    error_set(&note, "gave up on agent %s: %s", member->name, member->loss);
    if (!conductor->store_failed)
        conductor->handlers->on_note(conductor->owner, note.text);
}

static void close_run(struct conductor *conductor)
{
    if (conductor->is_closing)
        return;
    conductor->is_closing = true;
    sampling_stop(&conductor->sampling);
    if (conductor->is_resumed)
        journal_note_unseen_end(&conductor->journal);
    else
        journal_note_end(&conductor->journal, clock_monotonic_ns() + conductor->wall_lead_ns);
}

static void advance(void *argument)
{
    struct conductor *conductor = argument;
    struct run_state *state = &conductor->state;
    int64_t now_ns = clock_monotonic_ns();
    if (conductor->is_closing)
        return;
    if (run_state_may_start(state, now_ns) && all_are_linked(conductor))
        start(conductor, now_ns);
    if (error_watch_has_tripped(&conductor->errors, now_ns))
        run_state_stop(state, ORDER_DRAIN, "the error limit was reached", now_ns);
    for (struct member *lost = run_state_advance(state, now_ns); lost;
         lost = run_state_advance(state, now_ns))
        note_loss(conductor, lost);
    announce_order(conductor);
    if (run_state_is_over(state))
        close_run(conductor);
}

static void on_probe(void *argument, struct peer *peer, const json_t *jobs, json_t *orders)
{
    struct conductor *conductor = argument;
    ptrdiff_t seat = seat_of(conductor, peer);
    if (seat < 0 || conductor->is_closing)
        return;
    struct contact *contact = &conductor->contacts[seat];
    const json_t *job = fields_find(jobs, "run", conductor->journal.key);
    json_t *readiness = json_object_get(job, "ready");
    int64_t now_ns = clock_monotonic_ns();
    struct job_report report = {
        .exists = job != NULL,
        .ready = readiness != NULL,
        .started = field_integer(job, "started"),
        .ended = field_integer(job, "ended"),
    };
    run_state_on_probe(&conductor->state.members[seat], report, now_ns);
    contact->was_heard = true;
    if (!job)
        send_share(conductor, (size_t)seat, peer);
    if (readiness && !contact->readiness) {
        contact->readiness = json_incref(readiness);
        journal_note_readiness(&conductor->journal, &conductor->roster->seats[seat], readiness);
        advance(conductor);
    }
    if (conductor->state.has_started && now_ns - contact->clock_sampled_ns > CLOCK_SAMPLE_PERIOD_NS)
        sample_clock(conductor, (size_t)seat, peer);
    if (job)
        json_array_append_new(orders, current_order(conductor));
}

static void on_revoked(void *argument, const struct peer *peer)
{
    struct conductor *conductor = argument;
    ptrdiff_t seat = seat_of(conductor, peer);
    if (seat >= 0)
        conductor->state.members[seat].loss = "its invite was revoked";
}

static void read_event(struct conductor *conductor, struct member *member, const json_t *event)
{
    const char *detail = field_text(event, "detail");
    struct error reason;
    error_set(&reason, "agent %s: %s", member->name, detail);
    conductor->state.spent_tokens += field_number(event, "spent_tokens");
    conductor->state.spent_cost += field_number(event, "spent_cost");
    if (field_is(event, "kind", "limit"))
        run_state_stop(&conductor->state, ORDER_DRAIN, reason.text, clock_monotonic_ns());
    if (field_is(event, "kind", "ended"))
        run_state_on_ended(&conductor->state, member, field_text(event, "reason"), detail,
                           clock_monotonic_ns());
    advance(conductor);
}

static bool on_batch(void *argument, const struct batch_key *key, const struct batch *batch)
{
    struct conductor *conductor = argument;
    const struct seat *seat = roster_find(conductor->roster, key->process);
    if (!seat || !text_equals(key->run, conductor->journal.key))
        return false;
    struct member *member = &conductor->state.members[seat - conductor->roster->seats];
    int64_t now_ns = clock_monotonic_ns();
    run_state_on_batch(member, now_ns);
    for (size_t i = 0; i < batch->records.count; i++) {
        if (!record_has_status(&batch->records.items[i], STATUS_CANCELLED))
            error_watch_add(&conductor->errors, record_failed(&batch->records.items[i]), now_ns);
    }
    conductor->handlers->on_records(conductor->owner, &batch->records);
    size_t i = 0;
    const json_t *event = NULL;
    json_array_foreach (json_object_get(batch->notes, "events"), i, event)
        read_event(conductor, member, event);
    return true;
}

static void on_store_failure(void *argument, const char *failure)
{
    struct conductor *conductor = argument;
    struct error reason;
    error_set(&reason, "cannot write to %s", failure);
    if (!conductor->store_failed)
        conductor->handlers->on_note(conductor->owner, reason.text);
    conductor->store_failed = true;
    run_state_stop(&conductor->state, ORDER_CANCEL, reason.text, clock_monotonic_ns());
    if (!conductor->is_stored)
        close_run(conductor);
}

static void on_written(void *argument)
{
    struct conductor *conductor = argument;
    if (conductor->journal.failure.text[0])
        on_store_failure(conductor, conductor->journal.failure.text);
    if (conductor->journal.written == conductor->start_write)
        advance(conductor);
    if (!journal_is_settled(&conductor->journal) || conductor->has_ended)
        return;
    if (conductor->is_closing) {
        conductor->has_ended = true;
        conductor->handlers->on_end(conductor->owner);
    } else if (!conductor->is_stored) {
        conductor->is_stored = true;
        for (size_t seat = 0; seat < conductor->roster->count; seat++)
            send_share(conductor, seat, peer_of(conductor, seat));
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

static void resume(struct conductor *conductor, const json_t *run)
{
    struct run_state *state = &conductor->state;
    conductor->is_stored = true;
    conductor->is_resumed = true;
    resumption_restore(state, conductor->roster, run, conductor->wall_lead_ns,
                       clock_monotonic_ns());
    /* What the store holds is not to be written again. */
    if (field_is_set(run, "stop_reason"))
        conductor->announced = ORDER_CANCEL;
    else if (state->has_started)
        conductor->announced = ORDER_GO;
}

struct conductor *conductor_new(const struct station *station, const struct run_setup *setup,
                                const json_t *stored, const struct conductor_handlers *handlers,
                                void *owner)
{
    static const struct hub_observer observer = {
        .on_probe = on_probe,
        .on_drained = send_next_chunk,
        .on_revoked = on_revoked,
        .on_batch = on_batch,
        .on_store_failure = on_store_failure,
    };
    const struct spec *spec = setup->spec;
    const struct roster *roster = setup->roster;
    struct conductor *conductor = memory_new(1, sizeof *conductor);
    *conductor = (struct conductor){
        .hub = station->hub,
        .spec = spec,
        .roster = roster,
        .handlers = handlers,
        .owner = owner,
        .contacts = memory_new(roster->count, sizeof *conductor->contacts),
        .errors = {.limits = &spec->limits},
        .sampling = {.loop = station->loop,
                     .journal = &conductor->journal,
                     .on_note = handlers->on_note,
                     .owner = owner},
        .tick = timer_new(station->loop, advance, conductor),
        .wall_lead_ns = clock_wall_lead_ns(),
        .is_resumable = setup->served != NULL,
    };
    run_state_init(&conductor->state, timing_of(&roster->plan, spec->attachment.length),
                   roster->count, clock_monotonic_ns());
    for (size_t seat = 0; seat < roster->count; seat++)
        conductor->state.members[seat].name = roster->seats[seat].identity.name;
    journal_init(&conductor->journal, station->writer, setup->key, on_written, conductor);
    if (stored)
        resume(conductor, stored);
    else
        journal_note_setup(&conductor->journal, setup);
    hub_observe(station->hub, &observer, conductor);
    timer_repeat(conductor->tick, TICK_NS);
    return conductor;
}

void conductor_free(struct conductor *conductor)
{
    if (!conductor)
        return;
    hub_stop_observing(conductor->hub, conductor);
    sampling_stop(&conductor->sampling);
    for (size_t seat = 0; seat < conductor->roster->count; seat++)
        json_decref(conductor->contacts[seat].readiness);
    free(conductor->contacts);
    journal_fini(&conductor->journal);
    run_state_fini(&conductor->state);
    timer_free(conductor->tick);
    free(conductor);
}

void conductor_stop(struct conductor *conductor, const char *reason)
{
    run_state_stop(&conductor->state, ORDER_CANCEL, reason, clock_monotonic_ns());
    advance(conductor);
}

void conductor_stop_waiting(struct conductor *conductor)
{
    close_run(conductor);
}

void conductor_note_sharing(struct conductor *conductor, const struct conductor *other)
{
    for (size_t seat = 0; !other->is_closing && seat < conductor->roster->count; seat++) {
        if (roster_find(other->roster, conductor->roster->seats[seat].process)) {
            journal_note_sharing(&conductor->journal, other->journal.key);
            return;
        }
    }
}

const struct run_state *conductor_state(const struct conductor *conductor)
{
    return &conductor->state;
}
