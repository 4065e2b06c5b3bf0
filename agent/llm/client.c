#include "agent/llm/client.h"

#include <stdlib.h>
#include <string.h>

#include "agent/http/response_headers.h"
#include "agent/http/server_timing.h"
#include "agent/llm/access_advice.h"
#include "agent/llm/document_reader.h"
#include "agent/llm/request_headers.h"
#include "agent/llm/response_reader.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/target_keys.h"

/* Any client takes up to this long to write a request. */
static const int64_t USUAL_WRITING_NS = MILLISECOND_NS;

/* One call, from its sending to its record. */
struct active_call {
    struct llm_client *client;
    struct response_reader reader;
    struct document_reader *documents; /* if the API takes them, this reads a 2xx body instead */
    bool has_begun;
    bool is_preflight;
    char request_id[NAME_BYTES];
    int64_t hang_up_after;
    bool hung_up;
    bool gives_tool_calls;
    struct answer_checks checks;
    llm_result_handler *handler;
    void *owner;
};

void llm_client_set_model(struct llm_client *client, const char *model)
{
    buffer_clear(&client->model);
    buffer_append_text(&client->model, model);
    /* Gemini names the model in the path, and lists it with this prefix. */
    const char *bare = text_starts_with(model, "models/") ? strchr(model, '/') + 1 : model;
    char *escaped = memory_checked(curl_easy_escape(NULL, bare, 0));
    buffer_clear(&client->url);
    buffer_append_text(&client->url, client->target->url);
    struct buffer name = {0};
    buffer_append_text(&name, escaped);
    text_replace(&name, "%40", "@"); /* Vertex AI's names have one, which its SDK leaves so */
    text_replace(&client->url, MODEL_IN_URL, buffer_text(&name));
    buffer_fini(&name);
    curl_free(escaped);
}

int64_t llm_client_output_limit(const struct llm_client *client, int64_t wanted)
{
    return greatest(wanted, client->dialect->api->least_output_limit);
}

bool llm_client_init(struct llm_client *client, uv_loop_t *loop, const struct target *target,
                     const char *region, struct between_reads_hook between_reads,
                     struct error *error)
{
    *client = (struct llm_client){
        .target = target,
        .dialect = dialect_named(target->api),
        .quirks = {.uses_max_completion_tokens = target->wants_max_completion_tokens},
    };
    if (!client->dialect)
        return FAIL(error, "this agent does not know the API '%s'; upgrade it", target->api);
    llm_client_set_model(client, target->model);
    client->http = http_client_new(loop, target, between_reads, error);
    return client->http && request_headers_prepare(client, region, error);
}

void llm_client_fini(struct llm_client *client)
{
    http_client_free(client->http);
    scanner_fini(&client->scanner);
    timing_errors_fini(&client->timing_errors);
    curl_slist_free_all(client->headers);
    buffer_fini(&client->model);
    buffer_fini(&client->url);
}

void llm_client_cancel_all(struct llm_client *client)
{
    if (client->http)
        http_client_cancel_all(client->http);
}

void llm_client_mask_secrets(const struct llm_client *client, struct buffer *text)
{
    target_mask_secrets(client->target, text);
}

const char *llm_client_advice(const struct llm_client *client, long http_status)
{
    if (http_status == 400 || http_status == 401 || http_status == 403)
        return access_advice(client, http_status);
    if (http_status == 404 || http_status == 405)
        return "; check --url, --api and --model";
    if (http_status >= 300 && http_status < 400)
        return "; redirects are not followed, so give the final address with --url";
    return "";
}

static void begin_reading(struct active_call *active, const struct http_response *response)
{
    if (!active->has_begun && response->status > 0)
        response_reader_begin(&active->reader, response->status, response->content_type);
    active->has_begun = true;
}

/* A first token is also late by as much as the agent held its request back. */
static void count_timed_events(struct active_call *active, int64_t chunks_before,
                               const struct http_response *response, const struct read_time *time)
{
    struct timing_errors *errors = &active->client->timing_errors;
    int64_t count = active->reader.stats.chunks - chunks_before;
    if (count == 0 || active->is_preflight)
        return;
    if (chunks_before == 0 && response->own_upload_ns > USUAL_WRITING_NS) {
        int64_t bound_ns = least(time->bound_ns + response->own_upload_ns,
                                 time->at_ns - response->times.sending_ns);
        timing_errors_add_unstamped(errors, 1, bound_ns);
        count--;
    }
    if (time->is_stamped)
        timing_errors_add_stamped(errors, count);
    else
        timing_errors_add_unstamped(errors, count, time->bound_ns);
}

static bool reads_documents(const struct active_call *active)
{
    return active->documents && !active->reader.is_http_error;
}

static enum reader_progress feed(struct active_call *active, struct span bytes, int64_t read_ns)
{
    if (!reads_documents(active))
        return response_reader_feed(&active->reader, bytes, read_ns);
    return document_reader_feed(active->documents, bytes, read_ns) ? READER_HAS_ALL
                                                                   : READER_WANTS_MORE;
}

