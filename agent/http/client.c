#include "agent/http/client.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/http/attempts.h"
#include "agent/http/kept_socket.h"
#include "agent/http/opener.h"
#include "agent/http/resolver.h"
#include "agent/http/tls.h"
#include "agent/http/transfer.h"
#include "common/clock.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/url_origin.h"

/* The failure text of a complete body. The owner uses it if the body held only part of an
 * answer. */
static const char ENDED_EARLY[] = "the body ended before the answer did";

/* A body ends soon after its last event, or never. The owner is told only after the first wait, so
 * that its next request finds the connection free. The connection then gets the second wait before
 * it is closed. */
static const int64_t OWNER_DRAIN_WAIT_NS = 50 * MILLISECOND_NS;
static const int64_t CONNECTION_DRAIN_WAIT_NS = 250 * MILLISECOND_NS;

struct http_client {
    struct transfer_context context;
    struct resolver *resolver; /* NULL for a literal address */
    bool leaves_bodies_open;   /* seen of this server; then no owner waits for a drain */
    LIST_HEAD(, transfer) resolving;

    struct opener *opener; /* NULL unless connections are being opened */
    opening_handler *on_opened;
    void *opening_owner;
};

/* Calls on_end, at most once. A transfer that is draining may live on after that. */
static void notify_owner(struct transfer *transfer, enum http_ending ending, const char *failure)
{
    if (transfer->owner_was_notified)
        return;
    transfer->owner_was_notified = true;
    transfer_complete_response(transfer);
    transfer->response.ending = transfer->draining_since_ns ? HTTP_COMPLETE : ending;
    transfer->response.failure = failure;
    transfer->request.on_end(transfer->request.owner, &transfer->response);
}

/* A transfer ends when libcurl finishes it, when its timer fires, when its lookup fails, or when it
 * is cancelled. */
static void end_transfer(struct transfer *transfer, enum http_ending ending, const char *failure)
{
    notify_owner(transfer, ending, failure);
    LIST_REMOVE(transfer, siblings);
    attempt_end(transfer);
    if (transfer->watched_socket >= 0)
        close(transfer->watched_socket);
    curl_slist_free_all(transfer->request.headers);
    buffer_fini(&transfer->request.body);
    buffer_fini(&transfer->server_timing);
    buffer_fini(&transfer->backend_header);
    buffer_fini(&transfer->compression_failure);
    timer_free(transfer->timer);
    free(transfer);
}

/* Starts watching whether the server closes the connection (see enum keep_alive). False if there is
 * nothing to test; otherwise the transfer ends when its timer fires. */
static bool begin_keep_alive_test(struct transfer *transfer)
{
    if (transfer->context->keep_alive != KEEP_ALIVE_UNTESTED || !transfer->request.body.length)
        return false;
    transfer->watched_socket = kept_socket_duplicate(transfer->attempt.easy);
    if (transfer->watched_socket < 0)
        return false;
    attempt_leave_pool(transfer);
    timer_start(transfer->timer, KEEP_ALIVE_TEST_NS);
    return true;
}

static void end_keep_alive_test(struct transfer *transfer)
{
    /* Only a success counts: a server may close after an error, yet keep the connection after an
     * answer. */
    transfer_complete_response(transfer);
    if (transfer->response.status == 200)
        transfer->client->context.keep_alive =
            kept_socket_was_closed(transfer->watched_socket) ? KEEP_ALIVE_BROKEN : KEEP_ALIVE_WORKS;
    end_transfer(transfer, HTTP_COMPLETE, ENDED_EARLY);
}

static void on_done(void *argument, CURLcode result)
{
    struct transfer *transfer = argument;
    struct http_client *client = transfer->client;
    if (transfer->draining_since_ns &&
        clock_monotonic_ns() - transfer->draining_since_ns < OWNER_DRAIN_WAIT_NS)
        client->leaves_bodies_open = false;
    /* libcurl 7.88 reports a success for some HTTP/2 streams that ended without an answer. */
    if (result == CURLE_OK && !transfer->response.times.headers_ns)
        result = CURLE_GOT_NOTHING;
    if (result == CURLE_OK) {
        if (!begin_keep_alive_test(transfer))
            end_transfer(transfer, HTTP_COMPLETE, ENDED_EARLY);
        return;
    }
    if (attempt_start_next(transfer))
        return;
    bool died_on_reuse =
        !transfer->response.times.connecting_ns && !transfer->response.times.headers_ns;
    if (died_on_reuse && client->context.keep_alive == KEEP_ALIVE_WORKS)
        client->context.keep_alive = KEEP_ALIVE_UNTESTED;
    struct error failure;
    error_set(&failure, "%s%s", transfer_failure(transfer, result),
              transfer_advice(transfer, result));
    end_transfer(transfer, transfer_ending(transfer, result), failure.text);
}

