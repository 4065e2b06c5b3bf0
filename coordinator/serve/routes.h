/* coordinator/serve/routes.h: which answer each method and path gets. */
#pragma once

#include "coordinator/serve/handlers.h"

struct route {
    const char *method;
    const char *path;      /* it may hold one {parameter} */
    const char *query[10]; /* the parameters that it takes, NULL-terminated */
    serve_handler *answer; /* one of these two */
    store_handler *report; /* it may be slow */
    bool needs_no_token;
    bool takes_body;
    bool writes_out;
};

/* Adds the path's parameter to the exchange. NULL, with `*reply` set, if there is no such route. */
const struct route *routes_find(const char *method, const char *path, struct exchange *exchange,
                                enum http_status *reply);
