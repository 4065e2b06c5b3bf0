#include "agent/llm/client.h"

#include <stdlib.h>
#include <string.h>

#include "agent/http/server_timing.h"
#include "agent/llm/response_reader.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/system.h"

/* One call, from its sending to its record. */
struct exchange {
    struct llm_client *caller;
    struct response_reader reader;
    bool has_begun;
    char request_id[NAME_BYTES];
    int64_t hang_up_after;
    bool hung_up;
    call_handler *handler;
    void *owner;
};

static bool has_header(const struct curl_slist *headers, const char *line)
{
    for (; headers; headers = headers->next) {
        if (strncasecmp(headers->data, line, strcspn(line, ":") + 1) == 0)
            return true;
    }
    return false;
}

/* Adds a header unless the user gave one of that name. */
static void add_default(struct curl_slist **headers, const char *start, const char *end)
{
    if (has_header(*headers, start))
        return;
    struct buffer line = {0};
    buffer_append_text(&line, start);
    buffer_append_text(&line, end);
    *headers = memory_checked(curl_slist_append(*headers, line.data));
    buffer_fini(&line);
}

static bool make_headers(struct llm_client *caller, const char *region, struct error *error)
{
    const struct target *target = caller->target;
    size_t i = 0;
    const json_t *header = NULL;
    json_array_foreach (target->headers, i, header) {
        if (json_is_string(header))
            add_default(&caller->headers, json_string_value(header), "");
    }
    const char *key_header =
        target->key_header[0] ? target->key_header : caller->dialect->api->key_header;
    if (target->key[0])
        add_default(&caller->headers, key_header, target->key);
    if (caller->dialect->fixed_header)
        add_default(&caller->headers, caller->dialect->fixed_header, "");
    add_default(&caller->headers, "Content-Type: application/json", "");
    add_default(&caller->headers, "Accept-Encoding: identity", "");
    add_default(&caller->headers, "User-Agent: ttfleet/" TTFLEET_VERSION " region/", region);
    /* Left in, it makes a large body wait a second for a reply that few servers send. */
    add_default(&caller->headers, "Expect:", "");
    for (const struct curl_slist *line = caller->headers; line; line = line->next) {
        if (strpbrk(line->data, "\r\n"))
            return FAIL(error, "a header or key holds a line break");
    }
    return true;
}

struct curl_slist *llm_client_headers(const struct llm_client *caller, const char *request_id)
{
    struct curl_slist *headers = NULL;
    add_default(&headers, "X-Request-Id: ", request_id);
    for (const struct curl_slist *line = caller->headers; line; line = line->next)
        headers = memory_checked(curl_slist_append(headers, line->data));
    return headers;
}

void llm_client_set_model(struct llm_client *caller, const char *model)
{
    buffer_clear(&caller->model);
    buffer_append_text(&caller->model, model);
    /* Gemini names the model in the path, and lists it with this prefix. */
    const char *bare = text_starts_with(model, "models/") ? strchr(model, '/') + 1 : model;
    char *escaped = memory_checked(curl_easy_escape(NULL, bare, 0));
    buffer_clear(&caller->url);
    buffer_append_text(&caller->url, caller->target->url);
    text_replace(&caller->url, MODEL_IN_URL, escaped);
    curl_free(escaped);
}

bool llm_client_init(struct llm_client *caller, uv_loop_t *loop, const struct target *target,
                     const char *region, struct between_reads_hook between_reads,
                     struct error *error)
{
    *caller = (struct llm_client){
        .target = target,
        .dialect = dialect_named(target->api),
        .quirks = {.uses_max_completion_tokens = target->wants_max_completion_tokens},
    };
    if (!caller->dialect)
        return FAIL(error, "this agent does not know the API '%s'; upgrade it", target->api);
    llm_client_set_model(caller, target->model);
    caller->client = http_client_new(loop, target, between_reads, error);
    return caller->client && make_headers(caller, region, error);
}

void llm_client_fini(struct llm_client *caller)
{
    http_client_free(caller->client);
    scanner_fini(&caller->scanner);
    curl_slist_free_all(caller->headers);
    buffer_fini(&caller->model);
    buffer_fini(&caller->url);
}

void llm_client_mask_secrets(const struct llm_client *caller, struct buffer *text)
{
    size_t i = 0;
    const json_t *secret = NULL;
    json_array_foreach (caller->target->secrets, i, secret) {
        if (json_is_string(secret) && json_string_value(secret)[0])
            text_replace(text, json_string_value(secret), "***");
    }
}

/* As RFC 7396 has it: objects merge, and null removes. The patch itself is never changed. */
static void merge(json_t *body, json_t *patch)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (patch, key, value) {
        if (json_is_null(value))
            json_object_del(body, key);
        else if (json_is_object(value))
            merge(field_object(body, key), value);
        else
            json_object_set(body, key, value);
    }
}

static int append_to_buffer(const char *bytes, size_t length, void *buffer)
{
    buffer_append(buffer, bytes, length);
    return 0;
}