static void on_timer(void *argument)
{
    struct transfer *transfer = argument;
    if (transfer->watched_socket >= 0) {
        end_keep_alive_test(transfer);
        return;
    }
    if (transfer->draining_since_ns && !transfer->owner_was_notified) {
        transfer->client->leaves_bodies_open = true;
        timer_start(transfer->timer, CONNECTION_DRAIN_WAIT_NS);
        notify_owner(transfer, HTTP_COMPLETE, "");
        return;
    }
    struct error failure;
    error_set(&failure, "not done within the timeout of %s",
              label_duration(transfer->request.timeout_ns).text);
    end_transfer(transfer, transfer_failed_phase(transfer, HTTP_TIMED_OUT), failure.text);
}

void transfer_apply_action(struct transfer *transfer, enum http_read_action action)
{
    if (action == HTTP_DRAIN) {
        transfer->draining_since_ns = transfer->read_ns;
        timer_start(transfer->timer,
                    transfer->client->leaves_bodies_open ? 0 : OWNER_DRAIN_WAIT_NS);
        return;
    }
    int64_t wait_ns = action == HTTP_READ_FOR_1_S ? SECOND_NS : 100 * MILLISECOND_NS;
    transfer->deadline_ns = least(transfer->deadline_ns, transfer->read_ns + wait_ns);
    timer_start(transfer->timer, transfer->deadline_ns - transfer->read_ns);
}

static void hand_to_libcurl(struct transfer *transfer)
{
    LIST_INSERT_HEAD(&transfer->context->transfers, transfer, siblings);
    attempt_start(transfer);
}

static void on_resolved(void *argument, const char *failure)
{
    struct http_client *client = argument;
    struct error error;
    error_set(&error, "cannot resolve %s: %s", client->context.first_hop.host,
              failure ? failure : "");
    struct transfer *next = NULL;
    for (struct transfer *transfer = LIST_FIRST(&client->resolving); transfer; transfer = next) {
        next = LIST_NEXT(transfer, siblings);
        if (failure) {
            end_transfer(transfer, HTTP_DNS_FAILED, error.text);
            continue;
        }
        LIST_REMOVE(transfer, siblings);
        transfer->response.times.resolved_ns = clock_monotonic_ns();
        hand_to_libcurl(transfer);
    }
}

void http_client_send(struct http_client *client, const struct http_request *request)
{
    const struct target *target = client->context.target;
    struct transfer *transfer = memory_new(1, sizeof *transfer);
    transfer->client = client;
    transfer->context = &client->context;
    transfer->request = *request;
    if (!request->timeout_ns)
        transfer->request.timeout_ns = target->timeout_ns;
    transfer->needs_new_connection = request->new_connection_in != NULL;
    transfer->response = (struct http_response){.content_type = "", .rtt_us = -1};
    transfer->watched_socket = -1;
    transfer_configure(transfer);
    transfer->timer = timer_new(client->context.loop, on_timer, transfer);
    timer_start(transfer->timer, transfer->request.timeout_ns);

    /* A fresh connection stands for a new user, who has looked nothing up. */
    bool uses_cache = client->context.addresses.count > 0 && !target->fresh_connections;
    if (uses_cache)
        resolver_refresh(client->resolver);
    transfer->response.times.start_ns = clock_monotonic_ns();
    transfer->deadline_ns = transfer->response.times.start_ns + transfer->request.timeout_ns;
    if (uses_cache || !client->resolver) {
        hand_to_libcurl(transfer);
        return;
    }
    LIST_INSERT_HEAD(&client->resolving, transfer, siblings);
    resolver_look_up(client->resolver);
}

static void cancel_list(struct transfer *transfer)
{
    while (transfer) {
        struct transfer *next = LIST_NEXT(transfer, siblings);
        end_transfer(transfer, HTTP_CANCELLED, "");
        transfer = next;
    }
}

