/* coordinator/api/exchange.h: one request to the API and its answer, whether or not it crosses a
 * network. openapi.json beside this file describes them all. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/error.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_CREATED = 201,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_CONTENT_TOO_LARGE = 413,
    HTTP_UNSUPPORTED_MEDIA_TYPE = 415,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

struct exchange {
    json_t *parameters; /* from the path and the query: name -> text, or array of texts */
    json_t *body;
    bool is_read_only;    /* it came with the read-only token */
    bool is_confidential; /* it came over HTTPS or from loopback */

    /* The answer is one of these three. */
    json_t *answer;
    FILE *out; /* the caller's stream, for anything that is not JSON */
    const char *media_type;
    struct error error;
};

/* For `return DECLINE(exchange, HTTP_BAD_REQUEST, "...")`. */
#define DECLINE(exchange, reply, ...) (error_set(&(exchange)->error, __VA_ARGS__), (reply))

static inline void exchange_fini(struct exchange *exchange)
{
    json_decref(exchange->parameters);
    json_decref(exchange->body);
    json_decref(exchange->answer);
}

#define API_ROOT "/api/v1"
