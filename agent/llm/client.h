/* agent/llm/client.h: puts questions to one target, and turns each answer into a record.
 *
 * The target's secrets are masked in whatever the server says. */
#pragma once

#include "agent/http/client.h"
#include "agent/llm/dialect.h"

struct caller {
    const struct target *target;
    const struct dialect *dialect;
    struct http_client *client;
    struct scanner scanner;
    struct curl_slist *headers;
    struct buffer model;
    struct buffer url;
    struct quirks quirks;
};

struct call {
    const char *request_id;
    struct question question; /* caller_ask fills in what the target decides */
    json_t *more_fields;      /* merged into the body; may be NULL */
    int64_t hang_up_after;    /* token events; 0 to read to the end */
    int64_t connect_timeout_ns;
    bool keeps_answer;
};

struct call_result {
    struct record record; /* the handler takes it over; its place in the plan is not filled */
    int64_t start_ns;
    int64_t retry_after_ns;
    bool used_http2;
    struct span answer;
    const char *message; /* the record's error before it was shortened */
};

/* May come before caller_ask returns. It must not call anything here. */
typedef void call_handler(void *owner, struct call_result *result);

/* Call caller_fini whether or not it succeeds. */
bool caller_init(struct caller *caller, uv_loop_t *loop, const struct target *target,
                 const char *region, struct interlude interlude, struct error *error);
void caller_fini(struct caller *caller);

void caller_set_model(struct caller *caller, const char *model);
void caller_ask(struct caller *caller, const struct call *call, call_handler *handler, void *owner);

/* The headers for one request, which the request takes over. */
struct curl_slist *caller_headers(const struct caller *caller, const char *request_id);

void caller_mask_secrets(const struct caller *caller, struct buffer *text);
