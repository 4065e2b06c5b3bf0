#include "agent/http/transfer.h"

#include <openssl/ssl.h>
#include <stdio.h>
#include <string.h>

#include "agent/http/attempts.h"
#include "agent/http/kept_socket.h"
#include "agent/http/read_timing.h"
#include "agent/http/response_headers.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/url_origin.h"

enum {
    READ_BUFFER_BYTES = 4 * 1024, /* the largest part of a stream's memory */
    MAX_HEADER_BYTES = 256 * 1024,
    LEAST_UPLOAD_BUFFER_BYTES = 16 * 1024,
    MOST_UPLOAD_BUFFER_BYTES = 64 * 1024,
    SMALL_BODY_BYTES = 1024 /* with its headers, about one packet */
};

/* When a reused connection closes before any answer, libcurl sends the request again by itself. */
static bool refuse_second_attempt(struct transfer *transfer)
{
    if (!transfer->response.times.sending_ns)
        return false;
    transfer->attempt.abort_reason = "the server closed the connection without an answer";
    return true;
}

/* Moves the request's start to its first use of the network, so that libcurl's own set-up counts as
 * lag, and not as the server's time. Gives the time now. */
static int64_t note_network_activity(struct transfer *transfer)
{
    struct http_times *times = &transfer->response.times;
    int64_t now_ns = clock_monotonic_ns();
    if (!times->resolved_ns && !transfer->has_used_network &&
        pool_current_pass(transfer->context->pool)->number == transfer->attempt.first_pass)
        times->start_ns = now_ns;
    transfer->has_used_network = true;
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
    if (http2_must_reuse_connection(transfer)) {
        transfer->attempt.found_no_connection = true;
        return CURL_SOCKET_BAD;
    }
    if (socket_address_is_forbidden(&address->addr)) {
        transfer->attempt.abort_reason = "the host has a link-local address, which agents refuse";
        return CURL_SOCKET_BAD;
    }
    if (!transfer->response.times.connecting_ns)
        transfer->response.times.connecting_ns = note_network_activity(transfer);
    int opened = socket(address->family, address->socktype | SOCK_CLOEXEC, (int)address->protocol);
    if (opened >= 0) {
        pool_note_new_socket(transfer->context->pool, opened);
        socket_enable_timestamps(opened);
    }
    transfer->attempt.socket = opened;
    attempt_note_connecting(transfer);
    return opened;
}

/* It comes for an HTTPS proxy too, which so gets the same authorities and client certificate. */
static CURLcode on_tls_start(CURL *easy, void *context, void *argument)
{
    (void)easy;
    struct transfer *transfer = argument;
    if (!transfer->response.times.handshaking_ns)
        transfer->response.times.handshaking_ns = clock_monotonic_ns();
    attempt_note_connected(transfer);
    /* A stream then holds no buffer between its reads, and a read finds one in the cache. */
    SSL_CTX_set_mode((SSL_CTX *)context, SSL_MODE_RELEASE_BUFFERS);
    if (SSL_CTX_set1_verify_cert_store((SSL_CTX *)context, transfer->context->trust) != 1)
        return CURLE_SSL_CACERT_BADFILE;
    certificate_demand_watch(&transfer->context->certificate_demand, context);
    const struct client_certificate *certificate = transfer->context->client_certificate;
    if (certificate && SSL_CTX_use_cert_and_key(context, certificate->own, certificate->key,
                                                certificate->issuers, true) != 1) {
        transfer->attempt.abort_reason =
            "this machine's OpenSSL finds the key or a signature of `client_cert` too weak";
        return CURLE_SSL_CERTPROBLEM;
    }
    return CURLE_OK;
}

/* A small request is at the server after one trip, unless it follows another stream's bytes. */
static bool may_upload_slowly(const struct transfer *transfer)
{
    return transfer->request.body.length > SMALL_BODY_BYTES || !has_own_socket(transfer);
}

