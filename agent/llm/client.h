/* agent/llm/client.h: puts questions to one target, and turns each answer into a record.
 *
 * The target's secrets are masked in whatever the server says. */
#pragma once

#include "agent/http/client.h"
#include "agent/llm/dialect.h"

struct llm_client {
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
    struct llm_request question; /* llm_client_send fills in what the target decides */
    json_t *more_fields;         /* merged into the body; may be NULL */
    int64_t hang_up_after;       /* token events; 0 to read to the end */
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

/* May come before llm_client_send returns. It must not call anything here. */
typedef void call_handler(void *owner, struct call_result *result);

/* Call llm_client_fini whether or not it succeeds. */
bool llm_client_init(struct llm_client *caller, uv_loop_t *loop, const struct target *target,
                     const char *region, struct between_reads_hook between_reads,
                     struct error *error);
void llm_client_fini(struct llm_client *caller);

void llm_client_set_model(struct llm_client *caller, const char *model);
void llm_client_send(struct llm_client *caller, const struct call *call, call_handler *handler,
                     void *owner);

/* The headers for one request, which the request takes over. */
struct curl_slist *llm_client_headers(const struct llm_client *caller, const char *request_id);

void llm_client_mask_secrets(const struct llm_client *caller, struct buffer *text);