static enum http_read_action on_body(void *argument, const struct http_response *response,
                                     struct span bytes, const struct read_time *time)
{
    static const enum http_read_action action_for[] = {
        [READER_WANTS_MORE] = HTTP_READ_ON,
        [READER_WANTS_TAIL] = HTTP_READ_FOR_1_S,
        [READER_WANTS_END_MARKER] = HTTP_READ_FOR_100_MS,
        [READER_HAS_ALL] = HTTP_DRAIN,
        [READER_GIVES_UP] = HTTP_HANG_UP,
    };
    struct active_call *active = argument;
    const struct response_stats *stats = &active->reader.stats;
    begin_reading(active, response);
    int64_t chunks_before = stats->chunks;
    enum reader_progress progress = feed(active, bytes, time->at_ns);
    count_timed_events(active, chunks_before, response, time);
    active->hung_up = progress == READER_WANTS_MORE && active->hang_up_after > 0 &&
                      stats->chunks >= active->hang_up_after;
    if (active->hung_up)
        return HTTP_HANG_UP;
    return progress == READER_WANTS_MORE && stats->chunks > 0 ? HTTP_READ_ON_STEADILY
                                                              : action_for[progress];
}

static enum request_status classify_body(struct active_call *active,
                                         const struct http_response *response,
                                         enum body_ending ending, struct buffer *message)
{
    begin_reading(active, response);
    if (!reads_documents(active))
        return response_reader_end(&active->reader, ending, message);
    response_headers_visit(response->easy, document_reader_note_header, active->documents);
    return document_reader_end(active->documents, ending, message);
}

static enum request_status classify(struct active_call *active,
                                    const struct http_response *response, struct buffer *message)
{
    if (active->hung_up)
        return STATUS_CANCELLED;
    switch (response->ending) {
    case HTTP_COMPLETE:
        return classify_body(active, response, BODY_COMPLETE, message);
    case HTTP_BROKEN:
        return classify_body(active, response, BODY_BROKEN, message);
    case HTTP_TIMED_OUT:
        return classify_body(active, response, BODY_TIMED_OUT, message);
    default:
        return llm_status_without_body(response);
    }
}

enum request_status llm_status_without_body(const struct http_response *response)
{
    switch (response->ending) {
    case HTTP_NOT_HTTP:
        return STATUS_MALFORMED;
    case HTTP_COMPRESSED:
        return response->status / 100 == 2 ? STATUS_MALFORMED : STATUS_HTTP;
    case HTTP_DNS_FAILED:
        return STATUS_DNS;
    case HTTP_CONNECT_FAILED:
        return STATUS_CONNECT;
    case HTTP_TLS_FAILED:
        return STATUS_TLS;
    default:
        return STATUS_CANCELLED;
    }
}

static int64_t phase_us(int64_t from_ns, int64_t to_ns)
{
    return from_ns && to_ns ? nearest_us(greatest(0, to_ns - from_ns)) : UNKNOWN;
}

static void write_connection(struct record *record, const struct http_response *response)
{
    const struct http_times *times = &response->times;
    int64_t connected_ns = times->handshaking_ns ? times->handshaking_ns : times->sending_ns;
    if (times->sending_ns || times->connecting_ns)
        record->reused = !times->connecting_ns;
    record->http_status = response->status > 0 ? response->status : UNKNOWN;
    record->dns_us = phase_us(times->start_ns, times->resolved_ns);
    record->connect_us = phase_us(times->connecting_ns, connected_ns);
    record->tls_us = phase_us(times->handshaking_ns, times->sending_ns);
    if (times->connecting_ns && times->sending_ns)
        record->own_setup_us = least(nearest_us(response->own_setup_ns),
                                     record->connect_us + greatest(0, record->tls_us));
    record->upload_us = phase_us(times->sending_ns, times->sent_ns);
    record->headers_us = phase_us(times->sent_ns, times->headers_ns);
    record->resends = response->resends;
    record->rtt_us = response->rtt_us;
    server_timing_read(record, response->server_timing, response->processing_ms);
}

/* From the whole name, since the record's may end in half a secret. */
static void write_masked_model(struct active_call *active, struct record *record)
{
    struct buffer *model = &active->reader.stats.model;
    if (model->length > 0)
        llm_client_mask_secrets(active->client, model);
    text_clean(record->model, sizeof record->model, buffer_text(model));
}

static const char *backend_of(const struct active_call *active,
                              const struct http_response *response)
{
    const struct buffer *provider = &active->reader.stats.provider;
    if (active->client->target->backend_header[0])
        return response->backend_header;
    return provider->length > 0 ? buffer_text(provider) : response->server_address;
}

static void write_masked_backend(const struct active_call *active,
                                 const struct http_response *response, struct record *record)
{
    struct buffer backend = {0};
    buffer_append_text(&backend, backend_of(active, response));
    llm_client_mask_secrets(active->client, &backend);
    record_set_backend(record, buffer_text(&backend));
    buffer_fini(&backend);
}

