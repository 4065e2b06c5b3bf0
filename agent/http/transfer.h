/* agent/http/transfer.h: one request inside libcurl. Private to this folder: client.c decides when
 * a transfer starts and ends, and transfer.c sets up libcurl and follows its progress. */
#pragma once

#include <openssl/x509.h>
#include <sys/queue.h>

#include "agent/http/client.h"
#include "agent/http/pool.h"
#include "common/timer.h"

/* What every transfer to a target shares. */
struct route {
    const struct target *target;
    struct pool *pool;
    X509_STORE *trust; /* NULL when nothing uses TLS */
};

struct transfer {
    const struct route *route;
    struct http_request request;
    struct http_response response;
    CURL *easy;
    struct curl_slist *addresses;
    char failure[CURL_ERROR_SIZE];
    const char *refusal; /* why we stopped libcurl ourselves */
    bool hung_up;

    uint64_t read_number;
    int64_t read_ns;

    /* The client's. */
    struct http_client *client;
    struct shard *shard; /* NULL while it waits for DNS */
    struct timer *timer;
    int64_t draining_since_ns;
    bool reported;
    LIST_ENTRY(transfer) siblings;
};

/* Makes transfer->easy from the route and the request. */
void transfer_configure(struct transfer *transfer);
void transfer_use_addresses(struct transfer *transfer, const char *resolver_entry);

/* The ending for a transfer that stops now: the phase that it is in, or else `later`. */
enum http_ending transfer_failed_phase(const struct transfer *transfer, enum http_ending later);
enum http_ending transfer_ending(const struct transfer *transfer, CURLcode result);

/* Fills in the rest of the response from libcurl. */
void transfer_complete_response(struct transfer *transfer);

/* Defined by the client: the owner wants something other than to read on. */
void transfer_on_wish(struct transfer *transfer, enum http_next next);
