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

/* Each is NULL if the server has none. Without a full token, every client has full access. */
struct auth_tokens {
    const char *full;
    const char *read_only;
};

/* Each level includes those before it. */
enum access {
    ACCESS_PUBLIC,
    ACCESS_READ,
    ACCESS_FULL,
};

struct auth_decision {
    enum http_status status; /* HTTP_OK, or HTTP_UNAUTHORIZED or HTTP_FORBIDDEN with an error */
    enum access granted;
};

struct auth_decision auth_check(struct auth_headers headers, struct auth_tokens tokens,
                                enum access needed, struct error *error);
