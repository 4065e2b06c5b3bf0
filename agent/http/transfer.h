/* agent/http/transfer.h: one request inside libcurl. Private to this folder: client.c decides when
 * a transfer starts and ends, attempts.c whether it is handed to libcurl again, and transfer.c sets
 * up libcurl and follows its progress. */
#pragma once

#include <openssl/x509.h>
#include <sys/queue.h>

#include "agent/http/address_list.h"
#include "agent/http/certificate_demand.h"
#include "agent/http/client.h"
#include "agent/http/curl_pool.h"
#include "agent/http/http2.h"
#include "agent/http/socket_table.h"
#include "agent/http/upload_watch.h"
#include "common/client_certificate.h"
#include "common/event_loop.h"
#include "common/url_origin.h"

/* What every transfer to a target shares. */
struct transfer_context {
    uv_loop_t *loop;
    const struct target *target;
    struct pool *pool;
    X509_STORE *trust;                             /* NULL when nothing uses TLS */
    CURLSH *tls_sessions;                          /* likewise */
    struct client_certificate *client_certificate; /* may be NULL */
    struct certificate_demand certificate_demand;
    enum keep_alive keep_alive;
    struct url_origin first_hop;   /* the server, or the proxy */
    struct address_list addresses; /* of the first hop; empty if that is a literal address */
    struct socket_table sockets;
    LIST_HEAD(, transfer) transfers; /* all but those that wait for a lookup */
};

/* One handing of the request to libcurl. */
struct attempt {
    CURL *easy;
    struct shard *shard; /* NULL before and after libcurl has it */
    uint64_t first_pass; /* the pool's pass in which libcurl first has it */

    char address[INET6_ADDRSTRLEN]; /* for a new connection */
    struct curl_slist *resolve_list;
    int64_t connecting_ns;
    struct timer *connect_timer; /* only while it connects to a host with several addresses */
    bool found_no_connection;    /* see http2_must_reuse_connection */
    bool found_closed_connection;
    int socket; /* -1 if it is not known */

    struct upload_watch *upload; /* only until the answer begins */
    struct http2_stream stream;
    size_t header_bytes;
    char failure[CURL_ERROR_SIZE];
    const char *abort_reason; /* why we stopped libcurl ourselves */
};

struct transfer {
    struct transfer_context *context;
    struct http_request request;
    struct http_response response;
    struct attempt attempt;
    bool has_used_network;
    bool needs_new_connection;
    size_t closed_connections_found;
    size_t addresses_tried;
    size_t addresses_failed_in_a_row; /* by refusing, not by staying silent */

    struct buffer server_timing;
    struct buffer backend_header;
    char server_address[INET6_ADDRSTRLEN + sizeof "[]:65535"];
    struct buffer compression_failure; /* empty unless the body was refused for that */
    bool hung_up;
    int64_t written_ns;     /* when libcurl last wrote a part of the request */
    uint64_t written_pass;  /* and in which of the pool's passes */
    int64_t steady_read_ns; /* the last read after which the owner allowed batches, or 0 */
    bool is_fast;           /* its reads have come too close together for batches */
    int64_t read_ns;        /* never decreases */

    /* Only client.c writes the rest. */
    struct http_client *client;
    struct timer *timer;
    int64_t deadline_ns;
    int64_t draining_since_ns;
    int watched_socket; /* our duplicate, during a keep-alive test; else -1 */
    bool owner_was_notified;
    LIST_ENTRY(transfer) siblings;
};

/* Makes a new transfer->attempt from the context and the request. */
void transfer_configure(struct transfer *transfer);

/* What is left of the request's limit on connecting, over all addresses. */
int64_t transfer_connect_time_left_ns(const struct transfer *transfer);

/* Stops following the upload, and sets the time at which it ended. */
void transfer_end_upload(struct transfer *transfer);

/* How a transfer that stops now has ended: a DNS, connect or TLS failure if it is still in that
 * phase, and otherwise `later`. */
enum http_ending transfer_failed_phase(const struct transfer *transfer, enum http_ending later);

/* For any result but CURLE_OK: how the transfer ended, and why in words. */
enum http_ending transfer_ending(const struct transfer *transfer, CURLcode result);
const char *transfer_failure(const struct transfer *transfer, CURLcode result);

/* What the user should do about that failure, as the end of a sentence; may be empty. */
const char *transfer_advice(const struct transfer *transfer, CURLcode result);

/* Fills in the rest of the response from libcurl. */
void transfer_complete_response(struct transfer *transfer);

/* Defined in client.c. Acts on the owner's choice to drain, or to read for only a short time. */
void transfer_apply_action(struct transfer *transfer, enum http_read_action action);
