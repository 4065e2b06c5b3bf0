#include "agent/http/attempts.h"

#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    MAX_RESENDS = 5,
    MAX_CLOSED_CONNECTIONS = 3 /* then it makes a new one */
};

/* libcurl gets one address at a time. Given all, it spends half of the timeout on a silent one, and
 * does so again for each connection. */
static void choose_address(struct transfer *transfer)
{
    const struct transfer_context *context = transfer->context;
    struct attempt *attempt = &transfer->attempt;
    snprintf(attempt->address, sizeof attempt->address, "%s",
             address_list_choose(&context->addresses));
    struct buffer entry = {0};
    buffer_format(&entry, strchr(attempt->address, ':') ? "%s:%s:[%s]" : "%s:%s:%s",
                  context->first_hop.host, context->first_hop.port, attempt->address);
    attempt->resolve_list = memory_checked(curl_slist_append(NULL, entry.data));
    curl_easy_setopt(attempt->easy, CURLOPT_RESOLVE, attempt->resolve_list);
    buffer_fini(&entry);
}

void attempt_start(struct transfer *transfer)
{
    struct transfer_context *context = transfer->context;
    struct attempt *attempt = &transfer->attempt;
    if (context->addresses.count > 0)
        choose_address(transfer);
    attempt->shard = transfer->request.new_connection_in;
    if (!attempt->shard)
        attempt->shard = pool_take_place(context->pool);
    pool_add(attempt->shard, attempt->easy);
    attempt->first_pass = pool_current_pass(context->pool)->number + 1;
    pool_send_now(attempt->shard);
}

void attempt_leave_pool(struct transfer *transfer)
{
    struct attempt *attempt = &transfer->attempt;
    if (!attempt->shard)
        return;
    pool_remove(attempt->shard, attempt->easy);
    if (!transfer->request.new_connection_in)
        pool_return_place(attempt->shard);
    attempt->shard = NULL;
}

void attempt_end(struct transfer *transfer)
{
    struct attempt *attempt = &transfer->attempt;
    transfer_end_upload(transfer);
    attempt_leave_pool(transfer);
    curl_easy_cleanup(attempt->easy);
    curl_slist_free_all(attempt->resolve_list);
    timer_free(attempt->connect_timer);
}

static void start_again(struct transfer *transfer)
{
    attempt_end(transfer);
    transfer_configure(transfer);
    attempt_start(transfer);
}

static void try_next_address(struct transfer *transfer)
{
    address_list_note_failure(&transfer->context->addresses, transfer->attempt.address);
    transfer->addresses_tried++;
    start_again(transfer);
}

static void on_connect_timer(void *argument)
{
    struct transfer *transfer = argument;
    if (socket_is_connected(transfer->attempt.socket))
        return;
    transfer->addresses_failed_in_a_row = 0;
    try_next_address(transfer);
}

void attempt_note_connecting(struct transfer *transfer)
{
    struct transfer_context *context = transfer->context;
    struct attempt *attempt = &transfer->attempt;
    attempt->connecting_ns = clock_monotonic_ns();
    if (context->addresses.count < 2 || attempt->connect_timer)
        return;
    attempt->connect_timer = timer_new(context->loop, on_connect_timer, transfer);
    timer_start(attempt->connect_timer,
                address_list_wait_ns(&context->addresses, transfer->addresses_tried));
}

void attempt_note_connected(struct transfer *transfer)
{
    struct attempt *attempt = &transfer->attempt;
    if (!attempt->connect_timer)
        return;
    timer_free(attempt->connect_timer);
    attempt->connect_timer = NULL;
    address_list_note_success(&transfer->context->addresses, attempt->address,
                              clock_monotonic_ns() - attempt->connecting_ns);
}

static bool resend(struct transfer *transfer)
{
    struct http_response *response = &transfer->response;
    if (response->resends == MAX_RESENDS) {
        transfer->attempt.abort_reason =
            "the server refused the HTTP/2 stream each time it was sent";
        return false;
    }
    response->resends++;
    /* A server that retires its connections quickly still takes the first stream of a new one. */
    transfer->needs_new_connection = response->resends > 1;
    attempt_end(transfer);
    response->times = (struct http_times){.start_ns = response->times.start_ns,
                                          .resolved_ns = response->times.resolved_ns};
    transfer_configure(transfer);
    attempt_start(transfer);
    return true;
}

static bool has_another_address(const struct transfer *transfer)
{
    return transfer->addresses_failed_in_a_row + 1 < transfer->context->addresses.count &&
           transfer_connect_time_left_ns(transfer) > 0;
}

bool attempt_start_next(struct transfer *transfer)
{
    const struct attempt *attempt = &transfer->attempt;
    if (attempt->found_no_connection) {
        transfer->needs_new_connection = true;
        start_again(transfer);
        return true;
    }
    if (attempt->found_closed_connection) {
        transfer->closed_connections_found++;
        transfer->needs_new_connection =
            transfer->closed_connections_found == MAX_CLOSED_CONNECTIONS;
        start_again(transfer);
        return true;
    }
    if (http2_was_refused(&attempt->stream) && !transfer->response.times.headers_ns)
        return resend(transfer);
    bool failed_to_connect = transfer_failed_phase(transfer, HTTP_BROKEN) == HTTP_CONNECT_FAILED;
    if (!failed_to_connect || !has_another_address(transfer))
        return false;
    transfer->addresses_failed_in_a_row++;
    try_next_address(transfer);
    return true;
}
