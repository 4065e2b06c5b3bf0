/* coordinator/serve/http_server.h: the HTTP server. Each connection has a thread, so that a slow
 * report holds up neither the loop nor another client. */
#pragma once

#include "common/address.h"
#include "coordinator/serve/handlers.h"

/* The texts must outlive the server. */
struct http_server_settings {
    struct address address;
    bool may_move;           /* to a free port, if that one is taken */
    const char *token;       /* may be NULL */
    const char *certificate; /* PEM; both NULL for plain HTTP */
    const char *key;
};

struct http_server;

struct http_server *http_server_new(const struct http_server_settings *settings,
                                    struct serve_context *context, struct error *error);

/* It waits for the requests in hand, so close the desk's errands first. Accepts NULL. */
void http_server_free(struct http_server *web);

const char *http_server_url(const struct http_server *web);
