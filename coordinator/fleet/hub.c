#include "coordinator/fleet/hub.h"

#include <glib.h>
#include <stdlib.h>

#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/reason.h"
#include "common/wire/connector.h"
#include "coordinator/fleet/heartbeat_period.h"
#include "coordinator/fleet/log_limiter.h"
#include "coordinator/pki/authority.h"
#include "coordinator/store/batches.h"

enum {
    MAX_UNADMITTED_PEERS = 512,
    MAX_UNCOMMITTED_BATCHES = 2 * BATCH_WINDOW, /* of one peer */
};

static const char HEARTBEAT_TYPE[] = "probe"; /* its name in the protocol */

static const int64_t WATCH_PERIOD_NS = 500 * MILLISECOND_NS;
static const int64_t REFUSAL_LINGER_NS = SECOND_NS;

struct subscription {
    const struct hub_observer *observer;
    void *owner;
    TAILQ_ENTRY(subscription) siblings;
};

struct hub {
    uv_loop_t *loop;
    struct hub_settings settings;
    struct credentials credentials;
    struct admission_policy policy; /* for peers that are not embedded */
    char id[RANDOM_ID_BYTES];
    struct connector *listener;
    struct connector *embedded_listener;
    struct task_queue *link_tasks;
    struct timer *watchdog;
    struct writer *writer;
    struct log_limiter log_limiter;
    struct departures departures;

    TAILQ_HEAD(, peer) peers;
    GHashTable *peers_by_number;   /* each key is borrowed from its peer */
    GHashTable *agents_by_process; /* likewise; it has the admitted peers */
    uint64_t peers_so_far;
    TAILQ_HEAD(, subscription) subscriptions;
};

static void note(struct hub *hub, const char *text)
{
    if (hub->settings.on_note)
        hub->settings.on_note(hub->settings.owner, text);
}

static void note_rate_limited(struct hub *hub, const char *text)
{
    if (log_limiter_allows(&hub->log_limiter, text, clock_monotonic_ns()))
        note(hub, text);
}

static void note_departure(struct peer *peer, const char *reason)
{
    struct reason line;
    if (peer->state == PEER_ADMITTED) {
        if (peer->is_leaving)
            reason = "it was stopped, and said goodbye";
        reason_set(&line, "agent %s in %s left: %s", peer->agent.identity.name,
                   peer->agent.identity.region, reason);
        note(peer->hub, line.text);
        if (peer->hub->settings.on_left)
            peer->hub->settings.on_left(peer->hub->settings.owner, peer, reason);
    } else if (peer->state == PEER_IN_HANDSHAKE) {
        reason_set(&line, "refused a connection from %s: %s", link_peer(peer->link), reason);
        note_rate_limited(peer->hub, line.text);
    }
}

static void set_state(struct peer *peer, enum peer_state state)
{
    if (peer->state == PEER_ADMITTED)
        g_hash_table_remove(peer->hub->agents_by_process, peer->agent.process);
    if (state == PEER_ADMITTED)
        g_hash_table_insert(peer->hub->agents_by_process, peer->agent.process, peer);
    peer->state = state;
}

static void free_peer(struct peer *peer)
{
    set_state(peer, PEER_REFUSED);
    g_hash_table_remove(peer->hub->peers_by_number, &peer->number);
    TAILQ_REMOVE(&peer->hub->peers, peer, siblings);
    link_free(peer->link);
    free(peer);
}

static void drop(struct peer *peer, const char *reason)
{
    note_departure(peer, reason);
    free_peer(peer);
}

static void on_link_failure(void *argument, const char *reason)
{
    struct peer *peer = argument;
    if (peer->state == PEER_ADMITTED)
        departures_add(&peer->hub->departures, peer->agent.identity.region, peer->is_leaving,
                       clock_monotonic_ns());
    drop(peer, reason);
}

/* After a final refusal the agent exits; after any other it dials again. */
static void refuse(struct peer *peer, const char *reason, bool is_final)
{
    note_departure(peer, reason);
    link_send(peer->link,
              json_pack("{ss ss sb}", "type", "refusal", "reason", reason, "final", is_final));
    set_state(peer, PEER_REFUSED);
    peer->deadline_ns = clock_monotonic_ns() + REFUSAL_LINGER_NS;
}

const char *hub_peer_address(const struct peer *peer)
{
    return peer->is_embedded ? "this process" : link_peer(peer->link);
}

