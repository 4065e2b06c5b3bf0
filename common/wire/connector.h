/* common/wire/connector.h: makes NNG streams, by listening or by dialling, on a libuv loop.
 *
 * With credentials a stream is mutual TLS. It is handed over before the handshake, so a bad
 * certificate shows as a failure of the link's first read. */
#pragma once

#include <nng/nng.h>
#include <uv.h>

#include "common/address.h"
#include "common/credentials.h"

struct connector;

/* Gets a stream to own, or NULL and the reason. */
typedef void connector_handler(void *owner, nng_stream *stream, const char *reason);

/* Accepts until freed. `credentials` is NULL for no TLS. */
struct connector *connector_listen(uv_loop_t *loop, const struct address *address,
                                   const struct credentials *credentials,
                                   connector_handler *handler, void *owner, struct error *error);

/* Makes one attempt, which ends within LINK_SILENCE_NS. */
struct connector *connector_dial(uv_loop_t *loop, const struct address *address,
                                 const struct credentials *credentials, connector_handler *handler,
                                 void *owner, struct error *error);

/* Safe inside the handler. Accepts NULL. */
void connector_free(struct connector *connector);