static void capture_header(void *capture, const char *name, const char *value)
{
    capture_add_header(capture, name, value);
}

/* Only now, so that capturing adds nothing to the time before the request or to its TTFT. */
static struct capture *complete_capture(const struct active_call *active,
                                        const struct http_response *response)
{
    struct capture *capture = active->reader.stats.capture;
    if (!capture)
        return NULL;
    excerpt_add(&capture->parts[PART_PROMPT], response->request_body);
    response_headers_visit(response->easy, capture_header, capture);
    response_reader_capture_error(&active->reader, &capture->parts[PART_ERROR_BODY]);
    return capture;
}

static void on_end(void *argument, const struct http_response *response)
{
    struct active_call *active = argument;
    struct buffer message = {0};
    struct buffer tool_calls = {0};
    struct llm_result result = {
        .start_ns = response->times.start_ns,
        .ended_ns = clock_monotonic_ns(),
        .retry_after_ns = response->retry_after_ns,
        .used_http2 = response->used_http2,
    };
    struct record *record = &result.record;
    record_init(record);
    record_set_status(record, classify(active, response, &message));
    if (!record_has_status(record, STATUS_OK))
        record->failed_after_us = phase_us(result.start_ns, result.ended_ns);
    if (record_failed(record) && response->retry_after_ns > 0)
        record->retry_after_us = nearest_us(response->retry_after_ns);
    if (record_failed(record) && message.length == 0)
        buffer_append_text(&message, response->failure);
    if (message.length > 0)
        llm_client_mask_secrets(active->client, &message);
    text_clean(record->error, sizeof record->error, buffer_text(&message));
    text_clean(record->request_id, sizeof record->request_id, active->request_id);
    text_clean(record->target, sizeof record->target, active->client->target->name);
    if (active->documents)
        document_reader_write_record(active->documents, result.start_ns, record);
    else
        response_reader_write_record(&active->reader, result.start_ns, record);
    write_masked_model(active, record);
    write_masked_backend(active, response, record);
    write_connection(record, response);
    result.answer_tokens = response_stats_answer_tokens(&active->reader.stats, record);
    result.answer = buffer_span(&active->reader.stats.answer);
    answer_checks_run(&active->checks, &active->reader.stats, record);
    if (active->gives_tool_calls)
        tool_calls_write(&active->reader.stats.calls, &active->client->scanner, active->request_id,
                         &tool_calls);
    result.tool_calls = buffer_span(&tool_calls);
    result.capture = complete_capture(active, response);
    result.message = buffer_text(&message);
    active->handler(active->owner, &result);
    buffer_fini(&message);
    buffer_fini(&tool_calls);
    document_reader_free(active->documents);
    response_reader_fini(&active->reader);
    answer_checks_fini(&active->checks);
    free(active);
}

void llm_client_send(struct llm_client *client, const struct llm_call *call,
                     llm_result_handler *handler, void *owner)
{
    struct active_call *active = memory_new(1, sizeof *active);
    active->client = client;
    active->hang_up_after = call->hang_up_after;
    active->is_preflight = call->is_preflight;
    active->gives_tool_calls = call->keeps_answer;
    active->checks = call->checks;
    active->handler = handler;
    active->owner = owner;
    text_clean(active->request_id, sizeof active->request_id, call->names.request_id);
    response_reader_init(&active->reader, client->dialect, &client->scanner,
                         call->keeps_answer || answer_checks_exist(&call->checks));
    active->reader.stats.keeps_reasoning = call->checks.checks_repetition;
    if (client->dialect->api->kind != CALL_GENERATION)
        active->documents = document_reader_new(client->dialect, call->inputs,
                                                client->target->extra_body, &active->reader.stats);
    if (call->is_captured)
        active->reader.stats.capture = capture_new(client->target, call->names.request_id);
    struct http_request request = {
        .url = client->url.data,
        .body = call->body,
        .connect_timeout_ns = call->connect_timeout_ns,
        .accepts_compression = client->dialect->api->has_opaque_answers,
        .on_body = on_body,
        .on_end = on_end,
        .owner = active,
        .owner_bytes = sizeof *active,
    };
    request_headers_set(client, &call->names, call->body_hash, &request);
    http_client_send(client->http, &request);
}

static void set_opening_headers(const void *client, struct http_request *request)
{
    struct request_names names = request_names_alone("preflight-connection");
    request_headers_set(client, &names, (struct aws_body_hash){0}, request);
}

void llm_client_open_connections(struct llm_client *client, const struct opening_request *request,
                                 opening_handler *handler, void *owner)
{
    struct opening_request whole = *request;
    whole.url = client->url.data;
    whole.set_headers = set_opening_headers;
    whole.sender = client;
    http_client_open_connections(client->http, &whole, handler, owner);
}
