#include "agent/http/transfer.h"

#include <openssl/ssl.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/url_origin.h"

enum {
    READ_BUFFER_BYTES = 4 * 1024, /* the largest part of a stream's memory */
    MAX_HEADER_BYTES = 256 * 1024,
    UPLOAD_BUFFER_BYTES = 16 * 1024,
    LONGEST_RETRY_AFTER_S = 600
};

/* When a reused connection closes before any answer, libcurl sends the request again by itself. */
static bool refuse_second_attempt(struct transfer *transfer)
{
    if (!transfer->response.times.sending_ns)
        return false;
    transfer->abort_reason = "the server closed the connection without an answer";
    return true;
}

/* Moves the request's start to its first use of the network, so that libcurl's own set-up counts as
 * lag, and not as the server's time. Gives the time now. */
static int64_t note_network_activity(struct transfer *transfer)
{
    struct http_times *times = &transfer->response.times;
    int64_t now_ns = clock_monotonic_ns();
    if (!times->resolved_ns && !times->connecting_ns &&
        pool_current_pass(transfer->context->pool)->number == transfer->first_pass)
        times->start_ns = now_ns;
    return now_ns;
}

static bool has_own_socket(const struct transfer *transfer)
{
    return !transfer->context->target->http2;
}

static curl_socket_t on_open_socket(void *argument, curlsocktype purpose,
                                    struct curl_sockaddr *address)
{
    (void)purpose;
    struct transfer *transfer = argument;
    if (refuse_second_attempt(transfer))
        return CURL_SOCKET_BAD;
    if (socket_address_is_forbidden(&address->addr)) {
        transfer->abort_reason = "the host has a link-local address, which agents refuse";
        return CURL_SOCKET_BAD;
    }
    if (!transfer->response.times.connecting_ns)
        transfer->response.times.connecting_ns = note_network_activity(transfer);
    int opened = socket(address->family, address->socktype | SOCK_CLOEXEC, (int)address->protocol);
    if (opened >= 0 && has_own_socket(transfer))
        socket_enable_timestamps(opened);
    return opened;
}

static CURLcode on_tls_start(CURL *easy, void *context, void *argument)
{
    (void)easy;
    struct transfer *transfer = argument;
    if (!transfer->response.times.handshaking_ns)
        transfer->response.times.handshaking_ns = clock_monotonic_ns();
    if (SSL_CTX_set1_verify_cert_store((SSL_CTX *)context, transfer->context->trust) != 1)
        return CURLE_SSL_CACERT_BADFILE;
    return CURLE_OK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature. */
static int on_sending(void *argument, char *remote, char *local, int remote_port, int local_port)
{
    (void)remote;
    (void)local;
    (void)remote_port;
    (void)local_port;
    struct transfer *transfer = argument;
    if (refuse_second_attempt(transfer))
        return CURL_PREREQFUNC_ABORT;
    transfer->response.times.sending_ns = note_network_activity(transfer);
    return CURL_PREREQFUNC_OK;
}

static int on_progress(void *argument, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive;
    (void)received;
    (void)to_send;
    struct transfer *transfer = argument;
    struct http_times *times = &transfer->response.times;
    if (times->sending_ns && !times->sent_ns && (size_t)sent >= transfer->request.body.length) {
        times->sent_ns = clock_monotonic_ns();
        curl_easy_setopt(transfer->easy, CURLOPT_NOPROGRESS, 1L);
    }
    return 0;
}

/* The socket that this pass reads for the transfer, or -1 if that is not known. */
static int socket_of_pass(const struct transfer *transfer, const struct pool_pass *pass)
{
    return !has_own_socket(transfer) || pass->easy == transfer->easy ? pass->socket : -1;
}

/* When the bytes that were just read arrived: the kernel's timestamp, or else our own time after
 * the read. libcurl may read several times in one pass, so each piece is checked, and none is timed
 * early. */
static int64_t timestamp_read(struct transfer *transfer)
{
    const struct pool_pass *pass = pool_current_pass(transfer->context->pool);
    int socket = socket_of_pass(transfer, pass);
    if (pass->number != transfer->last_read_pass) {
        bool has_timestamp =
            has_own_socket(transfer) && pass->arrival.at_ns > transfer->response.times.sending_ns;
        transfer->last_read_pass = pass->number;
        transfer->arrival = has_timestamp ? pass->arrival : (struct socket_arrival){0};
    }
    transfer->arrival = socket_confirm_arrival(socket, transfer->arrival);
    transfer->read_ns = greatest(transfer->arrival.at_ns, transfer->read_ns);
    if (transfer->response.rtt_us < 0)
        transfer->response.rtt_us = socket_round_trip_us(socket);
    return transfer->read_ns;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature. */
static size_t on_header(char *line, size_t size, size_t count, void *argument)
{
    (void)line;
    struct transfer *transfer = argument;
    struct http_times *times = &transfer->response.times;
    if (times->sending_ns && !times->headers_ns)
        times->headers_ns = timestamp_read(transfer);
    /* libcurl keeps every line, and sets no limit on trailers. */
    transfer->header_bytes += size * count;
    if (transfer->header_bytes <= MAX_HEADER_BYTES)
        return size * count;
    transfer->abort_reason = "the answer has over 256 KiB of headers";
    return 0;
}

static void read_status(struct transfer *transfer)
{
    const char *content_type = NULL;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &transfer->response.status);
    curl_easy_getinfo(transfer->easy, CURLINFO_CONTENT_TYPE, &content_type);
    transfer->response.content_type = content_type ? content_type : "";
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature. */
static size_t on_body(char *bytes, size_t size, size_t count, void *argument)
{
    struct transfer *transfer = argument;
    struct span piece = {bytes, size * count};
    if (transfer->draining_since_ns || piece.length == 0)
        return piece.length;
    int64_t read_ns = timestamp_read(transfer);
    if (transfer->response.status == 0)
        read_status(transfer);
    enum http_read_action action =
        transfer->request.on_body(transfer->request.owner, &transfer->response, piece, read_ns);
    transfer->hung_up = action == HTTP_HANG_UP;
    if (action != HTTP_READ_ON && action != HTTP_HANG_UP)
        transfer_apply_action(transfer, action);
    return transfer->hung_up ? 0 : piece.length;
}

static void configure_callbacks(struct transfer *transfer)
{
    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->failure);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_sending);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
}

