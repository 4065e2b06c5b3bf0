/* tests/bench/referee/transport.h: a connection's bytes, with when each came and went.
 *
 * TLS runs over memory, so the socket calls stay here, and with them the kernel's stamps. Times are
 * Unix nanoseconds. Offsets count the bytes of the TCP stream, encrypted or not. */
#pragma once

#include <openssl/ssl.h>

#include "common/buffer.h"

struct transport {
    int socket;
    int client_port;
    SSL *tls; /* or NULL */

    int64_t arrived_ns; /* when the kernel received the newest byte that was read */
    int64_t received_bytes;
    int64_t piece_offset; /* where the piece that is being handled begins */

    int64_t handed_ns; /* just before the latest send */
    int64_t sent_bytes;
};

/* Takes a piece of plain text. False ends the connection. */
typedef bool piece_handler(void *owner, struct span piece);

/* From a file with a key and its certificate, or NULL. It offers HTTP/2 and HTTP/1.1. */
SSL_CTX *transport_load_tls(const char *path);

/* Owns the socket. `tls` may be NULL. */
void transport_init(struct transport *transport, int socket, int client_port, SSL_CTX *tls);
void transport_fini(struct transport *transport);

bool transport_chose_http2(const struct transport *transport);

/* Reads once. False when the connection has ended. */
bool transport_receive(struct transport *transport, piece_handler *handler, void *owner);

/* In one send. A client that lets its socket fill up is cut off, since the time of the send would
 * no longer be true; the next receive then fails. */
bool transport_send(struct transport *transport, struct span bytes);

void transport_end_output(const struct transport *transport);
