/* tests/bench/referee/server.h: accepts connections, and on one thread reads their requests and
 * sends the tokens that are due. */
#pragma once

#include <sys/queue.h>

#include "common/error.h"
#include "tests/bench/referee/answer.h"

struct server {
    struct answerer answerer;
    SSL_CTX *tls; /* or NULL */

    int port;
    int listener;
    int poller;
    int timer;
    LIST_HEAD(, connection) connections;
};

/* On a free port of an IPv4 address. */
bool server_listen(struct server *server, const char *address, struct error *error);

/* Waits for work, for at most a moment, and does it. */
void server_take_turn(struct server *server);

/* The answers that were going are logged as cut. */
void server_close_connections(struct server *server);
