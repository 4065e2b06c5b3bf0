/* coordinator/serve/routes.h: the table of HTTP routes: which handler each method and path gets. */
#pragma once

#include "coordinator/serve/auth.h"
#include "coordinator/serve/handlers.h"

/* What a request that succeeds does to the browser's session. */
enum session_change {
    SESSION_STAYS,
    SESSION_BEGINS,
    SESSION_ENDS,
};

struct route {
    const char *method;
    const char *path;      /* it may hold one {parameter} */
    const char *query[16]; /* the query parameters that it takes, NULL-terminated */

    /* One of these two is set. Reports may be slow, so they run at low priority, few at a time. */
    serve_handler *handler;
    store_handler *report_handler;

    enum session_change session;
    bool is_public; /* it needs no token */
    bool takes_body;
    bool writes_file; /* its handler may write the response to the exchange's `out` */
};

/* Only a GET and signing in are open to the read-only token, so no GET may change or spend
 * anything. */
enum access route_access(const struct route *route);

/* Adds the path's parameter to the exchange. If there is no such route, it gives NULL, and sets
 * `*status` and the exchange's error. */
const struct route *routes_find(const char *method, const char *path, struct exchange *exchange,
                                enum http_status *status);