static void configure_tls(struct transfer *transfer)
{
    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, on_tls_start);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, transfer);
}

static long http_version(const struct target *target)
{
    if (!target->http2)
        return CURL_HTTP_VERSION_1_1;
    return text_starts_with(target->url, "https") ? CURL_HTTP_VERSION_2TLS
                                                  : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE;
}

static void configure_connection(struct transfer *transfer)
{
    CURL *easy = transfer->easy;
    const struct target *target = transfer->context->target;
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, http_version(target));
    /* Empty texts keep libcurl from reading the proxy variables of the environment. */
    curl_easy_setopt(easy, CURLOPT_PROXY, target->proxy);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)(transfer->request.connect_timeout_ns / MILLISECOND_NS));
    if (target->fresh_connections || transfer->context->keep_alive == KEEP_ALIVE_BROKEN) {
        curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
        curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    }
    if (target->fresh_connections)
        curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
}

void transfer_configure(struct transfer *transfer)
{
    const struct http_request *request = &transfer->request;
    CURL *easy = memory_checked(curl_easy_init());
    transfer->easy = easy;
    transfer->response = (struct http_response){.content_type = "", .rtt_us = -1};
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    /* Not with HTTP/2, where libcurl 7.88 holds back what does not fit a small buffer until the
     * next packet comes. */
    if (has_own_socket(transfer))
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)READ_BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    if (request->body.length > 0) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.data);
        curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)UPLOAD_BUFFER_BYTES);
    }
    configure_callbacks(transfer);
    configure_connection(transfer);
    if (transfer->context->trust)
        configure_tls(transfer);
}

void transfer_use_addresses(struct transfer *transfer, const char *resolver_entry)
{
    transfer->addresses = memory_checked(curl_slist_append(NULL, resolver_entry));
    curl_easy_setopt(transfer->easy, CURLOPT_RESOLVE, transfer->addresses);
}

enum http_ending transfer_failed_phase(const struct transfer *transfer, enum http_ending later)
{
    const struct http_times *times = &transfer->response.times;
    if (!transfer->shard)
        return HTTP_DNS_FAILED;
    if (times->sending_ns)
        return later;
    return times->handshaking_ns ? HTTP_TLS_FAILED : HTTP_CONNECT_FAILED;
}

enum http_ending transfer_ending(const struct transfer *transfer, CURLcode result)
{
    if (transfer->hung_up)
        return HTTP_COMPLETE;
    if (result == CURLE_COULDNT_RESOLVE_HOST || result == CURLE_COULDNT_RESOLVE_PROXY)
        return HTTP_DNS_FAILED;
    bool not_http = result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_WEIRD_SERVER_REPLY;
    return transfer_failed_phase(transfer, not_http ? HTTP_NOT_HTTP : HTTP_BROKEN);
}

const char *transfer_failure(const struct transfer *transfer, CURLcode result)
{
    if (transfer->abort_reason)
        return transfer->abort_reason;
    return transfer->failure[0] ? transfer->failure : curl_easy_strerror(result);
}

/* The value of the header's `index`th occurrence, or NULL. */
static const char *header_value(const struct transfer *transfer, const char *name, size_t index)
{
    struct curl_header *header = NULL;
    if (curl_easy_header(transfer->easy, name, index, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return NULL;
    return header->value;
}

/* Each hop on the way may add a line of its own; together they are one list. */
static const char *join_server_timings(struct transfer *transfer)
{
    struct buffer *joined = &transfer->server_timing;
    buffer_clear(joined);
    for (size_t i = 0;; i++) {
        const char *value = header_value(transfer, "Server-Timing", i);
        if (!value)
            return buffer_text(joined);
        if (i > 0)
            buffer_append_byte(joined, ',');
        buffer_append_text(joined, value);
    }
}

void transfer_complete_response(struct transfer *transfer)
{
    struct http_response *response = &transfer->response;
    long version = 0;
    curl_off_t retry_after_s = 0;
    read_status(transfer);
    curl_easy_getinfo(transfer->easy, CURLINFO_HTTP_VERSION, &version);
    curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    response->used_http2 = version == CURL_HTTP_VERSION_2_0;
    response->retry_after_ns = greatest(0, least(retry_after_s, LONGEST_RETRY_AFTER_S)) * SECOND_NS;
    response->server_timing = join_server_timings(transfer);
    const char *processing_ms = header_value(transfer, "openai-processing-ms", 0);
    response->processing_ms = processing_ms ? processing_ms : "";
}
