#include "coordinator/serve/http_request.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/report/formats.h"
#include "coordinator/serve/credentials.h"
#include "coordinator/serve/request_body.h"
#include "coordinator/serve/routes.h"

struct http_request {
    struct MHD_Connection *connection;
    const struct route *route;
    struct exchange exchange;
    struct request_body body;
    struct session new_session; /* empty unless it signs in with a token */
    enum http_status status;
};

static const char *find_header(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

static const char *const REPEATABLE_PARAMETERS[] = {"fail_over", "label", "runs", NULL};

/* A parameter that may be repeated becomes an array. */
static enum MHD_Result read_query_parameter(void *argument, enum MHD_ValueKind kind,
                                            const char *key, const char *value)
{
    (void)kind;
    struct http_request *request = argument;
    json_t *parameters = request->exchange.parameters;
    json_t *text = json_string(value ? value : "");
    if (!text || text_index(request->route->query, key) < 0) {
        json_decref(text);
        request->status = DECLINE(&request->exchange, HTTP_BAD_REQUEST,
                                  "this route takes no parameter '%.64s', or it is not UTF-8", key);
    } else if (text_index(REPEATABLE_PARAMETERS, key) < 0) {
        json_object_set_new(parameters, key, text);
    } else if (field_is_set(parameters, key)) {
        json_array_append_new(json_object_get(parameters, key), text);
    } else {
        json_object_set_new(parameters, key, json_pack("[o]", text));
    }
    return MHD_YES;
}

/* A body must be declared as JSON, which an HTML form on another site cannot do. */
static enum http_status check_body_headers(struct http_request *request)
{
    static const char json[] = "application/json";
    const char *type = find_header(request, MHD_HTTP_HEADER_CONTENT_TYPE);
    const char *length = find_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (length && strtod(length, NULL) > MAX_BODY_BYTES)
        return request_body_refuse_size(&request->exchange);
    if (request->route->takes_body && (!type || strncasecmp(type, json, strlen(json)) != 0))
        return DECLINE(&request->exchange, HTTP_UNSUPPORTED_MEDIA_TYPE,
                       "send the body with Content-Type: %s", json);
    return HTTP_OK;
}

static void receive_headers(struct http_request *request, const struct http_context *context,
                            const char *method, const char *path)
{
    struct auth_headers headers = credentials_read(request->connection);
    request->route = routes_find(method, path, &request->exchange, &request->status);
    if (!request->route)
        return;
    /* A session cannot prolong itself. */
    if (request->route->session == SESSION_BEGINS) {
        headers.session = NULL;
        request->new_session = tokens_begin_session(context->tokens, headers);
    }
    struct auth_decision decision = tokens_check(
        context->tokens, headers, route_access(request->route), &request->exchange.error);
    request->status = decision.status;
    request->exchange.is_read_only = decision.granted == ACCESS_READ;
    request->exchange.is_confidential = credentials_are_confidential(request->connection);
    if (request->status == HTTP_OK)
        request->status = check_body_headers(request);
    if (request->status == HTTP_OK && text_starts_with(path, API_ROOT))
        MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, read_query_parameter,
                                  request);
}

static enum http_status make_report(struct http_context *context, struct http_request *request)
{
    thread_set_low_priority();
    while (sem_wait(&context->report_permits) != 0)
        continue;
    enum http_status status =
        request->route->report_handler(&context->serve->store, &request->exchange);
    sem_post(&context->report_permits);
    return status;
}

static enum http_status call_handler(struct http_context *context, struct http_request *request)
{
    struct exchange *exchange = &request->exchange;
    const struct route *route = request->route;
    enum http_status status =
        route->takes_body ? request_body_parse(&request->body, exchange) : HTTP_OK;
    if (status != HTTP_OK)
        return status;
    /* With a file, a long list of records takes no memory, and a slow client holds no permit. */
    exchange->out = route->writes_file ? tmpfile() : NULL;
    if (route->writes_file && !exchange->out)
        return DECLINE(exchange, HTTP_INTERNAL_ERROR, "cannot make a temporary file: %s",
                       strerror(errno));
    status = route->report_handler ? make_report(context, request)
                                   : route->handler(context->serve, exchange);
    if (exchange->out && (fflush(exchange->out) != 0 || ferror(exchange->out)))
        return DECLINE(exchange, HTTP_INTERNAL_ERROR, "cannot write a temporary file: %s",
                       strerror(errno));
    return status;
}

static struct MHD_Response *response_of_json(const json_t *value)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = memory_checked(open_memstream(&text, &length));
    formats_print_json(stream, value);
    fclose(stream);
    return MHD_create_response_from_buffer(length, text, MHD_RESPMEM_MUST_FREE);
}

/* The response closes its descriptor, so it gets a copy. */
static struct MHD_Response *response_of_file(FILE *file)
{
    int descriptor = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return NULL;
    return MHD_create_response_from_fd64((uint64_t)ftello(file), descriptor);
}

static enum MHD_Result respond(struct http_request *request)
{
    struct exchange *exchange = &request->exchange;
    if (request->status >= HTTP_BAD_REQUEST) {
        json_decref(exchange->answer);
        exchange->answer = json_pack("{ss}", "error", exchange->error.text);
    }
    struct MHD_Response *response =
        exchange->answer ? response_of_json(exchange->answer) : response_of_file(exchange->out);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            exchange->answer ? "application/json" : exchange->media_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "X-Frame-Options", "DENY");
    if (request->status == HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (request->status == HTTP_OK && request->route->session != SESSION_STAYS)
        credentials_set_cookie(response, request->connection, request->new_session.text);
    enum MHD_Result result = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result http_request_step(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_bytes, void **state)
{
    (void)version;
    struct http_request *request = *state;
    if (!request) {
        request = memory_new(1, sizeof *request);
        *request =
            (struct http_request){.connection = connection, .exchange.parameters = json_object()};
        *state = request;
        receive_headers(request, context, method, path);
        return request->status == HTTP_OK ? MHD_YES : respond(request);
    }
    if (*upload_bytes > 0) {
        /* No response can be sent in the middle of a body, so an endless one is disconnected. */
        bool goes_on = request_body_add(&request->body, (struct span){upload, *upload_bytes});
        *upload_bytes = 0;
        return goes_on ? MHD_YES : MHD_NO;
    }
    request->status = call_handler(context, request);
    return respond(request);
}

void http_request_end(void *unused, struct MHD_Connection *connection, void **state,
                      enum MHD_RequestTerminationCode how)
{
    (void)unused;
    (void)connection;
    (void)how;
    struct http_request *request = *state;
    if (!request)
        return;
    if (request->exchange.out)
        fclose(request->exchange.out);
    exchange_fini(&request->exchange);
    request_body_fini(&request->body);
    free(request);
    *state = NULL;
}
