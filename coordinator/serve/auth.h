/* coordinator/serve/auth.h: decides from its headers whether an HTTP request is allowed. No I/O.
 *
 * A browser lets any page send requests to loopback, and a page can make its own host name resolve
 * there (DNS rebinding). So an Origin must be this server's, and unless the server has a token, the
 * Host must be a loopback one. */
#pragma once

#include "coordinator/api/exchange.h"

/* Each is NULL if the request has none. */
struct auth_headers {
    const char *host;
    const char *origin;
    const char *authorization;
};

/* Gives HTTP_OK, or HTTP_UNAUTHORIZED or HTTP_FORBIDDEN with an error. `token` is NULL if the
 * server has none, and `needs_token` is false for a public route. */
enum http_status auth_check(struct auth_headers headers, const char *token, bool needs_token,
                            struct error *error);
