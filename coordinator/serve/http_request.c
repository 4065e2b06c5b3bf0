#include "coordinator/serve/http_request.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/report/formats.h"
#include "coordinator/serve/auth.h"
#include "coordinator/serve/routes.h"

struct visit {
    struct MHD_Connection *connection;
    const struct route *route;
    struct exchange exchange;
    struct buffer body;
    enum http_status reply;
};

static const char *header(const struct visit *visit, const char *name)
{
    return MHD_lookup_connection_value(visit->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result take_parameter(void *argument, enum MHD_ValueKind kind, const char *key,
                                      const char *value)
{
    (void)kind;
    struct visit *visit = argument;
    json_t *parameters = visit->exchange.parameters;
    json_t *text = json_string(value ? value : "");
    if (!text || text_index(visit->route->query, key) < 0) {
        json_decref(text);
        visit->reply = DECLINE(&visit->exchange, HTTP_BAD_REQUEST,
                               "this route takes no parameter '%.64s', or it is not UTF-8", key);
    } else if (!text_equals(key, "fail_over")) {
        json_object_set_new(parameters, key, text);
    } else if (field_is_set(parameters, key)) {
        json_array_append_new(json_object_get(parameters, key), text);
    } else {
        json_object_set_new(parameters, key, json_pack("[o]", text));
    }
    return MHD_YES;
}

/* A form on another site cannot send this type. */
static enum http_status check_body_headers(struct visit *visit)
{
    static const char json[] = "application/json";
    const char *type = header(visit, MHD_HTTP_HEADER_CONTENT_TYPE);
    const char *length = header(visit, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (length && strtod(length, NULL) > MAX_SUBMISSION_BYTES)
        return DECLINE(&visit->exchange, HTTP_CONTENT_TOO_LARGE,
                       "the spec and its files are larger than the limit of %d MiB",
                       MAX_SUBMISSION_BYTES >> 20);
    if (visit->route->takes_body && (!type || strncasecmp(type, json, strlen(json)) != 0))
        return DECLINE(&visit->exchange, HTTP_UNSUPPORTED_MEDIA_TYPE,
                       "send the body with Content-Type: %s", json);
    return HTTP_OK;
}

static void receive_headers(struct visit *visit, const struct venue *venue, const char *method,
                            const char *path)
{
    struct auth_headers headers = {header(visit, MHD_HTTP_HEADER_HOST),
                                   header(visit, MHD_HTTP_HEADER_ORIGIN),
                                   header(visit, MHD_HTTP_HEADER_AUTHORIZATION)};
    visit->route = routes_find(method, path, &visit->exchange, &visit->reply);
    if (!visit->route)
        return;
    visit->reply =
        auth_check(headers, venue->token, !visit->route->needs_no_token, &visit->exchange);
    if (visit->reply == HTTP_OK)
        visit->reply = check_body_headers(visit);
    if (visit->reply == HTTP_OK && text_starts_with(path, API_ROOT))
        MHD_get_connection_values(visit->connection, MHD_GET_ARGUMENT_KIND, take_parameter, visit);
}

static enum http_status make_report(struct venue *venue, struct visit *visit)
{
    thread_set_low_priority();
    while (sem_wait(&venue->report_turns) != 0)
        continue;
    enum http_status reply = visit->route->report(&venue->context->store, &visit->exchange);
    sem_post(&venue->report_turns);
    return reply;
}

static enum http_status parse_body(struct visit *visit)
{
    struct exchange *exchange = &visit->exchange;
    json_error_t problem;
    exchange->body =
        json_loadb(buffer_text(&visit->body), visit->body.length, JSON_REJECT_DUPLICATES, &problem);
    buffer_fini(&visit->body);
    if (json_is_object(exchange->body))
        return HTTP_OK;
    return DECLINE(exchange, HTTP_BAD_REQUEST, "the body is not a JSON object; see character %d",
                   problem.position);
}

static enum http_status answer(struct venue *venue, struct visit *visit)
{
    struct exchange *exchange = &visit->exchange;
    const struct route *route = visit->route;
    if (route->takes_body && parse_body(visit) != HTTP_OK)
        return HTTP_BAD_REQUEST;
    /* In a file, so that a long list of records takes no memory, and a slow reader no turn. */
    exchange->out = route->writes_out ? tmpfile() : NULL;
    if (route->writes_out && !exchange->out)
        return DECLINE(exchange, HTTP_INTERNAL_ERROR, "cannot make a temporary file: %s",
                       strerror(errno));
    enum http_status reply =
        route->report ? make_report(venue, visit) : route->answer(venue->context, exchange);
    if (exchange->out && (fflush(exchange->out) != 0 || ferror(exchange->out)))
        return DECLINE(exchange, HTTP_INTERNAL_ERROR, "cannot write a temporary file: %s",
                       strerror(errno));
    return reply;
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

static enum MHD_Result respond(struct visit *visit)
{
    struct exchange *exchange = &visit->exchange;
    if (visit->reply >= HTTP_BAD_REQUEST) {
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
    if (visit->reply == HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    enum MHD_Result result = MHD_queue_response(visit->connection, visit->reply, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result http_request_step(void *venue, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_bytes, void **state)
{
    (void)version;
    struct visit *visit = *state;
    if (!visit) {
        visit = memory_new(1, sizeof *visit);
        *visit = (struct visit){.connection = connection, .exchange.parameters = json_object()};
        *state = visit;
        receive_headers(visit, venue, method, path);
        return visit->reply == HTTP_OK ? MHD_YES : respond(visit);
    }
    if (*upload_bytes > 0) {
        /* No answer can be given in the middle of a body, so one past the limit is cut off. */
        buffer_append(&visit->body, upload, *upload_bytes);
        *upload_bytes = 0;
        return visit->body.length > MAX_SUBMISSION_BYTES ? MHD_NO : MHD_YES;
    }
    visit->reply = answer(venue, visit);
    return respond(visit);
}

void http_request_end(void *unused, struct MHD_Connection *connection, void **state,
                      enum MHD_RequestTerminationCode how)
{
    (void)unused;
    (void)connection;
    (void)how;
    struct visit *visit = *state;
    if (!visit)
        return;
    if (visit->exchange.out)
        fclose(visit->exchange.out);
    exchange_fini(&visit->exchange);
    buffer_fini(&visit->body);
    free(visit);
    *state = NULL;
}
