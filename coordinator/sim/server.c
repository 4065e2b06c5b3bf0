#include "coordinator/sim/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"
#include "coordinator/sim/generation.h"

enum {
    MAX_BODY_BYTES = 64 * 1024 * 1024,
    SEND_BYTES = 4096,
    CONNECTION_BYTES = 16 * 1024,
    BACKLOG = 4096,
};

struct sim {
    uv_poll_t poll;
    uv_idle_t idle; /* active while the daemon has work to do */
    size_t open_handles;
    struct MHD_Daemon *daemon;
    struct generator generator;
    GHashTable *delays_ns; /* region -> int64_t */
    struct sim_counts counts;
    LIST_HEAD(, sim_request) requests;
};

/* One HTTP request. Its connection is suspended while there is nothing to send. */
struct sim_request {
    struct sim *sim;
    struct MHD_Connection *connection;
    struct buffer body;
    struct generation *generation;
    bool suspended;
    LIST_ENTRY(sim_request) list_entry;
};

static void run_daemon(uv_idle_t *idle)
{
    struct sim *sim = idle->data;
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    MHD_run(sim->daemon);
    if (MHD_get_timeout(sim->daemon, &wait_ms) != MHD_YES || wait_ms > 0)
        uv_idle_stop(idle);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct sim *sim = poll->data;
    uv_idle_start(&sim->idle, run_daemon);
}

static void resume(void *argument)
{
    struct sim_request *request = argument;
    if (request->suspended)
        MHD_resume_connection(request->connection);
    request->suspended = false;
    uv_idle_start(&request->sim->idle, run_daemon);
}

static ssize_t read_output(void *argument, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct sim_request *request = argument;
    struct buffer *output = &request->generation->output;
    size_t length = output->length < room ? output->length : room;
    if (length > 0) {
        memcpy(out, output->data, length);
        buffer_drop_front(output, length);
        return (ssize_t)length;
    }
    if (request->generation->state == GENERATION_DONE)
        return MHD_CONTENT_READER_END_OF_STREAM;
    request->suspended = true;
    MHD_suspend_connection(request->connection);
    return 0;
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                               struct MHD_Response *response, const char *content_type)
{
    MHD_add_response_header(memory_checked(response), "Content-Type", content_type);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result respond_with_json(struct MHD_Connection *connection, unsigned status,
                                         const char *text)
{
    return respond(
        connection, status,
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY),
        "application/json");
}

#define ERROR_BODY(message) "{\"error\":{\"message\":\"" message "\"}}"

/* Agents name their region in the User-Agent. */
static int64_t delay_for(const struct sim_request *request)
{
    const char *agent =
        MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, "User-Agent");
    const char *region = agent ? strstr(agent, "region/") : NULL;
    if (!region)
        return 0;
    const int64_t *delay_ns =
        g_hash_table_lookup(request->sim->delays_ns, region + strlen("region/"));
    return delay_ns ? *delay_ns : 0;
}

/* In the words of OpenAI and vLLM. */
static enum MHD_Result refuse_for_length(const struct sim_request *request)
{
    long long context = request->sim->generator.model.settings.context_tokens;
    long long input = request->generation->prompt.tokens;
    long long output = request->generation->output_tokens;
    struct buffer body = {0};
    buffer_format(&body,
                  "{\"error\":{\"message\":\"This model's maximum context length is %lld tokens. "
                  "However, you requested %lld tokens (%lld in the messages, %lld in the "
                  "completion).\",\"type\":\"invalid_request_error\","
                  "\"code\":\"context_length_exceeded\"}}",
                  context, input + output, input, output);
    enum MHD_Result result =
        respond_with_json(request->connection, MHD_HTTP_BAD_REQUEST, body.data);
    buffer_fini(&body);
    return result;
}

static enum MHD_Result generate(struct sim_request *request, enum call_kind kind, bool is_chat)
{
    json_t *body =
        json_loadb(buffer_text(&request->body), request->body.length, JSON_ALLOW_NUL, NULL);
    buffer_fini(&request->body);
    request->generation = generation_new(&request->sim->generator, body, kind, is_chat,
                                         delay_for(request), resume, request);
    json_decref(body);
    if (!request->generation)
        return respond_with_json(request->connection, MHD_HTTP_BAD_REQUEST,
                                 ERROR_BODY("expected JSON with a prompt"));
    request->sim->counts.requests++;
    if (request->generation->exceeds_context)
        return refuse_for_length(request);
    request->sim->counts.failures += request->generation->profile.fails;
    if (request->generation->profile.fails)
        return respond_with_json(request->connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                                 ERROR_BODY(SIM_FAILURE_MESSAGE));
    return respond(
        request->connection, MHD_HTTP_OK,
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, SEND_BYTES, read_output, request, NULL),
        request->generation->streams ? "text/event-stream" : "application/json");
}

