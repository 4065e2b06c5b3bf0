#include "tests/simulation/network.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/wire/connector.h"
#include "common/wire/link.h"
#include "tests/simulation/world.h"

static const int64_t LONGEST_STALL_NS = 7 * SECOND_NS;

struct packet {
    json_t *fields;
    struct buffer payload;
};

/* One end of a connection. */
struct link {
    struct link *other;
    struct machine *machine;
    const struct link_handlers *handlers;
    void *owner;

    GQueue arriving; /* of struct packet */
    int64_t stalled_until_ns;
    int64_t heard_ns;
    bool is_cut;
    bool has_failed; /* and its owner knows */
    bool is_freed;
};

struct connector {
    connector_handler *handler;
    void *owner;
};

static GQueue links = G_QUEUE_INIT;
static GQueue dialers = G_QUEUE_INIT;
static struct connector *listener;

static void free_packet(void *argument)
{
    struct packet *packet = argument;
    json_decref(packet->fields);
    buffer_fini(&packet->payload);
    free(packet);
}

static struct connector *new_connector(connector_handler *handler, void *owner)
{
    struct connector *connector = memory_new(1, sizeof *connector);
    *connector = (struct connector){handler, owner};
    return connector;
}

struct connector *connector_listen(uv_loop_t *loop G_GNUC_UNUSED,
                                   const struct address *address G_GNUC_UNUSED,
                                   const struct credentials *credentials G_GNUC_UNUSED,
                                   connector_handler *handler, void *owner,
                                   struct error *error G_GNUC_UNUSED)
{
    listener = new_connector(handler, owner);
    return listener;
}

struct connector *connector_dial(uv_loop_t *loop G_GNUC_UNUSED,
                                 const struct address *address G_GNUC_UNUSED,
                                 const struct credentials *credentials G_GNUC_UNUSED,
                                 connector_handler *handler, void *owner,
                                 struct error *error G_GNUC_UNUSED)
{
    g_queue_push_tail(&dialers, new_connector(handler, owner));
    return g_queue_peek_tail(&dialers);
}

void connector_free(struct connector *connector)
{
    if (connector == listener)
        listener = NULL;
    g_queue_remove(&dialers, connector);
    free(connector);
}

static struct link *new_end(void)
{
    struct link *link = memory_new(1, sizeof *link);
    link->heard_ns = world.now_ns;
    g_queue_push_tail(&links, link);
    return link;
}

static void complete_dial(const struct connector *dialer)
{
    if (!listener) {
        dialer->handler(dialer->owner, NULL, "connection refused");
        return;
    }
    struct link *accepted = new_end();
    struct link *dialled = new_end();
    accepted->other = dialled;
    dialled->other = accepted;
    listener->handler(listener->owner, (nng_stream *)accepted, NULL);
    dialer->handler(dialer->owner, (nng_stream *)dialled, NULL);
}

struct link *link_new(struct task_queue *tasks, nng_stream *stream,
                      const struct link_handlers *handlers, void *owner)
{
    struct link *link = (struct link *)stream;
    link->machine = machine_of(task_queue_loop(tasks));
    link->machine->links++;
    link->handlers = handlers;
    link->owner = owner;
    return link;
}

void link_admit(struct link *link G_GNUC_UNUSED)
{
}

static bool renews_lease(const json_t *fields)
{
    const json_t *order = json_array_get(json_object_get(fields, "orders"), 0);
    return order && !field_is(order, "order", "cancel");
}

void link_send_with_payload(struct link *link, json_t *fields, struct span payload)
{
    link->machine->heartbeats += field_is(fields, "type", "probe");
    if (world.has_old_coordinator)
        json_object_del(fields, "period_ns");
    if (renews_lease(fields))
        link->other->machine->renewed_ns = world.now_ns;
    if (link->is_cut || link->other->is_freed || link->machine->has_crashed) {
        json_decref(fields);
        return;
    }
    struct packet *packet = memory_new(1, sizeof *packet);
    packet->fields = fields;
    if (payload.length > 0)
        buffer_append(&packet->payload, payload.data, payload.length);
    g_queue_push_tail(&link->other->arriving, packet);
}

void link_send(struct link *link, json_t *fields)
{
    link_send_with_payload(link, fields, (struct span){0});
}

/* No run here has an attachment. */
void link_await_drain(struct link *link G_GNUC_UNUSED)
{
}

int64_t link_heard_ns(const struct link *link)
{
    return link->heard_ns;
}

const char *link_peer(const struct link *link)
{
    return link->other->machine->name;
}

bool link_is_ipc(const struct link *link G_GNUC_UNUSED)
{
    return false;
}

/* A machine that loses its power does not close its connections. */
void link_free(struct link *link)
{
    if (!link)
        return;
    link->is_freed = true;
    g_queue_clear_full(&link->arriving, free_packet);
    if (link->machine->has_crashed && has_fault(2))
        link->other->stalled_until_ns = NEVER_NS;
}

static void cut(struct link *link)
{
    link->is_cut = true;
    g_queue_clear_full(&link->arriving, free_packet);
}

static bool is_open(const struct link *link)
{
    return !link->is_freed && !link->has_failed;
}

void network_inject_faults(void)
{
    for (GList *each = links.head; each; each = each->next) {
        struct link *link = each->data;
        if (is_open(link) && has_fault(0.1))
            link->stalled_until_ns =
                greatest(link->stalled_until_ns, random_moment_within(LONGEST_STALL_NS));
        if (is_open(link) && has_fault(0.05)) {
            cut(link);
            cut(link->other);
        }
    }
}

static bool deliver_one(struct link *link)
{
    if (!is_open(link) || machine_is_frozen(link->machine) || world.now_ns < link->stalled_until_ns)
        return false;
    struct packet *packet = g_queue_pop_head(&link->arriving);
    if (packet) {
        link->heard_ns = world.now_ns;
        trace(link->machine, link_peer(link), packet->fields);
        struct message message = {packet->fields, buffer_span(&packet->payload), world.now_ns};
        link->handlers->on_message(link->owner, &message);
        free_packet(packet);
        return true;
    }
    link->has_failed = link->is_cut || link->other->is_freed;
    if (link->has_failed)
        link->handlers->on_failure(link->owner, "the connection was closed");
    return link->has_failed;
}

bool network_deliver(void)
{
    bool has_delivered = !g_queue_is_empty(&dialers);
    while (!g_queue_is_empty(&dialers))
        complete_dial(g_queue_peek_head(&dialers));
    for (GList *each = links.head; each; each = each->next) {
        while (deliver_one(each->data))
            has_delivered = true;
    }
    return has_delivered;
}

void network_clear(void)
{
    g_queue_clear_full(&links, free);
}