bool hub_peer_is_silent(const struct peer *peer)
{
    return clock_monotonic_ns() - link_heard_ns(peer->link) >
           heartbeat_silence_ns(peer->heartbeat_period_ns);
}

static const struct admission_policy *policy_for(const struct peer *peer)
{
    static const struct admission_policy without_tls = {0};
    return peer->is_embedded ? &without_tls : &peer->hub->policy;
}

static void welcome(struct peer *peer)
{
    struct hub *hub = peer->hub;
    const struct identity *identity = &peer->agent.identity;
    if (peer->is_embedded)
        text_clean(peer->agent.identity.serial, NAME_BYTES, EMBEDDED_SERIAL);
    struct peer *earlier = hub_find_agent(hub, peer->agent.process);
    if (earlier && !text_equals(earlier->agent.identity.serial, identity->serial)) {
        refuse(peer, "another agent has its process id", false);
        return;
    }
    /* The same agent has dialled again, having seen its old link fail before the hub did. */
    if (earlier)
        free_peer(earlier);
    set_state(peer, PEER_ADMITTED);
    link_admit(peer->link);
    link_send(peer->link,
              json_pack("{ss si ss ss}", "type", "welcome", "protocol", PROTOCOL_VERSION,
                        "coordinator", hub->id, "name", identity->name));
    struct reason line;
    reason_set(&line, "agent %s in %s joined from %s", identity->name, identity->region,
               hub_peer_address(peer));
    note(hub, line.text);
    if (hub->settings.on_joined)
        hub->settings.on_joined(hub->settings.owner, peer);
}

static void continue_handshake(struct peer *peer, const struct message *message)
{
    struct error refusal;
    switch (admission_step(policy_for(peer), &peer->agent, message, &refusal)) {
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
        const char *run = field_text(job, "run");
        if (fields_find(orders, "run", run))
            continue;
        json_array_append_new(orders, json_pack("{ss ss ss}", "run", run, "order", "cancel", "why",
                                                "its coordinator no longer drives it"));
    }
}

/* The reply carries the orders, and the times from which the agent works out its clock offset. */
static void answer_heartbeat(struct peer *peer, const struct message *message)
{
    const json_t *jobs = json_object_get(message->fields, "jobs");
    struct heartbeat_reply reply = {
        .orders = json_array(),
        .period_ns = heartbeat_period_when_idle_ns(hub_agent_count(peer->hub)),
    };
    struct subscription *each = NULL;
    agent_status_read_heartbeat(&peer->status, message->fields);
    peer->is_leaving = field_flag(message->fields, "leaving");
    size_t promised_jobs = 0;
    TAILQ_FOREACH (each, &peer->hub->subscriptions, siblings)
        promised_jobs += each->observer->on_heartbeat(each->owner, peer, message->fields, &reply);
    peer->promised_jobs = promised_jobs;
    peer->heartbeat_period_ns = reply.period_ns;
    cancel_undriven_jobs(jobs, reply.orders);
    json_t *echo = json_pack("{ss so}", "type", "echo", "orders", reply.orders);
    field_set_integer(echo, "period_ns", reply.period_ns);
    field_set_integer(echo, "sent_ns", field_integer(message->fields, "sent_ns"));
    field_set_integer(echo, "received_ns", message->received_ns);
    field_set_integer(echo, "wall_lead_ns", clock_wall_lead_ns());
    field_set_integer(echo, "replied_ns", clock_monotonic_ns());
    link_send(peer->link, echo);
}

static void acknowledge(struct peer *peer, const struct batch_key *key, const char *outcome)
{
    json_t *message = batch_key_message("ack", key);
    field_set_text(message, "outcome", outcome);
    link_send(peer->link, message);
}

/* The agent sends a batch again until it is acknowledged. */
static void answer_batch(struct peer *peer, const struct incoming_batch *incoming,
                         bool is_committed)
{
    peer->uncommitted_batches--;
    if (!is_committed)
        return;
    /* An agent would keep the batch of an unknown run, and offer it each time that it joins. */
    if (!incoming->source_is_known && !incoming->run_was_removed)
        acknowledge(peer, &incoming->key, "unknown");
    else if (incoming->run_was_removed || incoming->disposition != BATCH_EARLY)
        acknowledge(peer, &incoming->key, "stored");
}

