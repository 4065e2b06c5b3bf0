/* coordinator/serve/http_server.h: the HTTP server. Each connection has a thread, so that a slow
 * report holds up neither the loop nor another client. */
#pragma once

#include "common/address.h"
#include "coordinator/serve/handlers.h"
#include "coordinator/serve/tokens.h"

/* What it points to must outlive the server. */
struct http_server_settings {
    struct address address;
    bool may_use_other_port; /* a free one, if that of the address is taken */
    struct tokens *tokens;
    const char *certificate; /* PEM; both NULL for plain HTTP */
    const char *key;
};

struct http_server;

struct http_server *http_server_new(const struct http_server_settings *settings,
                                    struct serve_context *context, struct error *error);

/* It waits for the requests in progress, so call loop_calls_close first. Accepts NULL. */
void http_server_free(struct http_server *server);

const char *http_server_url(const struct http_server *server);
