#include "coordinator/fleet/hub.h"

#include <stdlib.h>

#include "common/fields.h"
#include "common/memory.h"
#include "common/timer.h"
#include "common/wire/connector.h"
#include "coordinator/fleet/authority.h"
#include "coordinator/store/intake.h"

enum {
    MAX_APPLICANTS = 512,
    MAX_BATCHES_IN_STORE = 2 * BATCH_WINDOW
};

static const int64_t WATCH_PERIOD_NS = 500 * MILLISECOND_NS;
static const int64_t REPEAT_NOTE_NS = 60 * SECOND_NS;

struct hub {
    uv_loop_t *loop;
    struct hub_settings settings;
    struct credentials credentials;
    struct gate gate;
    char id[RANDOM_ID_BYTES];
    struct connector *listener;
    struct timer *watchdog;
    struct writer *writer;

    TAILQ_HEAD(, peer) peers;
    uint64_t peers_so_far;
    json_t *recent_notes;
    int64_t notes_since_ns;

    const struct hub_observer *observer;
    void *observer_owner;
};

struct delivery {
    struct intake intake;
    struct hub *hub;
    uint64_t peer_number;
};

static void note(struct hub *hub, const char *text)
{
    if (hub->settings.on_note)
        hub->settings.on_note(hub->settings.owner, text);
}

/* A stranger that keeps dialling gets one line a minute, and many strangers only so many. */
static void note_seldom(struct hub *hub, const char *text)
{
    enum {
        MOST_A_MINUTE = 20
    };
    if (clock_monotonic_ns() - hub->notes_since_ns > REPEAT_NOTE_NS) {
        json_object_clear(hub->recent_notes);
        hub->notes_since_ns = clock_monotonic_ns();
    }
    if (json_object_get(hub->recent_notes, text) ||
        json_object_size(hub->recent_notes) >= MOST_A_MINUTE)
        return;
    json_object_set_new(hub->recent_notes, text, json_true());
    note(hub, text);
}

static void note_parting(struct peer *peer, const char *reason)
{
    struct error text;
    if (peer->state == PEER_ADMITTED) {
        error_set(&text, "agent %s in %s left: %s", peer->agent.identity.name,
                  peer->agent.identity.region, reason);
        note(peer->hub, text.text);
    } else if (peer->state == PEER_APPLYING) {
        error_set(&text, "refused a connection from %s: %s", link_peer(peer->link), reason);
        note_seldom(peer->hub, text.text);
    }
}

static void free_peer(struct peer *peer)
{
    TAILQ_REMOVE(&peer->hub->peers, peer, siblings);
    link_free(peer->link);
    free(peer);
}

static void drop(void *argument, const char *reason)
{
    note_parting(argument, reason);
    free_peer(argument);
}

static void refuse(struct peer *peer, const char *reason, bool final)
{
    note_parting(peer, reason);
    link_send(peer->link,
              json_pack("{ss ss sb}", "type", "refusal", "reason", reason, "final", final));
    peer->state = PEER_REFUSED;
    peer->deadline_ns = clock_monotonic_ns() + SECOND_NS;
}

static void welcome(struct peer *peer)
{
    struct hub *hub = peer->hub;
    const struct identity *identity = &peer->agent.identity;
    struct peer *earlier = hub_find_agent(hub, peer->agent.process);
    if (earlier && !text_equals(earlier->agent.identity.serial, identity->serial)) {
        refuse(peer, "another agent has its process id", false);
        return;
    }
    /* It saw its old link fail before we did. */
    if (earlier)
        free_peer(earlier);
    peer->state = PEER_ADMITTED;
    link_admit(peer->link);
    link_send(peer->link,
              json_pack("{ss si ss ss}", "type", "welcome", "protocol", PROTOCOL_VERSION,
                        "coordinator", hub->id, "name", identity->name));
    struct error text;
    error_set(&text, "agent %s in %s joined from %s", identity->name, identity->region,
              link_peer(peer->link));
    note(hub, text.text);
}

static void apply(struct peer *peer, const struct message *message)
{
    struct error refusal;
    switch (admission_step(&peer->hub->gate, &peer->agent, message, &refusal)) {
    case ADMISSION_CHALLENGE:
        link_send(peer->link,
                  json_pack("{ss ss}", "type", "challenge", "challenge", peer->agent.challenge));
        break;
    case ADMISSION_WELCOME:
        welcome(peer);
        break;
    case ADMISSION_REFUSE:
        refuse(peer, refusal.text, true);
        break;
    }
}