static enum MHD_Result dispatch(struct sim_request *request, const char *method, const char *path)
{
    bool is_post = text_equals(method, "POST");
    if (is_post && text_equals(path, "/v1/chat/completions"))
        return generate(request, CALL_GENERATION, true);
    if (is_post && text_equals(path, "/v1/completions"))
        return generate(request, CALL_GENERATION, false);
    if (is_post && text_equals(path, "/v1/embeddings"))
        return generate(request, CALL_EMBEDDINGS, false);
    if (is_post && text_equals(path, "/v1/rerank"))
        return generate(request, CALL_RERANK, false);
    if (!is_post && text_equals(path, "/v1/models"))
        return respond_with_json(request->connection, MHD_HTTP_OK,
                                 "{\"object\":\"list\",\"data\":[{\"id\":\"" SIM_MODEL_NAME
                                 "\"}]}");
    if (!is_post && text_equals(path, "/health"))
        return respond_with_json(request->connection, MHD_HTTP_OK, "{}");
    return respond_with_json(request->connection, MHD_HTTP_NOT_FOUND, ERROR_BODY("no such path"));
}

static enum MHD_Result on_request(void *argument, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_bytes, void **state)
{
    (void)version;
    struct sim_request *request = *state;
    if (!request) {
        struct sim *sim = argument;
        request = memory_new(1, sizeof *request);
        request->sim = sim;
        request->connection = connection;
        LIST_INSERT_HEAD(&sim->requests, request, list_entry);
        *state = request;
        return MHD_YES;
    }
    if (*upload_bytes == 0)
        return dispatch(request, method, path);
    buffer_append(&request->body, upload, *upload_bytes);
    *upload_bytes = 0;
    return request->body.length <= MAX_BODY_BYTES ? MHD_YES : MHD_NO;
}

static void on_completed(void *argument, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    (void)argument;
    (void)connection;
    (void)code;
    struct sim_request *request = *state;
    if (!request)
        return;
    LIST_REMOVE(request, list_entry);
    generation_free(request->generation);
    buffer_fini(&request->body);
    free(request);
}

static struct MHD_Daemon *start_daemon(struct sim *sim, const struct sim_settings *settings,
                                       struct error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)settings->port)};
    const char *host = text_equals(settings->host, "localhost") ? "127.0.0.1" : settings->host;
    if (inet_pton(AF_INET, host, &address.sin_addr) != 1) {
        error_set(error, "'%s' is not an IPv4 address", host);
        return NULL;
    }
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, (uint16_t)settings->port, NULL, NULL, on_request,
        sim, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)system_open_file_limit(),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_LISTEN_BACKLOG_SIZE, (unsigned)BACKLOG, MHD_OPTION_END);
    if (!daemon)
        error_set(error, "cannot listen on %s:%d: %s", host, settings->port, strerror(errno));
    return daemon;
}

void sim_set_delay(struct sim *sim, struct sim_delay delay)
{
    g_hash_table_insert(sim->delays_ns, g_strndup(delay.region.data, delay.region.length),
                        g_memdup2(&delay.delay_ns, sizeof delay.delay_ns));
}

struct sim *sim_new(uv_loop_t *loop, const struct sim_settings *settings, struct error *error)
{
    struct sim *sim = memory_new(1, sizeof *sim);
    sim->daemon = start_daemon(sim, settings, error);
    if (!sim->daemon) {
        free(sim);
        return NULL;
    }
    sim->delays_ns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < settings->region_delay_count; i++)
        sim_set_delay(sim, settings->region_delays[i]);
    generator_init(&sim->generator, loop, &settings->model);
    uv_poll_init(loop, &sim->poll,
                 MHD_get_daemon_info(sim->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_idle_init(loop, &sim->idle);
    sim->poll.data = sim;
    sim->idle.data = sim;
    sim->open_handles = 2;
    uv_poll_start(&sim->poll, UV_READABLE, on_ready);
    uv_idle_start(&sim->idle, run_daemon);
    return sim;
}

int sim_port(const struct sim *sim)
{
    return MHD_get_daemon_info(sim->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
}

struct sim_counts sim_counts(const struct sim *sim)
{
    return sim->counts;
}

static void on_closed(uv_handle_t *handle)
{
    struct sim *sim = handle->data;
    if (--sim->open_handles == 0)
        free(sim);
}

void sim_free(struct sim *sim)
{
    /* libmicrohttpd cannot stop while a connection is suspended. */
    struct sim_request *request = NULL;
    LIST_FOREACH (request, &sim->requests, list_entry)
        resume(request);
    uv_close((uv_handle_t *)&sim->poll, on_closed);
    uv_close((uv_handle_t *)&sim->idle, on_closed);
    MHD_stop_daemon(sim->daemon);
    generator_fini(&sim->generator);
    g_hash_table_destroy(sim->delays_ns);
}