static void announce_unsent(struct hub *hub, const struct incoming_batch *incoming)
{
    size_t i = 0;
    const json_t *event = NULL;
    json_array_foreach (json_object_get(incoming->batch.notes, "events"), i, event) {
        if (field_is(event, "kind", "unsent"))
            hub->settings.on_unsent(hub->settings.owner, incoming->run_name,
                                    field_text(event, "target"), incoming->region,
                                    greatest(0, field_integer(event, "count")));
    }
}

static void announce_batch(struct hub *hub, const struct incoming_batch *incoming)
{
    bool is_driven = false;
    struct subscription *each = NULL;
    if (hub->settings.on_records)
        hub->settings.on_records(hub->settings.owner, incoming->run_name, &incoming->batch.records);
    if (hub->settings.on_unsent)
        announce_unsent(hub, incoming);
    TAILQ_FOREACH (each, &hub->subscriptions, siblings)
        is_driven |= each->observer->on_batch(each->owner, &incoming->key, &incoming->batch);
    if (is_driven)
        return;
    struct reason line;
    reason_set(&line, "storing late results of run %lld", (long long)incoming->run_id);
    note_rate_limited(hub, line.text);
}

static void announce_failure(struct hub *hub, const char *failure)
{
    struct subscription *each = NULL;
    TAILQ_FOREACH (each, &hub->subscriptions, siblings)
        each->observer->on_store_failure(each->owner, failure);
    if (TAILQ_EMPTY(&hub->subscriptions))
        note_rate_limited(hub, failure);
}

static void on_batch_written(void *argument, const struct incoming_batch *incoming,
                             const char *failure)
{
    struct hub *hub = argument;
    struct peer *sender = g_hash_table_lookup(hub->peers_by_number, &incoming->sender);
    if (sender)
        answer_batch(sender, incoming, !failure);
    if (failure)
        announce_failure(hub, failure);
    else if (incoming->source_is_known && incoming->disposition == BATCH_NEW)
        announce_batch(hub, incoming);
}

static void receive_batch(struct peer *peer, const struct message *message)
{
    /* An agent may deliver the spool of another process only if that one is no longer connected.
     * A batch that is ignored here is sent again. */
    const struct peer *source = hub_find_agent(peer->hub, field_text(message->fields, "process"));
    if ((source && source != peer) || peer->uncommitted_batches >= MAX_UNCOMMITTED_BATCHES)
        return;
    if (batches_submit(peer->hub->writer, message, peer->number, on_batch_written, peer->hub)) {
        peer->uncommitted_batches++;
        return;
    }
    struct batch_key key = batch_key_from(message->fields);
    struct reason line;
    reason_set(&line, "agent %s sent a batch that cannot be read", peer->agent.identity.name);
    note_rate_limited(peer->hub, line.text);
    acknowledge(peer, &key, "unknown");
}

static void on_message(void *argument, const struct message *message)
{
    struct peer *peer = argument;
    if (peer->state == PEER_IN_HANDSHAKE)
        continue_handshake(peer, message);
    else if (peer->state == PEER_ADMITTED && field_is(message->fields, "type", HEARTBEAT_TYPE))
        answer_heartbeat(peer, message);
    else if (peer->state == PEER_ADMITTED && field_is(message->fields, "type", "batch"))
        receive_batch(peer, message);
}

static void on_drained(void *argument)
{
    struct peer *peer = argument;
    struct subscription *each = NULL;
    if (peer->state != PEER_ADMITTED)
        return;
    TAILQ_FOREACH (each, &peer->hub->subscriptions, siblings)
        each->observer->on_drained(each->owner, peer);
}

/* At the limit, drops the oldest peer that is not admitted, so that silent connections cannot keep
 * agents out. */
static void make_room(struct hub *hub)
{
    if (g_hash_table_size(hub->peers_by_number) - hub_agent_count(hub) < MAX_UNADMITTED_PEERS)
        return;
    struct peer *oldest = TAILQ_FIRST(&hub->peers);
    while (oldest->state == PEER_ADMITTED)
        oldest = TAILQ_NEXT(oldest, siblings);
    drop(oldest, "too many connections have not said who they are");
}

