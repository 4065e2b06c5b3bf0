/* agent/http/opener.h: opens a client's connections before the load needs them. Private to this
 * folder; see http_client_open_connections.
 *
 * libcurl keeps a connection only after a request, so each gets one that costs no tokens: OPTIONS
 * without the key, or else a GET of the list of models. The first of a kind is a trial. The rest
 * follow only if its connection stays open and no quota counts it. */
#pragma once

#include "agent/http/transfer.h"

struct opener;

struct opener *opener_start(struct http_client *client, struct transfer_context *context,
                            const struct opening_request *request, opening_handler *handler,
                            void *owner);

/* Cancel the client's transfers first. Safe inside the handler. Accepts NULL. */
void opener_free(struct opener *opener);
