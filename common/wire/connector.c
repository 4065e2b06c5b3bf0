#include "common/wire/connector.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <nng/supplemental/tls/tls.h>

#include "common/memory.h"
#include "common/text.h"
#include "common/wire/message.h"

enum {
    PAUSE_AFTER_FAILED_ACCEPT_MS = 50
};

struct connector {
    uv_async_t wake;
    nng_stream_listener *listener;
    nng_stream_dialer *dialer;
    nng_aio *operation;
    atomic_bool done;
    bool pausing;
    bool freed;
    connector_handler *handler;
    void *owner;
};

static void on_operation_done(void *argument)
{
    struct connector *connector = argument;
    atomic_store(&connector->done, true);
    uv_async_send(&connector->wake);
}

static nng_stream *finished_stream(struct connector *connector)
{
    if (connector->pausing || nng_aio_result(connector->operation) != 0)
        return NULL;
    return nng_aio_get_output(connector->operation, 0);
}

/* After a failure, such as running out of files, pause rather than spin. */
static void accept_again(struct connector *connector)
{
    connector->pausing = nng_aio_result(connector->operation) != 0;
    if (connector->pausing)
        nng_sleep_aio(PAUSE_AFTER_FAILED_ACCEPT_MS, connector->operation);
    else
        nng_stream_listener_accept(connector->listener, connector->operation);
}

static void on_wake(uv_async_t *wake)
{
    struct connector *connector = wake->data;
    if (!atomic_exchange(&connector->done, false))
        return;
    nng_stream *stream = finished_stream(connector);
    if (stream || connector->dialer)
        connector->handler(connector->owner, stream,
                           nng_strerror(nng_aio_result(connector->operation)));
    if (!connector->freed && connector->listener)
        accept_again(connector);
}

static struct connector *connector_new(uv_loop_t *loop, connector_handler *handler, void *owner)
{
    struct connector *connector = memory_new(1, sizeof *connector);
    connector->handler = handler;
    connector->owner = owner;
    uv_async_init(loop, &connector->wake, on_wake);
    connector->wake.data = connector;
    nng_aio_alloc(&connector->operation, on_operation_done, connector);
    memory_checked(connector->operation);
    return connector;
}

static void format_url(char *url, size_t url_bytes, const struct address *address, bool tls)
{
    const char *scheme = tls ? "tls+tcp" : "tcp";
    /* Both ends must pick the same of localhost's two addresses. */
    const char *host = text_equals(address->host, "localhost") ? "127.0.0.1" : address->host;
    if (address->is_ipc)
        snprintf(url, url_bytes, "ipc://%s", host);
    else if (strchr(host, ':'))
        snprintf(url, url_bytes, "%s://[%s]:%d", scheme, host, address->port);
    else
        snprintf(url, url_bytes, "%s://%s:%d", scheme, host, address->port);
}

static int configure_tls(struct connector *connector, const struct credentials *credentials)
{
    nng_tls_config *config = NULL;
    nng_tls_mode mode = connector->listener ? NNG_TLS_MODE_SERVER : NNG_TLS_MODE_CLIENT;
    int result = nng_tls_config_alloc(&config, mode);
    if (result != 0)
        return result;
    result = nng_tls_config_ca_chain(config, credentials->authority, NULL);
    if (result == 0)
        result = nng_tls_config_own_cert(config, credentials->certificate, credentials->key, NULL);
    if (result == 0)
        result = nng_tls_config_auth_mode(config, NNG_TLS_AUTH_MODE_REQUIRED);
    /* Without a name none is checked, and any agent's certificate would pass as the server's. */
    if (result == 0 && connector->dialer)
        result = nng_tls_config_server_name(config, COORDINATOR_DNS_NAME);
    if (result == 0 && connector->dialer)
        result = nng_stream_dialer_set_ptr(connector->dialer, NNG_OPT_TLS_CONFIG, config);
    if (result == 0 && connector->listener)
        result = nng_stream_listener_set_ptr(connector->listener, NNG_OPT_TLS_CONFIG, config);
    nng_tls_config_free(config);
    return result;
}

struct connector *connector_listen(uv_loop_t *loop, const struct address *address,
                                   const struct credentials *credentials,
                                   connector_handler *handler, void *owner, struct error *error)
{
    char url[sizeof address->host + 32];
    format_url(url, sizeof url, address, credentials != NULL);
    struct connector *connector = connector_new(loop, handler, owner);
    int result = nng_stream_listener_alloc(&connector->listener, url);
    if (result == 0 && !address->is_ipc)
        result = nng_stream_listener_set_bool(connector->listener, NNG_OPT_TCP_NODELAY, true);
    if (result == 0 && credentials)
        result = configure_tls(connector, credentials);
    if (result == 0)
        result = nng_stream_listener_listen(connector->listener);
    if (result != 0) {
        error_set(error, "cannot listen on %s: %s", strstr(url, "//") + 2, nng_strerror(result));
        connector_free(connector);
        return NULL;
    }
    nng_stream_listener_accept(connector->listener, connector->operation);
    return connector;
}

struct connector *connector_dial(uv_loop_t *loop, const struct address *address,
                                 const struct credentials *credentials, connector_handler *handler,
                                 void *owner, struct error *error)
{
    char url[sizeof address->host + 32];
    format_url(url, sizeof url, address, credentials != NULL);
    struct connector *connector = connector_new(loop, handler, owner);
    int result = nng_stream_dialer_alloc(&connector->dialer, url);
    if (result == 0 && !address->is_ipc)
        result = nng_stream_dialer_set_bool(connector->dialer, NNG_OPT_TCP_NODELAY, true);
    if (result == 0 && credentials)
        result = configure_tls(connector, credentials);
    if (result != 0) {
        error_set(error, "cannot dial %s: %s", strstr(url, "//") + 2, nng_strerror(result));
        connector_free(connector);
        return NULL;
    }
    nng_aio_set_timeout(connector->operation, LINK_SILENCE_NS / MILLISECOND_NS);
    nng_stream_dialer_dial(connector->dialer, connector->operation);
    return connector;
}

static void on_closed(uv_handle_t *wake)
{
    free(wake->data);
}

void connector_free(struct connector *connector)
{
    if (!connector)
        return;
    connector->freed = true;
    if (connector->listener)
        nng_stream_listener_close(connector->listener);
    if (connector->dialer)
        nng_stream_dialer_close(connector->dialer);
    nng_aio_stop(connector->operation);
    if (atomic_exchange(&connector->done, false) && finished_stream(connector))
        nng_stream_free(finished_stream(connector));
    nng_aio_free(connector->operation);
    if (connector->listener)
        nng_stream_listener_free(connector->listener);
    if (connector->dialer)
        nng_stream_dialer_free(connector->dialer);
    uv_close((uv_handle_t *)&connector->wake, on_closed);
}
