/* coordinator/api/client.h: calls the API: that of a `serve` over HTTP, or else its read-only
 * handlers directly, on a store on this machine. */
#pragma once

#include <curl/curl.h>

#include "common/buffer.h"
#include "coordinator/api/store_handlers.h"

struct client_settings {
    const char *url; /* NULL for the store */
    const char *store_path;
    const char *token;   /* may be NULL */
    const char *ca_file; /* may be NULL */
};

struct client {
    struct buffer store_path;
    struct buffer url; /* empty for the store */
    bool is_private;   /* what it sends is encrypted, or stays on this machine */
    CURL *easy;        /* NULL for the store */
    struct curl_slist *headers;
};

/* Call client_fini whether or not it succeeds. A zeroed struct may be given to that too. */
bool client_init(struct client *client, const struct client_settings *settings,
                 struct error *error);
void client_fini(struct client *client);

struct api_operation {
    const char *method;
    const char *path;     /* a {parameter} in it is filled in, and the others form the query */
    store_handler *local; /* NULL if only a `serve` can answer */
    bool is_quick;        /* it has a short timeout, since a live `serve` answers it at once */
};

extern const struct api_operation FIND_RUN;
extern const struct api_operation REPORT_RUN;
extern const struct api_operation STOP_RUN;

/* With exchange->out set, the answer goes there. HTTP_UNAVAILABLE if `serve` cannot be reached. */
enum http_status client_call(struct client *client, const struct api_operation *operation,
                             struct exchange *exchange);