void http_client_cancel_all(struct http_client *client)
{
    cancel_list(LIST_FIRST(&client->resolving));
    cancel_list(LIST_FIRST(&client->context.transfers));
}

static void on_opened(void *argument, struct opening_result result)
{
    struct http_client *client = argument;
    http_client_stop_opening(client);
    client->on_opened(client->opening_owner, result);
}

void http_client_open_connections(struct http_client *client, const struct opening_request *request,
                                  opening_handler *handler, void *owner)
{
    client->on_opened = handler;
    client->opening_owner = owner;
    client->opener = opener_start(client, &client->context, request, on_opened, client);
}

void http_client_stop_opening(struct http_client *client)
{
    if (!client->opener)
        return;
    http_client_cancel_all(client);
    opener_free(client->opener);
    client->opener = NULL;
}

struct http_learned http_client_learned(const struct http_client *client)
{
    return (struct http_learned){
        .keep_alive = client->context.keep_alive,
        .leaves_bodies_open = client->leaves_bodies_open,
        .addresses = client->context.addresses,
    };
}

void http_client_adopt(struct http_client *client, const struct http_learned *learned)
{
    client->context.keep_alive = learned->keep_alive;
    client->leaves_bodies_open = learned->leaves_bodies_open;
    client->context.addresses = learned->addresses;
}

static void time_out_if_silent(struct transfer *transfer, int64_t since_ns, const char *failure)
{
    bool is_awaited = !transfer->draining_since_ns && transfer->watched_socket < 0;
    if (is_awaited && greatest(transfer->response.times.start_ns, transfer->read_ns) <= since_ns)
        end_transfer(transfer, transfer_failed_phase(transfer, HTTP_TIMED_OUT), failure);
}

void http_client_time_out_silent(struct http_client *client, int64_t since_ns, const char *failure)
{
    struct transfer *lists[] = {LIST_FIRST(&client->resolving),
                                LIST_FIRST(&client->context.transfers)};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        struct transfer *next = NULL;
        for (struct transfer *transfer = lists[i]; transfer; transfer = next) {
            next = LIST_NEXT(transfer, siblings);
            time_out_if_silent(transfer, since_ns, failure);
        }
    }
}

const char *http_client_certificate_advice(const struct http_client *client)
{
    if (!client->context.certificate_demand.was_refused_by_page)
        return "";
    return certificate_demand_advice(CERTIFICATE_IS_TO_BLAME, client->context.target);
}

static bool open_tls(struct transfer_context *context, struct error *error)
{
    const struct target *target = context->target;
    context->trust = tls_load_trust_store(target->trusted_certificates, error);
    if (!context->trust)
        return false;
    context->tls_sessions = tls_share_sessions();
    if (!target->client_certificates)
        return true;
    context->client_certificate = client_certificate_parse(target->client_certificates, error);
    return context->client_certificate || FAIL(error, "`client_cert`: %s", error->text);
}

static void close_tls(struct transfer_context *context)
{
    curl_share_cleanup(context->tls_sessions);
    X509_STORE_free(context->trust);
    client_certificate_free(context->client_certificate);
}

struct http_client *http_client_new(uv_loop_t *loop, const struct target *target,
                                    struct between_reads_hook between_reads, struct error *error)
{
    struct url_origin server;
    struct url_origin first_hop;
    if (!url_origin_parse(&server, target->url, error) ||
        !url_origin_parse(&first_hop, target->proxy[0] ? target->proxy : target->url, error))
        return NULL;
    struct transfer_context context = {
        .loop = loop,
        .target = target,
        .first_hop = first_hop,
        .keep_alive = KEEP_ALIVE_UNTESTED,
    };
    bool uses_tls = server.is_https || first_hop.is_https;
    if (!uses_tls || open_tls(&context, error))
        context.pool = pool_new(loop, on_done, between_reads, error);
    if (!context.pool) {
        close_tls(&context);
        return NULL;
    }
    struct http_client *client = memory_new(1, sizeof *client);
    client->context = context;
    if (!first_hop.is_literal) {
        client->resolver =
            resolver_new(loop, first_hop.host, &client->context.addresses, on_resolved, client);
        resolver_look_up(client->resolver);
    }
    return client;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    http_client_cancel_all(client);
    opener_free(client->opener);
    resolver_free(client->resolver);
    pool_free(client->context.pool);
    socket_table_fini(&client->context.sockets);
    close_tls(&client->context);
    free(client);
}
