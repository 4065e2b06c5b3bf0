/* coordinator/serve/auth.h: decides from its headers whether an HTTP request is allowed. No I/O.
 *
 * A browser lets any page send requests to loopback, and a page can make its own host name resolve
 * there (DNS rebinding). So an Origin must be this server's, and unless the server has a token, the
 * Host must be a loopback one. A browser sends a session's cookie even for a page on another port
 * of the host, so a request that changes something counts it only beside an Origin. */
#pragma once

#include <stdint.h>

#include "coordinator/api/exchange.h"

/* Each text is NULL if the request has none. */
struct auth_headers {
    const char *host;
    const char *origin;
    const char *authorization;
    const char *session; /* the cookie's value; it counts only without an `authorization` */
    int64_t received_s;  /* Unix time */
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

/* Which of the tokens the header holds, or NULL. The header may be NULL. */
const char *auth_token_held(const char *authorization, struct auth_tokens tokens);

/* Whether the browser's page came over HTTPS, from `serve` or from a proxy in front of it. */
bool auth_origin_is_https(struct auth_headers headers);

/* For a request in plain HTTP from this machine: whether it was not sent in the clear on its way
 * here, as it may have been to a proxy. */
bool auth_stayed_confidential(struct auth_headers headers);