static void cancel_undriven_jobs(const json_t *jobs, json_t *orders)
{
    size_t i = 0;
    const json_t *job = NULL;
    json_array_foreach (jobs, i, job) {
        if (!field_is(json_array_get(orders, 0), "run", field_text(job, "run")))
            json_array_append_new(orders, json_pack("{ss ss ss}", "run", field_text(job, "run"),
                                                    "order", "cancel", "why",
                                                    "its coordinator no longer drives it"));
    }
}

static void answer_probe(struct peer *peer, const struct message *message)
{
    struct hub *hub = peer->hub;
    const json_t *jobs = json_object_get(message->fields, "jobs");
    peer->is_busy = json_array_size(jobs) > 0;
    peer->has_clock = field_is_set(message->fields, "clock_error_ns");
    peer->clock_offset_ns = field_integer(message->fields, "clock_offset_ns");
    peer->clock_error_ns = field_integer(message->fields, "clock_error_ns");
    json_t *orders = json_array();
    if (hub->observer)
        hub->observer->on_probe(hub->observer_owner, peer, jobs, orders);
    cancel_undriven_jobs(jobs, orders);
    json_t *echo = json_pack("{ss so sI sI sI}", "type", "echo", "orders", orders, "sent_ns",
                             (json_int_t)field_integer(message->fields, "sent_ns"), "received_ns",
                             (json_int_t)message->received_ns, "wall_lead_ns",
                             (json_int_t)clock_wall_lead_ns());
    field_set_integer(echo, "replied_ns", clock_monotonic_ns());
    link_send(peer->link, echo);
}

static void acknowledge(struct peer *peer, const struct batch_key *key, const char *outcome)
{
    json_t *message = batch_key_message("ack", key);
    field_set_text(message, "outcome", outcome);
    link_send(peer->link, message);
}

static bool store_delivery(sqlite3 *database, void *task, struct error *error)
{
    return intake_store(database, &((struct delivery *)task)->intake, error);
}

static void answer_delivery(struct delivery *delivery, bool committed)
{
    const struct intake *intake = &delivery->intake;
    struct peer *peer = NULL;
    TAILQ_FOREACH (peer, &delivery->hub->peers, siblings) {
        if (peer->number != delivery->peer_number)
            continue;
        peer->batches_in_store--;
        if (committed && !intake->source_is_known)
            acknowledge(peer, &intake->key, "unknown");
        else if (committed && intake->verdict != BATCH_EARLY)
            acknowledge(peer, &intake->key, "stored");
    }
}

static void announce_batch(struct hub *hub, const struct intake *intake)
{
    struct error text;
    error_set(&text, "storing late results of run %lld", (long long)intake->run);
    if (hub->observer)
        hub->observer->on_batch(hub->observer_owner, &intake->key, &intake->batch);
    else
        note_seldom(hub, text.text);
}

static void on_delivery_done(void *task, const char *failure)
{
    struct delivery *delivery = task;
    struct hub *hub = delivery->hub;
    struct intake *intake = &delivery->intake;
    answer_delivery(delivery, !failure);
    if (failure && hub->observer)
        hub->observer->on_store_failure(hub->observer_owner, failure);
    else if (failure)
        note_seldom(hub, failure);
    else if (intake->source_is_known && intake->verdict == BATCH_NEW)
        announce_batch(hub, intake);
    batch_fini(&intake->batch);
    free(delivery);
}

static void receive_batch(struct peer *peer, const struct message *message)
{
    /* Only a dead process's spool is another's to deliver. Unanswered, a batch is sent again. */
    const struct peer *source = hub_find_agent(peer->hub, field_text(message->fields, "process"));
    if ((source && source != peer) || peer->batches_in_store >= MAX_BATCHES_IN_STORE)
        return;
    struct delivery *delivery = memory_new(1, sizeof *delivery);
    delivery->hub = peer->hub;
    delivery->peer_number = peer->number;
    delivery->intake.key = batch_key_from(message->fields);
    delivery->intake.oldest_held = field_integer(message->fields, "oldest");
    if (batch_decode(&delivery->intake.batch, message->payload)) {
        peer->batches_in_store++;
        writer_submit(peer->hub->writer, store_delivery, on_delivery_done, delivery);
        return;
    }
    struct error text;
    error_set(&text, "agent %s sent a batch that cannot be read", peer->agent.identity.name);
    note_seldom(peer->hub, text.text);
    acknowledge(peer, &delivery->intake.key, "unknown");
    batch_fini(&delivery->intake.batch);
    free(delivery);
}

static void on_message(void *argument, const struct message *message)
{
    struct peer *peer = argument;
    if (peer->state == PEER_APPLYING)
        apply(peer, message);
    else if (peer->state == PEER_ADMITTED && field_is(message->fields, "type", "probe"))
        answer_probe(peer, message);
    else if (peer->state == PEER_ADMITTED && field_is(message->fields, "type", "batch"))
        receive_batch(peer, message);
}