static struct buffer write_body(const struct llm_client *caller, const struct call *call)
{
    struct llm_request question = call->question;
    question.model = buffer_text(&caller->model);
    question.stream = caller->target->stream;
    question.quirks = caller->quirks;
    question.body_template = caller->target->body_template;
    json_t *fields = caller->dialect->write_body(&question);
    merge(fields, call->more_fields);
    merge(fields, caller->target->extra_body);
    struct buffer body = {0};
    json_dump_callback(fields, append_to_buffer, &body, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(fields);
    return body;
}

static void begin_reading(struct exchange *exchange, const struct http_response *response)
{
    if (!exchange->has_begun && response->status > 0)
        response_reader_begin(&exchange->reader, response->status, response->content_type);
    exchange->has_begun = true;
}

static enum http_next on_body(void *argument, const struct http_response *response,
                              struct span bytes, int64_t read_ns)
{
    static const enum http_next next_for[] = {
        [READER_WANTS_MORE] = HTTP_READ_ON,
        [READER_WANTS_THE_TAIL] = HTTP_READ_BRIEFLY,
        [READER_WANTS_THE_MARKER] = HTTP_READ_A_MOMENT,
        [READER_HAS_ALL] = HTTP_DRAIN,
        [READER_GIVES_UP] = HTTP_HANG_UP,
    };
    struct exchange *exchange = argument;
    const struct response_stats *stats = &exchange->reader.stats;
    begin_reading(exchange, response);
    enum response_reader_wish wish = response_reader_feed(&exchange->reader, bytes, read_ns);
    exchange->hung_up = wish == READER_WANTS_MORE && exchange->hang_up_after > 0 &&
                        stats->chunks >= exchange->hang_up_after;
    return exchange->hung_up ? HTTP_HANG_UP : next_for[wish];
}

static enum request_status judge_body(struct exchange *exchange,
                                      const struct http_response *response, enum body_ending ending,
                                      struct buffer *message)
{
    begin_reading(exchange, response);
    return response_reader_end(&exchange->reader, ending, message);
}

static enum request_status judge(struct exchange *exchange, const struct http_response *response,
                                 struct buffer *message)
{
    if (exchange->hung_up)
        return STATUS_CANCELLED;
    switch (response->ending) {
    case HTTP_COMPLETE:
        return judge_body(exchange, response, BODY_COMPLETE, message);
    case HTTP_BROKEN:
        return judge_body(exchange, response, BODY_BROKEN, message);
    case HTTP_TIMED_OUT:
        return judge_body(exchange, response, BODY_TIMED_OUT, message);
    case HTTP_NOT_HTTP:
        return STATUS_MALFORMED;
    case HTTP_DNS_FAILED:
        return STATUS_DNS;
    case HTTP_CONNECT_FAILED:
        return STATUS_CONNECT;
    case HTTP_TLS_FAILED:
        return STATUS_TLS;
    case HTTP_CANCELLED:
        break;
    }
    return STATUS_CANCELLED;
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
    record->upload_us = phase_us(times->sending_ns, times->sent_ns);
    record->headers_us = phase_us(times->sent_ns, times->headers_ns);
    record->rtt_us = response->rtt_us;
    server_timing_read(record, response->server_timing, response->processing_ms);
}

static void on_end(void *argument, const struct http_response *response)
{
    struct exchange *exchange = argument;
    struct buffer message = {0};
    struct call_result result = {
        .start_ns = response->times.start_ns,
        .retry_after_ns = response->retry_after_ns,
        .used_http2 = response->used_http2,
    };
    struct record *record = &result.record;
    record_init(record);
    record_set_status(record, judge(exchange, response, &message));
    if (!record_has_status(record, STATUS_OK))
        record->failed_after_us = phase_us(result.start_ns, clock_monotonic_ns());
    if (record_failed(record) && message.length == 0)
        buffer_append_text(&message, response->failure);
    if (message.length > 0)
        llm_client_mask_secrets(exchange->caller, &message);
    text_clean(record->error, sizeof record->error, buffer_text(&message));
    text_clean(record->request_id, sizeof record->request_id, exchange->request_id);
    text_clean(record->target, sizeof record->target, exchange->caller->target->name);
    response_reader_write_record(&exchange->reader, result.start_ns, record);
    write_connection(record, response);
    result.answer = buffer_span(&exchange->reader.stats.answer);
    result.message = buffer_text(&message);
    exchange->handler(exchange->owner, &result);
    buffer_fini(&message);
    response_reader_fini(&exchange->reader);
    free(exchange);
}

void llm_client_send(struct llm_client *caller, const struct call *call, call_handler *handler,
                     void *owner)
{
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    exchange->caller = caller;
    exchange->hang_up_after = call->hang_up_after;
    exchange->handler = handler;
    exchange->owner = owner;
    text_clean(exchange->request_id, sizeof exchange->request_id, call->request_id);
    response_reader_init(&exchange->reader, caller->dialect, &caller->scanner, call->keeps_answer);
    struct http_request request = {
        .url = caller->url.data,
        .headers = llm_client_headers(caller, call->request_id),
        .body = write_body(caller, call),
        .connect_timeout_ns = call->connect_timeout_ns,
        .on_body = on_body,
        .on_end = on_end,
        .owner = exchange,
    };
    http_client_send(caller->client, &request);
}
