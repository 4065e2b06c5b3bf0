/* tests/bench/referee/protocol.h: a version of HTTP, which reads one connection's requests and
 * has them answered. */
#pragma once

#include "tests/bench/referee/answer.h"

struct protocol {
    /* Gives the session that the other two take. It borrows both arguments. */
    void *(*open)(struct transport *transport, struct answerer *answerer);
    piece_handler *read;

    /* Cuts the answers that are going, and frees the session. */
    void (*close)(void *session);
};

/* One request at a time, whose body has a Content-Length. */
extern const struct protocol HTTP1;

/* It closes no connection of its own accord. */
extern const struct protocol HTTP2;
