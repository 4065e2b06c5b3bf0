/* agent/http/transfer.h: one request inside libcurl. Private to this folder: client.c decides when
 * a transfer starts and ends, and transfer.c sets up libcurl and follows its progress. */
#pragma once

#include <openssl/x509.h>
#include <sys/queue.h>

#include "agent/http/client.h"
#include "agent/http/curl_pool.h"
#include "common/event_loop.h"

/* Some servers, llama.cpp's among them, close the connection after each answer and do not say so.
 * A request sent in that moment would fail through no fault of the server's capacity. So the first
 * answer's connection is watched for a while, and if it closes, none is used twice. */
enum keep_alive {
    KEEP_ALIVE_UNTESTED,
    KEEP_ALIVE_WORKS,
    KEEP_ALIVE_BROKEN,
};

/* What every transfer to a target shares. */
struct transfer_context {
    const struct target *target;
    struct pool *pool;
    X509_STORE *trust; /* NULL when nothing uses TLS */
    enum keep_alive keep_alive;
};

struct transfer {
    const struct transfer_context *context;
    struct http_request request;
    struct http_response response;
    CURL *easy;
    struct curl_slist *addresses;
    struct buffer server_timing;
    char failure[CURL_ERROR_SIZE];
    const char *abort_reason; /* why we stopped libcurl ourselves */
    bool hung_up;
    size_t header_bytes;

    uint64_t first_pass;     /* the pool's pass in which libcurl first has it */
    uint64_t last_read_pass; /* the pass of the last read */
    struct socket_arrival arrival;
    int64_t read_ns; /* never decreases */

    /* Only client.c writes the rest. */
    struct http_client *client;
    struct shard *shard; /* NULL before and after libcurl has it */
    struct timer *timer;
    int64_t deadline_ns;
    int64_t draining_since_ns;
    int watched_socket; /* our duplicate, during a keep-alive test; else -1 */
    bool owner_was_notified;
    LIST_ENTRY(transfer) siblings;
};

/* Makes transfer->easy from the context and the request. */
void transfer_configure(struct transfer *transfer);
void transfer_use_addresses(struct transfer *transfer, const char *resolver_entry);

/* How a transfer that stops now has ended: a DNS, connect or TLS failure if it is still in that
 * phase, and otherwise `later`. */
enum http_ending transfer_failed_phase(const struct transfer *transfer, enum http_ending later);

/* For any result but CURLE_OK: how the transfer ended, and why in words. */
enum http_ending transfer_ending(const struct transfer *transfer, CURLcode result);
const char *transfer_failure(const struct transfer *transfer, CURLcode result);

/* Fills in the rest of the response from libcurl. */
void transfer_complete_response(struct transfer *transfer);

/* Defined in client.c. Acts on the owner's choice to drain, or to read for only a short time. */
void transfer_apply_action(struct transfer *transfer, enum http_read_action action);
