/* coordinator/serve/auth.h: decides from its headers whether an HTTP request is let in. No I/O.
 *
 * A browser lets any page send requests to loopback, and a page can point its own name there. So an
 * Origin must be this server's, and without a token the Host must be a loopback one. */
#pragma once

#include "coordinator/api/exchange.h"

/* Each is NULL if the request has none. */
struct auth_headers {
    const char *host;
    const char *origin;
    const char *authorization;
};

/* `token` is NULL if the server has none. */
enum http_status auth_check(struct auth_headers headers, const char *token, bool needs_token,
                            struct exchange *exchange);
