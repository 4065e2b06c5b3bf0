#include "tests/bench/referee/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "tests/bench/referee/protocol.h"

enum {
    BURST = 256,
    LONGEST_WAIT_MS = 200
};

struct connection {
    struct transport transport;
    struct answerer *answerer;
    const struct protocol *protocol; /* NULL until the first plain text */
    void *session;
    LIST_ENTRY(connection) link;
};

static void watch(const struct server *server, int descriptor, void *subject)
{
    epoll_ctl(server->poller, EPOLL_CTL_ADD, descriptor,
              &(struct epoll_event){EPOLLIN, {.ptr = subject}});
}

bool server_listen(struct server *server, const char *address, struct error *error)
{
    struct sockaddr_in local = {.sin_family = AF_INET};
    socklen_t size = sizeof local;
    int on = 1;
    if (inet_pton(AF_INET, address, &local.sin_addr) != 1)
        return FAIL(error, "'%s' is not an IPv4 address", address);
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    /* Connections inherit both. */
    setsockopt(server->listener, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
    setsockopt(server->listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (bind(server->listener, (struct sockaddr *)&local, size) != 0 ||
        listen(server->listener, UINT16_MAX) != 0 ||
        getsockname(server->listener, (struct sockaddr *)&local, &size) != 0)
        return FAIL(error, "cannot listen on %s: %s", address, strerror(errno));
    server->port = ntohs(local.sin_port);
    server->poller = epoll_create1(0);
    server->timer = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK);
    watch(server, server->listener, &server->listener);
    watch(server, server->timer, &server->timer);
    return true;
}

static void accept_all(struct server *server)
{
    for (;;) {
        struct sockaddr_in client = {0};
        socklen_t size = sizeof client;
        int socket = accept4(server->listener, (struct sockaddr *)&client, &size, SOCK_NONBLOCK);
        if (socket < 0)
            return;
        struct connection *connection = memory_new(1, sizeof *connection);
        connection->answerer = &server->answerer;
        transport_init(&connection->transport, socket, ntohs(client.sin_port), server->tls);
        LIST_INSERT_HEAD(&server->connections, connection, link);
        watch(server, socket, connection);
    }
}

static bool read_piece(void *argument, struct span piece)
{
    struct connection *connection = argument;
    struct transport *transport = &connection->transport;
    if (!connection->protocol) {
        connection->protocol = transport_chose_http2(transport) ? &HTTP2 : &HTTP1;
        connection->session = connection->protocol->open(transport, connection->answerer);
    }
    return connection->protocol->read(connection->session, piece);
}

static void close_connection(struct connection *connection)
{
    LIST_REMOVE(connection, link);
    if (connection->protocol)
        connection->protocol->close(connection->session);
    transport_fini(&connection->transport);
    free(connection);
}

void server_close_connections(struct server *server)
{
    struct connection *next = LIST_FIRST(&server->connections);
    while (next) {
        struct connection *connection = next;
        next = LIST_NEXT(connection, link);
        close_connection(connection);
    }
}

static void receive(struct connection *connection)
{
    if (!transport_receive(&connection->transport, read_piece, connection))
        close_connection(connection);
}

void server_take_turn(struct server *server)
{
    int64_t wake_ns = answerer_next_due_ns(&server->answerer);
    struct itimerspec wake = {.it_value = {wake_ns / SECOND_NS, wake_ns % SECOND_NS}};
    struct epoll_event ready[BURST];
    timerfd_settime(server->timer, TFD_TIMER_ABSTIME, &wake, NULL);
    int count = epoll_wait(server->poller, ready, BURST, LONGEST_WAIT_MS);
    for (int i = 0; i < count; i++) {
        if (ready[i].data.ptr == &server->listener)
            accept_all(server);
        else if (ready[i].data.ptr != &server->timer)
            receive(ready[i].data.ptr);
    }
    answerer_send_due_tokens(&server->answerer, BURST);
}
