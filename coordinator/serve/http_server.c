#include "coordinator/serve/http_server.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "coordinator/serve/http_request.h"

enum {
    MAX_CONNECTIONS = 256,
    MAX_CONNECTIONS_PER_REMOTE_ADDRESS = 64,
    IDLE_TIMEOUT_S = 30,
    REPORTS_AT_ONCE = 2,
};

struct http_server {
    struct http_context context;
    struct MHD_Daemon *daemon;
    struct buffer url;
};

/* -1 on failure, with errno set. */
static int listen_at(const struct addrinfo *address)
{
    int yes = 1;
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        return -1;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(descriptor, SOMAXCONN) == 0)
        return descriptor;
    int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
}

static int open_port(const char *host, int port, struct error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *addresses = NULL;
    char service[NI_MAXSERV];
    snprintf(service, sizeof service, "%d", port);
    int status = getaddrinfo(text_equals(host, "localhost") ? "127.0.0.1" : host, service, &hints,
                             &addresses);
    int descriptor = status == 0 ? listen_at(addresses) : -1;
    if (descriptor < 0)
        error_set(error, "cannot serve HTTP on %s:%d: %s", host, port,
                  status ? gai_strerror(status) : strerror(errno));
    if (status == 0)
        freeaddrinfo(addresses);
    return descriptor;
}

static void format_url(struct http_server *server, const struct http_server_settings *settings,
                       int descriptor)
{
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    char port[NI_MAXSERV] = "";
    const char *host = settings->address.host;
    if (getsockname(descriptor, (struct sockaddr *)&bound, &length) == 0)
        getnameinfo((struct sockaddr *)&bound, length, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    buffer_format(&server->url, strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s",
                  settings->key ? "https" : "http", host, port);
}

static struct MHD_Daemon *start_daemon(struct http_server *server,
                                       const struct http_server_settings *settings, int descriptor)
{
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    /* Without a key, the list ends before the two options for TLS. */
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, descriptor, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT,
         address_is_local(&settings->address) ? 0 : MAX_CONNECTIONS_PER_REMOTE_ADDRESS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, NULL},
        {settings->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, (void *)settings->key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings->certificate},
        {MHD_OPTION_END, 0, NULL},
    };
    return MHD_start_daemon(flags | (settings->key ? MHD_USE_TLS : 0), 0, NULL, NULL,
                            http_request_step, &server->context, MHD_OPTION_NOTIFY_COMPLETED,
                            http_request_end, NULL, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

struct http_server *http_server_new(const struct http_server_settings *settings,
                                    struct serve_context *context, struct error *error)
{
    int descriptor = open_port(settings->address.host, settings->address.port, error);
    if (descriptor < 0 && settings->may_use_other_port)
        descriptor = open_port(settings->address.host, 0, error);
    if (descriptor < 0)
        return NULL;
    struct http_server *server = memory_new(1, sizeof *server);
    server->context = (struct http_context){.serve = context, .tokens = settings->tokens};
    sem_init(&server->context.report_permits, 0, REPORTS_AT_ONCE);
    format_url(server, settings, descriptor);
    server->daemon = start_daemon(server, settings, descriptor);
    if (server->daemon)
        return server;
    error_set(error, "cannot serve %s", server->url.data);
    if (settings->key)
        error_set(
            error,
            "%s; are --tls-cert and --tls-key a PEM certificate and its key, with no password?",
            error->text);
    http_server_free(server);
    return NULL;
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    sem_destroy(&server->context.report_permits);
    buffer_fini(&server->url);
    free(server);
}

const char *http_server_url(const struct http_server *server)
{
    return server->url.data;
}
