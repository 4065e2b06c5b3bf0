#include "coordinator/api/client.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/url_origin.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    QUICK_SILENCE_S = 20,
    SLOW_SILENCE_S = 15 * 60,
    MAX_ANSWER_BYTES = 1024 * 1024 * 1024,
};

const struct api_operation FIND_RUN = {"GET", "/runs/{run}", store_handle_find_run, true};
const struct api_operation REPORT_RUN = {"GET", "/runs/{run}/report", store_handle_report, false};
const struct api_operation STOP_RUN = {"POST", "/runs/{run}/stop", NULL, true};

struct reception {
    CURL *easy;
    FILE *out;
    struct buffer text;
};

static long status_of(CURL *easy)
{
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* The owner of `out` checks it for errors. */
static size_t on_bytes(char *bytes, size_t size, size_t count, void *argument)
{
    struct reception *reception = argument;
    if (reception->out && status_of(reception->easy) == HTTP_OK)
        fwrite(bytes, size, count, reception->out);
    else
        buffer_append(&reception->text, bytes, size * count);
    return reception->text.length > MAX_ANSWER_BYTES ? 0 : size * count;
}

static bool read_url(struct client *client, const char *url, struct error *error)
{
    struct url_origin origin;
    size_t length = strlen(url);
    while (length > 0 && url[length - 1] == '/')
        length--;
    buffer_format(&client->url, "%s%.*s", strstr(url, "://") ? "" : "http://", (int)length, url);
    if (strpbrk(url, "@?#") || !url_origin_parse(&origin, client->url.data, error))
        return FAIL(error,
                    "--on: expected the URL of `ttfleet serve`, such as http://127.0.0.1:7401");
    client->is_private = origin.is_https || url_origin_is_local(&origin);
    if (url_origin_is_local(&origin))
        curl_easy_setopt(client->easy, CURLOPT_PROXY, "");
    return true;
}

static bool set_headers(struct client *client, const char *token, struct error *error)
{
    struct span bare = span_trimmed(span_of(token ? token : ""));
    struct buffer line = {0};
    client->headers = curl_slist_append(NULL, "Content-Type: application/json");
    buffer_format(&line, "Authorization: Bearer %.*s", (int)bare.length, bare.data);
    bool is_one_line = !strpbrk(line.data, "\r\n");
    if (is_one_line && bare.length > 0)
        client->headers = curl_slist_append(client->headers, line.data);
    buffer_fini(&line);
    curl_easy_setopt(client->easy, CURLOPT_HTTPHEADER, client->headers);
    return is_one_line || FAIL(error, "TTFLEET_TOKEN holds a line break");
}

bool client_init(struct client *client, const struct client_settings *settings, struct error *error)
{
    *client = (struct client){0};
    if (!settings->url) {
        buffer_append_text(&client->store_path, settings->store_path);
        return true;
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    client->easy = memory_checked(curl_easy_init());
    curl_easy_setopt(client->easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(client->easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(client->easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(client->easy, CURLOPT_WRITEFUNCTION, on_bytes);
    if (settings->ca_file)
        curl_easy_setopt(client->easy, CURLOPT_CAINFO, settings->ca_file);
    return read_url(client, settings->url, error) && set_headers(client, settings->token, error);
}

void client_fini(struct client *client)
{
    if (client->easy) {
        curl_easy_cleanup(client->easy);
        curl_slist_free_all(client->headers);
        curl_global_cleanup();
    }
    buffer_fini(&client->url);
    buffer_fini(&client->store_path);
}

static void append_escaped(struct buffer *url, const json_t *text)
{
    char *escaped = memory_checked(
        curl_easy_escape(NULL, json_is_string(text) ? json_string_value(text) : "", 0));
    buffer_append_text(url, escaped);
    curl_free(escaped);
}

static void append_query(struct buffer *url, const char *key, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        append_query(url, key, json_array_get(value, i));
    if (!json_is_string(value))
        return;
    buffer_format(url, "%c%s=", strchr(url->data, '?') ? '&' : '?', key);
    append_escaped(url, value);
}

static void set_url(struct client *client, const char *path, json_t *parameters)
{
    struct buffer url = {0};
    const char *opening = path + strcspn(path, "{");
    struct span name = {opening + (*opening != '\0'), 0};
    name.length = strcspn(name.data, "}");
    buffer_format(&url, "%s" API_ROOT "%.*s", client->url.data, (int)(opening - path), path);
    if (*opening) {
        append_escaped(&url, json_object_getn(parameters, name.data, name.length));
        buffer_append_text(&url, name.data + name.length + 1);
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (parameters, key, value) {
        if (!span_equals(name, key))
            append_query(&url, key, value);
    }
    curl_easy_setopt(client->easy, CURLOPT_URL, url.data);
    buffer_fini(&url);
}

/* libcurl borrows `body` until the transfer ends. It would copy no more than 8 MB. */
static void set_method(struct client *client, const char *method, struct span body)
{
    curl_easy_setopt(client->easy, CURLOPT_HTTPGET, 1L);
    if (text_equals(method, "POST")) {
        curl_easy_setopt(client->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.length);
        curl_easy_setopt(client->easy, CURLOPT_POSTFIELDS, body.data);
    }
    curl_easy_setopt(client->easy, CURLOPT_CUSTOMREQUEST, method);
}

static enum http_status read_answer(const struct client *client, const struct reception *reception,
                                    struct exchange *exchange)
{
    long status = status_of(client->easy);
    if (status == HTTP_OK && exchange->out)
        return HTTP_OK;
    exchange->answer =
        json_loadb(buffer_text(&reception->text), reception->text.length, JSON_ALLOW_NUL, NULL);
    if (json_is_object(exchange->answer) && status / 100 == 2)
        return HTTP_OK;
    if (json_is_string(json_object_get(exchange->answer, "error")) && status >= HTTP_BAD_REQUEST)
        return DECLINE(exchange, (enum http_status)status, "%s",
                       field_text(exchange->answer, "error"));
    return DECLINE(exchange, status > HTTP_INTERNAL_ERROR ? HTTP_UNAVAILABLE : HTTP_INTERNAL_ERROR,
                   "%s answered with HTTP %ld, and not as `ttfleet serve` does", client->url.data,
                   status);
}

static enum http_status explain_silence(const struct client *client, CURLcode result,
                                        const char *detail, struct exchange *exchange)
{
    const char *hint = "";
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        hint = "; TTFLEET_CA_FILE names a certificate to trust";
    return DECLINE(exchange, HTTP_UNAVAILABLE, "no answer from `ttfleet serve` at %s: %s%s",
                   client->url.data, detail[0] ? detail : curl_easy_strerror(result), hint);
}

static enum http_status ask_remotely(struct client *client, const struct api_operation *operation,
                                     struct exchange *exchange)
{
    struct reception reception = {.easy = client->easy, .out = exchange->out};
    char detail[CURL_ERROR_SIZE] = "";
    struct buffer body = {0};
    if (exchange->body && !buffer_append_json(&body, exchange->body)) {
        buffer_fini(&body);
        return DECLINE(exchange, HTTP_BAD_REQUEST, "the path of a file is not valid UTF-8");
    }
    set_method(client, operation->method, buffer_span(&body));
    set_url(client, operation->path, exchange->parameters);
    curl_easy_setopt(client->easy, CURLOPT_LOW_SPEED_TIME,
                     (long)(operation->is_quick ? QUICK_SILENCE_S : SLOW_SILENCE_S));
    curl_easy_setopt(client->easy, CURLOPT_WRITEDATA, &reception);
    curl_easy_setopt(client->easy, CURLOPT_ERRORBUFFER, detail);
    CURLcode result = curl_easy_perform(client->easy);
    curl_easy_setopt(client->easy, CURLOPT_ERRORBUFFER, NULL);
    enum http_status reply = result == CURLE_OK ? read_answer(client, &reception, exchange)
                                                : explain_silence(client, result, detail, exchange);
    buffer_fini(&reception.text);
    buffer_fini(&body);
    return reply;
}

enum http_status client_call(struct client *client, const struct api_operation *operation,
                             struct exchange *exchange)
{
    struct store_context store = {buffer_text(&client->store_path), .reads_files = true};
    if (client->easy)
        return ask_remotely(client, operation, exchange);
    if (!operation->local)
        return DECLINE(exchange, HTTP_BAD_REQUEST,
                       "which `ttfleet serve`? Give --on URL, or set TTFLEET_URL");
    return operation->local(&store, exchange);
}