static void add_peer(struct hub *hub, nng_stream *stream, bool is_embedded)
{
    static const struct link_handlers handlers = {on_message, on_drained, on_link_failure};
    make_room(hub);
    struct peer *peer = memory_new(1, sizeof *peer);
    peer->hub = hub;
    peer->is_embedded = is_embedded;
    peer->number = ++hub->peers_so_far;
    peer->deadline_ns = clock_monotonic_ns() + LINK_SILENCE_NS;
    peer->heartbeat_period_ns = SHORTEST_HEARTBEAT_PERIOD_NS;
    peer->link = link_new(hub->link_tasks, stream, &handlers, peer);
    g_hash_table_insert(hub->peers_by_number, &peer->number, peer);
    TAILQ_INSERT_TAIL(&hub->peers, peer, siblings);
}

static void on_accepted(void *hub, nng_stream *stream, const char *reason)
{
    (void)reason;
    add_peer(hub, stream, false);
}

static void on_embedded_accepted(void *hub, nng_stream *stream, const char *reason)
{
    (void)reason;
    add_peer(hub, stream, true);
}

static void refuse_if_revoked(struct peer *peer)
{
    struct hub *hub = peer->hub;
    struct error refusal;
    if (admission_check_invite(policy_for(peer), &peer->agent, &refusal))
        return;
    peer->is_revoked = true;
    refuse(peer, refusal.text, true);
    struct subscription *each = NULL;
    TAILQ_FOREACH (each, &hub->subscriptions, siblings)
        each->observer->on_revoked(each->owner, peer);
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
            refuse_if_revoked(peer);
    }
}

static bool listen_for_embedded(struct hub *hub, struct error *error)
{
    const struct address *address = hub->settings.embedded_address;
    if (address)
        hub->embedded_listener =
            connector_listen(hub->loop, address, NULL, on_embedded_accepted, hub, error);
    return !address || hub->embedded_listener;
}

static bool listen_for_external(struct hub *hub, struct error *error)
{
    const char *folder = hub->settings.fleet_folder;
    if (!hub->settings.is_listening)
        return true;
    if (folder) {
        if (!authority_load_coordinator(folder, &hub->credentials, error))
            return false;
        hub->policy = (struct admission_policy){folder, &hub->credentials};
    }
    hub->listener = connector_listen(hub->loop, &hub->settings.address, hub->policy.credentials,
                                     on_accepted, hub, error);
    return hub->listener != NULL;
}

struct hub *hub_new(uv_loop_t *loop, const struct hub_settings *settings, struct writer *writer,
                    struct error *error)
{
    struct hub *hub = memory_new(1, sizeof *hub);
    hub->loop = loop;
    hub->settings = *settings;
    hub->writer = writer;
    hub->link_tasks = task_queue_new(loop);
    hub->peers_by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
    hub->agents_by_process = g_hash_table_new(g_str_hash, g_str_equal);
    TAILQ_INIT(&hub->peers);
    TAILQ_INIT(&hub->subscriptions);
    random_id(hub->id);
    if (!listen_for_embedded(hub, error) || !listen_for_external(hub, error)) {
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
    connector_free(hub->embedded_listener);
    struct peer *next = NULL;
    for (struct peer *peer = TAILQ_FIRST(&hub->peers); peer; peer = next) {
        next = TAILQ_NEXT(peer, siblings);
        free_peer(peer);
    }
    g_hash_table_destroy(hub->agents_by_process);
    g_hash_table_destroy(hub->peers_by_number);
    task_queue_free(hub->link_tasks);
    timer_free(hub->watchdog);
    credentials_fini(&hub->credentials);
    departures_fini(&hub->departures);
    log_limiter_fini(&hub->log_limiter);
    free(hub);
}

void hub_observe(struct hub *hub, const struct hub_observer *observer, void *owner)
{
    struct subscription *subscription = memory_new(1, sizeof *subscription);
    subscription->observer = observer;
    subscription->owner = owner;
    TAILQ_INSERT_TAIL(&hub->subscriptions, subscription, siblings);
}

void hub_stop_observing(struct hub *hub, const void *owner)
{
    struct subscription *subscription = TAILQ_FIRST(&hub->subscriptions);
    while (subscription->owner != owner)
        subscription = TAILQ_NEXT(subscription, siblings);
    TAILQ_REMOVE(&hub->subscriptions, subscription, siblings);
    free(subscription);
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
    return g_hash_table_lookup(hub->agents_by_process, process);
}

size_t hub_agent_count(const struct hub *hub)
{
    return g_hash_table_size(hub->agents_by_process);
}

const struct departures *hub_departures(const struct hub *hub)
{
    return &hub->departures;
}
