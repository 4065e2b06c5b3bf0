#include "agent/http/connection.h"

#include <sys/epoll.h>

#include "common/memory.h"

enum {
    EASY_HANDLE_BYTES = 5500 /* about */
};

static enum socket_priority priority_of(const struct connection *connection, uint32_t events)
{
    if (connection->is_setting_up || (events & EPOLLOUT))
        return PRIORITY_FIRST;
    return connection->is_batched ? PRIORITY_BATCHED : PRIORITY_AT_ONCE;
}

void connection_watch(struct connection *connection, uint32_t events)
{
    poller_watch(connection->poller, &connection->watch, events, priority_of(connection, events));
}

void connection_unwatch(struct connection *connection)
{
    poller_unwatch(&connection->watch);
    connection->is_batched = false;
}

static void update_priority(struct connection *connection)
{
    if (connection->watch.set)
        connection_watch(connection, connection->watch.events);
}

void connection_allow_batches(struct connection *connection, bool allows)
{
    connection->is_batched = allows && poller_is_busy(connection->poller);
    update_priority(connection);
}

void connection_begin_setup(struct connection *connection)
{
    connection->arrival = (struct arrival_state){0};
    connection->is_setting_up = true;
    connection->own_setup_ns = 0;
    connection->own_since_ns = clock_monotonic_ns();
}

void connection_end_turn(struct connection *connection)
{
    if (!connection->own_since_ns)
        return;
    connection->last_turn_end_ns = clock_monotonic_ns();
    connection->own_setup_ns += connection->last_turn_end_ns - connection->own_since_ns;
    connection->own_since_ns = 0;
}

int64_t connection_end_setup(struct connection *connection)
{
    connection_end_turn(connection);
    connection->is_setting_up = false;
    update_priority(connection);
    return connection->own_setup_ns;
}

static struct socket_peek peek(struct connection *connection,
                               const struct socket_readiness *readiness,
                               struct clock_step_detector *clock_steps)
{
    int socket = connection->watch.socket;
    bool needs_counts = !arrival_knows_bytes_read(&connection->arrival, readiness->empty_at_ns);
    struct receive_counts before = {0};
    if (needs_counts)
        before = socket_receive_counts(socket);
    struct socket_peek found = socket_peek(socket, clock_steps);
    arrival_note_peek(&connection->arrival, needs_counts ? &before : NULL, found, readiness->since);
    return found;
}

/* With many streams, a transfer's state has left the processor's cache by its next token.
 * Prefetching all of it, while the system calls run, spares a cache miss for each line. */
static void prefetch_state(const struct connection *connection)
{
    memory_prefetch(connection->easy, EASY_HANDLE_BYTES);
    for (size_t i = 0; i < ARRAY_LENGTH(connection->states); i++)
        memory_prefetch(connection->states[i].start, connection->states[i].bytes);
}

void connection_begin_turn(struct connection *connection, const struct socket_readiness *readiness,
                           struct clock_step_detector *clock_steps)
{
    int64_t stamp_ns = 0;
    prefetch_state(connection);
    if (readiness->events & EPOLLIN)
        stamp_ns = peek(connection, readiness, clock_steps).stamp_ns;
    /* A stamp from before the last poll is that of a packet which waited for a lost one. */
    connection->ready_ns =
        stamp_ns > readiness->since.surely_ns ? stamp_ns : readiness->since.likely_ns;
    if (connection->is_setting_up)
        connection->own_since_ns = greatest(connection->ready_ns, connection->last_turn_end_ns);
}

struct read_time connection_time_read(struct connection *connection, bool is_its_turn)
{
    struct arrival_state *arrival = &connection->arrival;
    if (!is_its_turn)
        arrival_note_unannounced_read(arrival, poller_ready_time(connection->poller));
    struct receive_counts after = socket_receive_counts(connection->watch.socket);
    arrival_note_read(arrival, &after);
    if (!arrival->has_bound)
        arrival_set_bound(arrival, poller_core_wait_ns(connection->poller));
    return arrival->time;
}