static void note_connection(struct transfer *transfer, int local_port, const char *remote_address)
{
    struct transfer_context *context = transfer->context;
    struct attempt *attempt = &transfer->attempt;
    attempt_note_connected(transfer);
    if (attempt->socket >= 0) {
        socket_table_add(&context->sockets, attempt->socket, local_port);
        transfer->response.own_setup_ns =
            connection_end_setup(pool_connection(context->pool, attempt->socket));
    } else {
        attempt->socket = socket_table_find(&context->sockets, local_port, remote_address);
    }
    if (may_upload_slowly(transfer))
        attempt->upload =
            upload_watch_new(context->loop, attempt->socket, transfer->request.body.length);
}

/* Later versions of libcurl do not check a connection that was used within the last second. */
static bool reuses_closed_connection(const struct transfer *transfer)
{
    return has_own_socket(transfer) && !transfer->response.times.connecting_ns &&
           transfer->attempt.socket >= 0 && kept_socket_was_closed(transfer->attempt.socket);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature. */
static int on_sending(void *argument, char *remote, char *local, int remote_port, int local_port)
{
    (void)local;
    (void)remote_port;
    struct transfer *transfer = argument;
    if (refuse_second_attempt(transfer))
        return CURL_PREREQFUNC_ABORT;
    note_connection(transfer, local_port, remote);
    if (reuses_closed_connection(transfer)) {
        transfer->attempt.found_closed_connection = true;
        return CURL_PREREQFUNC_ABORT;
    }
    transfer->response.times.sending_ns = note_network_activity(transfer);
    transfer->written_ns = transfer->response.times.sending_ns;
    transfer->written_pass = pool_current_pass(transfer->context->pool)->number;
    return CURL_PREREQFUNC_OK;
}

/* The time since the last write is the agent's own, but for a wait until the socket was ready. */
static void count_own_upload_time(struct transfer *transfer)
{
    const struct pool_pass *pass = pool_current_pass(transfer->context->pool);
    int64_t now_ns = clock_monotonic_ns();
    int64_t since_ns = transfer->written_ns;
    if (pass->number != transfer->written_pass)
        since_ns = pass->connection ? greatest(since_ns, pass->connection->ready_ns) : now_ns;
    transfer->response.own_upload_ns += now_ns - since_ns;
    transfer->written_ns = now_ns;
    transfer->written_pass = pass->number;
}

static int on_progress(void *argument, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive;
    (void)received;
    (void)to_send;
    struct transfer *transfer = argument;
    struct http_times *times = &transfer->response.times;
    if (!times->sending_ns || times->sent_ns)
        return 0;
    count_own_upload_time(transfer);
    if ((size_t)sent >= transfer->request.body.length) {
        times->sent_ns = clock_monotonic_ns();
        curl_easy_setopt(transfer->attempt.easy, CURLOPT_NOPROGRESS, 1L);
        if (transfer->attempt.upload)
            upload_watch_written(transfer->attempt.upload);
    }
    return 0;
}

void transfer_end_upload(struct transfer *transfer)
{
    struct http_times *times = &transfer->response.times;
    if (!transfer->attempt.upload)
        return;
    int64_t end_ns = upload_watch_end(transfer->attempt.upload);
    transfer->attempt.upload = NULL;
    if (times->sent_ns)
        times->sent_ns = greatest(times->sending_ns, end_ns);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature. */
static size_t on_header(char *line, size_t size, size_t count, void *argument)
{
    (void)line;
    struct transfer *transfer = argument;
    struct http_times *times = &transfer->response.times;
    if (times->sending_ns && !times->headers_ns) {
        times->headers_ns = transfer_time_read(transfer).at_ns;
        transfer_end_upload(transfer);
    }
    /* libcurl keeps every line, and sets no limit on trailers. */
    transfer->attempt.header_bytes += size * count;
    if (transfer->attempt.header_bytes <= MAX_HEADER_BYTES)
        return size * count;
    transfer->attempt.abort_reason = "the answer has over 256 KiB of headers";
    return 0;
}

static void read_status(struct transfer *transfer)
{
    const char *content_type = NULL;
    curl_easy_getinfo(transfer->attempt.easy, CURLINFO_RESPONSE_CODE, &transfer->response.status);
    curl_easy_getinfo(transfer->attempt.easy, CURLINFO_CONTENT_TYPE, &content_type);
    transfer->response.content_type = content_type ? content_type : "";
}

/* A compressor holds tokens back, and its output may happen to contain parts of the plain text. So
 * such a body is neither decoded nor passed on. */
static bool refuse_compressed_body(struct transfer *transfer)
{
    const char *codings = response_compression(transfer->attempt.easy);
    bool is_success = transfer->response.status / 100 == 2;
    if (!codings || (transfer->request.accepts_compression && is_success))
        return false;
    buffer_format(&transfer->compression_failure,
                  "the answer (HTTP %ld) is compressed with %.40s, which ttfleet does not read; "
                  "turn compression off for this path in the server or its gateway, "
                  "and set no Accept-Encoding header",
                  transfer->response.status, codings);
    transfer->attempt.abort_reason = transfer->compression_failure.data;
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature. */
static size_t on_body(char *bytes, size_t size, size_t count, void *argument)
{
    struct transfer *transfer = argument;
    struct span piece = {bytes, size * count};
    if (transfer->draining_since_ns || piece.length == 0)
        return piece.length;
    struct read_time time = transfer_time_read(transfer);
    if (transfer->response.status == 0) {
        read_status(transfer);
        certificate_demand_note_answer(&transfer->context->certificate_demand,
                                       transfer->response.status, piece);
        if (refuse_compressed_body(transfer))
            return 0;
    }
    enum http_read_action action =
        transfer->request.on_body(transfer->request.owner, &transfer->response, piece, &time);
    transfer->hung_up = action == HTTP_HANG_UP;
    if (action == HTTP_READ_ON_STEADILY)
        transfer_note_steady_read(transfer, &time);
    else if (action != HTTP_READ_ON && action != HTTP_HANG_UP)
        transfer_apply_action(transfer, action);
    return transfer->hung_up ? 0 : piece.length;
}

static void configure_callbacks(struct transfer *transfer)
{
    CURL *easy = transfer->attempt.easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->attempt.failure);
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
    CURL *easy = transfer->attempt.easy;
    if (!transfer->context->target->fresh_connections)
        curl_easy_setopt(easy, CURLOPT_SHARE, transfer->context->tls_sessions);
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, on_tls_start);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, transfer);
}

