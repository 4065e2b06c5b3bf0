/* agent/llm/client.h: sends requests to one target in its dialect, and turns each answer into a
 * record.
 *
 * The target's secrets are masked in whatever the server says, but not yet in a capture. */
#pragma once

#include "agent/http/client.h"
#include "agent/llm/answer_checks.h"
#include "agent/llm/aws_signature.h"
#include "agent/llm/dialect.h"
#include "agent/llm/timing_errors.h"

struct llm_client {
    const struct target *target;
    const struct dialect *dialect;
    struct http_client *http;
    struct scanner scanner;
    struct curl_slist *headers;
    struct buffer model;
    struct buffer url;
    struct quirks quirks;
    struct timing_errors timing_errors;
    struct dispatch_target *dispatch; /* the dispatcher's; NULL unless a run has several loops */
};

struct llm_call {
    struct request_names names;
    struct buffer body;    /* from request_body_write; taken over */
    int64_t hang_up_after; /* token events; 0 to read to the end */
    int64_t inputs;        /* how many documents it has, for an API that takes them */
    int64_t connect_timeout_ns;
    struct aws_body_hash body_hash; /* if it is not known and is needed, sending works it out */
    struct answer_checks checks;    /* taken over */
    bool keeps_answer;
    bool is_captured;
    bool is_preflight; /* it does not count in the timing errors */
};

struct llm_result {
    struct record record;    /* the handler owns it; stage, turn and due time are unset */
    struct capture *capture; /* the handler owns it; NULL unless the call is captured */
    int64_t start_ns;
    int64_t ended_ns; /* when its loop saw it end, which may be before the handler is called */
    int64_t retry_after_ns;
    bool used_http2;
    struct span answer;     /* its text, without reasoning or tool calls */
    int64_t answer_tokens;  /* of that text */
    struct span tool_calls; /* a JSON list in the chat API's form; empty if it kept none */
    const char *message;    /* the record's error before it was shortened */
};

/* May be called before llm_client_send returns. It must not call the client. */
typedef void llm_result_handler(void *owner, struct llm_result *result);

/* Call llm_client_fini whether or not it succeeds. */
bool llm_client_init(struct llm_client *client, uv_loop_t *loop, const struct target *target,
                     const char *region, struct between_reads_hook between_reads,
                     struct error *error);
void llm_client_fini(struct llm_client *client);

void llm_client_set_model(struct llm_client *client, const char *model);

/* The output limit to send for one that is wanted: the same, or else the API's least. */
int64_t llm_client_output_limit(const struct llm_client *client, int64_t wanted);

void llm_client_send(struct llm_client *client, const struct llm_call *call,
                     llm_result_handler *handler, void *owner);

/* As http_client_open_connections. It takes only the streams and the deadline from the request. */
void llm_client_open_connections(struct llm_client *client, const struct opening_request *request,
                                 opening_handler *handler, void *owner);

/* Ends every call in flight as cancelled. Safe after llm_client_init has failed. */
void llm_client_cancel_all(struct llm_client *client);

void llm_client_mask_secrets(const struct llm_client *client, struct buffer *text);

/* For a response that ended before any of its body could be read. */
enum request_status llm_status_without_body(const struct http_response *response);

/* What the user should try after this HTTP status, as the end of a sentence; may be empty. */
const char *llm_client_advice(const struct llm_client *client, long http_status);
