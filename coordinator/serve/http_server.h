/* coordinator/serve/http_server.h: the HTTP server. Each connection has a thread, so that a slow
 * report holds up neither the loop nor another client. */
#pragma once

#include "common/wire/address.h"
#include "coordinator/serve/handlers.h"

/* The texts must outlive the server. */
struct web_settings {
    struct address address;
    bool may_move;           /* to a free port, if that one is taken */
    const char *token;       /* may be NULL */
    const char *certificate; /* PEM; both NULL for plain HTTP */
    const char *key;
};

struct web;

struct web *web_new(const struct web_settings *settings, struct desk *desk, struct error *error);

/* It waits for the requests in hand, so close the desk's errands first. Accepts NULL. */
void web_free(struct web *web);

const char *web_url(const struct web *web);