int64_t transfer_connect_time_left_ns(const struct transfer *transfer)
{
    int64_t limit_ns = transfer->request.connect_timeout_ns;
    int64_t since_ns = transfer->response.times.connecting_ns;
    if (!limit_ns)
        return NEVER_NS;
    return since_ns ? since_ns + limit_ns - clock_monotonic_ns() : limit_ns;
}

static void configure_connection(struct transfer *transfer)
{
    CURL *easy = transfer->attempt.easy;
    const struct target *target = transfer->context->target;
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    /* Empty texts keep libcurl from reading the proxy variables of the environment. */
    curl_easy_setopt(easy, CURLOPT_PROXY, target->proxy);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    if (transfer->request.connect_timeout_ns) {
        int64_t left_ms = transfer_connect_time_left_ns(transfer) / MILLISECOND_NS;
        curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)greatest(1, left_ms));
    }
    if (target->fresh_connections || transfer->context->keep_alive == KEEP_ALIVE_BROKEN) {
        transfer->needs_new_connection = true;
        curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    }
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)transfer->needs_new_connection);
    if (target->fresh_connections)
        curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
}

/* Each write costs a call into libcurl, and the buffer stays until the answer has ended. */
static long upload_buffer_bytes(const struct buffer *body)
{
    int64_t quarter = (int64_t)body->length / 4;
    return (long)greatest(LEAST_UPLOAD_BUFFER_BYTES, least(MOST_UPLOAD_BUFFER_BYTES, quarter));
}

void transfer_configure(struct transfer *transfer)
{
    const struct http_request *request = &transfer->request;
    CURL *easy = memory_checked(curl_easy_init());
    transfer->attempt = (struct attempt){.easy = easy, .socket = -1};
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    /* Not with HTTP/2, where libcurl 7.88 holds back what does not fit a small buffer until the
     * next packet comes. */
    if (has_own_socket(transfer))
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)READ_BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    if (request->body.length > 0) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.data);
        curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, upload_buffer_bytes(&request->body));
    }
    configure_callbacks(transfer);
    configure_connection(transfer);
    if (transfer->context->target->http2)
        http2_configure(transfer);
    else
        curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    if (transfer->context->trust)
        configure_tls(transfer);
}

