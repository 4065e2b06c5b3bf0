/* coordinator/api/exchange.h: one question to the API and its answer, whether or not it crosses a
 * network. openapi.json beside this file describes them all. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/error.h"

enum reply {
    REPLY_OK = 200,
    REPLY_CREATED = 201,
    REPLY_WRONG = 400,
    REPLY_NEEDS_TOKEN = 401,
    REPLY_FORBIDDEN = 403,
    REPLY_NOT_FOUND = 404,
    REPLY_WRONG_METHOD = 405,
    REPLY_CONFLICT = 409,
    REPLY_TOO_LARGE = 413,
    REPLY_NOT_JSON = 415,
    REPLY_FAILED = 500,
    REPLY_UNAVAILABLE = 503,
};

struct exchange {
    json_t *parameters; /* from the path and the query: name -> text, or array of texts */
    json_t *body;

    /* The answer is one of these three. */
    json_t *answer;
    FILE *out; /* the asker's, for anything that is not JSON */
    const char *media_type;
    struct error error;
};

/* For `return DECLINE(exchange, REPLY_WRONG, "...")`. */
#define DECLINE(exchange, reply, ...) (error_set(&(exchange)->error, __VA_ARGS__), (reply))

static inline void exchange_fini(struct exchange *exchange)
{
    json_decref(exchange->parameters);
    json_decref(exchange->body);
    json_decref(exchange->answer);
}

#define API_ROOT "/api/v1"