static void on_drained(void *argument)
{
    struct peer *peer = argument;
    if (peer->state == PEER_ADMITTED && peer->hub->observer)
        peer->hub->observer->on_drained(peer->hub->observer_owner, peer);
}

/* The oldest applicant makes way, so that silent connections cannot keep agents out. */
static void make_room(struct hub *hub)
{
    size_t applicants = 0;
    struct peer *oldest = NULL;
    struct peer *peer = NULL;
    TAILQ_FOREACH (peer, &hub->peers, siblings) {
        if (peer->state != PEER_ADMITTED && applicants++ == 0)
            oldest = peer;
    }
    if (oldest && applicants >= MAX_APPLICANTS)
        drop(oldest, "too many connections have not said who they are");
}

static void on_accepted(void *argument, nng_stream *stream, const char *reason)
{
    static const struct link_handlers handlers = {on_message, on_drained, drop};
    (void)reason;
    struct hub *hub = argument;
    make_room(hub);
    struct peer *peer = memory_new(1, sizeof *peer);
    peer->hub = hub;
    peer->number = ++hub->peers_so_far;
    peer->deadline_ns = clock_monotonic_ns() + LINK_SILENCE_NS;
    peer->link = link_new(hub->loop, stream, &handlers, peer);
    TAILQ_INSERT_TAIL(&hub->peers, peer, siblings);
}

static void cut_off_if_revoked(struct peer *peer)
{
    struct hub *hub = peer->hub;
    struct error refusal;
    if (!admission_is_revoked(&hub->gate, &peer->agent, &refusal))
        return;
    refuse(peer, refusal.text, true);
    if (hub->observer)
        hub->observer->on_revoked(hub->observer_owner, peer);
}

static void watch_peers(void *argument)
{
    struct hub *hub = argument;
    int64_t now_ns = clock_monotonic_ns();
    struct peer *next = NULL;
    for (struct peer *peer = TAILQ_FIRST(&hub->peers); peer; peer = next) {
        next = TAILQ_NEXT(peer, siblings);
        bool admitted = peer->state == PEER_ADMITTED;
        if (!admitted && now_ns > peer->deadline_ns)
            drop(peer, "it did not say who it is within 5 s");
        else if (admitted && now_ns - link_heard_ns(peer->link) > LINK_SILENCE_NS)
            drop(peer, "it has been silent for 5 s");
        else if (admitted)
            cut_off_if_revoked(peer);
    }
}

struct hub *hub_new(uv_loop_t *loop, const struct hub_settings *settings, struct writer *writer,
                    struct error *error)
{
    struct hub *hub = memory_new(1, sizeof *hub);
    hub->loop = loop;
    hub->settings = *settings;
    hub->writer = writer;
    hub->recent_notes = json_object();
    TAILQ_INIT(&hub->peers);
    random_id(hub->id);
    if (settings->fleet_folder)
        hub->gate = (struct gate){settings->fleet_folder, &hub->credentials};
    if (!settings->fleet_folder ||
        authority_load_coordinator(settings->fleet_folder, &hub->credentials, error))
        hub->listener = connector_listen(loop, &settings->address, hub->gate.credentials,
                                         on_accepted, hub, error);
    if (!hub->listener) {
        hub_free(hub);
        return NULL;
    }
    hub->watchdog = timer_new(loop, watch_peers, hub);
    timer_repeat(hub->watchdog, WATCH_PERIOD_NS);
    return hub;
}

void hub_free(struct hub *hub)
{
    if (!hub)
        return;
    connector_free(hub->listener);
    struct peer *next = NULL;
    for (struct peer *peer = TAILQ_FIRST(&hub->peers); peer; peer = next) {
        next = TAILQ_NEXT(peer, siblings);
        free_peer(peer);
    }
    timer_free(hub->watchdog);
    credentials_fini(&hub->credentials);
    json_decref(hub->recent_notes);
    free(hub);
}

void hub_observe(struct hub *hub, const struct hub_observer *observer, void *owner)
{
    hub->observer = observer;
    hub->observer_owner = owner;
}

struct peer *hub_next_agent(struct hub *hub, struct peer *previous)
{
    struct peer *peer = previous ? TAILQ_NEXT(previous, siblings) : TAILQ_FIRST(&hub->peers);
    while (peer && peer->state != PEER_ADMITTED)
        peer = TAILQ_NEXT(peer, siblings);
    return peer;
}

struct peer *hub_find_agent(struct hub *hub, const char *process)
{
    struct peer *peer = hub_next_agent(hub, NULL);
    while (peer && !text_equals(peer->agent.process, process))
        peer = hub_next_agent(hub, peer);
    return peer;
}