enum http_ending transfer_failed_phase(const struct transfer *transfer, enum http_ending later)
{
    const struct http_times *times = &transfer->response.times;
    if (!transfer->attempt.shard)
        return HTTP_DNS_FAILED;
    if (times->sending_ns)
        return later;
    return times->handshaking_ns ? HTTP_TLS_FAILED : HTTP_CONNECT_FAILED;
}

static enum certificate_blame judge_certificate(const struct transfer *transfer, CURLcode result)
{
    const struct http_times *times = &transfer->response.times;
    /* libcurl 7.88 may reuse a connection that was reset just after its handshake. */
    bool was_connected = times->handshaking_ns || times->sending_ns;
    if (!was_connected || times->headers_ns)
        return CERTIFICATE_NOT_TO_BLAME;
    return certificate_demand_judge(&transfer->context->certificate_demand, result,
                                    transfer->attempt.failure);
}

const char *transfer_advice(const struct transfer *transfer, CURLcode result)
{
    return certificate_demand_advice(judge_certificate(transfer, result),
                                     transfer->context->target);
}

enum http_ending transfer_ending(const struct transfer *transfer, CURLcode result)
{
    if (transfer->hung_up)
        return HTTP_COMPLETE;
    if (result == CURLE_COULDNT_RESOLVE_HOST || result == CURLE_COULDNT_RESOLVE_PROXY)
        return HTTP_DNS_FAILED;
    if (transfer->compression_failure.length > 0)
        return HTTP_COMPRESSED;
    if (judge_certificate(transfer, result) == CERTIFICATE_IS_TO_BLAME)
        return HTTP_TLS_FAILED;
    bool not_http = result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_WEIRD_SERVER_REPLY;
    return transfer_failed_phase(transfer, not_http ? HTTP_NOT_HTTP : HTTP_BROKEN);
}

const char *transfer_failure(const struct transfer *transfer, CURLcode result)
{
    if (transfer->attempt.abort_reason)
        return transfer->attempt.abort_reason;
    return transfer->attempt.failure[0] ? transfer->attempt.failure : curl_easy_strerror(result);
}

/* A reused connection may lead to another address than a new one would. Empty if the lookup
 * failed. */
static const char *first_hop_address(const struct transfer *transfer)
{
    const struct url_origin *first_hop = &transfer->context->first_hop;
    const char *connected = NULL;
    curl_easy_getinfo(transfer->attempt.easy, CURLINFO_PRIMARY_IP, &connected);
    if (connected && connected[0])
        return connected;
    return first_hop->is_literal ? first_hop->host : transfer->attempt.address;
}

static const char *server_address(struct transfer *transfer)
{
    const char *address = first_hop_address(transfer);
    if (transfer->context->target->proxy[0] || !address[0])
        return "";
    snprintf(transfer->server_address, sizeof transfer->server_address,
             strchr(address, ':') ? "[%s]:%s" : "%s:%s", address,
             transfer->context->first_hop.port);
    return transfer->server_address;
}

static const char *backend_header(struct transfer *transfer)
{
    const char *name = transfer->context->target->backend_header;
    return name[0] ? response_header_join(transfer->attempt.easy, name, &transfer->backend_header)
                   : "";
}

void transfer_complete_response(struct transfer *transfer)
{
    struct http_response *response = &transfer->response;
    CURL *easy = transfer->attempt.easy;
    long version = 0;
    transfer_end_upload(transfer);
    read_status(transfer);
    curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
    response->used_http2 = version == CURL_HTTP_VERSION_2_0;
    response->retry_after_ns = response_retry_after_ns(easy);
    response->server_timing = response_header_join(easy, "Server-Timing", &transfer->server_timing);
    response->processing_ms = response_header(easy, "openai-processing-ms");
    response->backend_header = backend_header(transfer);
    response->server_address = server_address(transfer);
    response->request_body = buffer_span(&transfer->request.body);
    response->easy = easy;
}
