/* agent/http/client.h: timed HTTP requests to one target.
 *
 * A request that the server may have processed is never sent again, and none is redirected. It
 * takes nothing from the environment, such as a proxy. Every request ends exactly once, by its
 * deadline at the latest. */
#pragma once

#include <curl/curl.h>
#include <uv.h>

#include "agent/http/address_list.h"
#include "agent/http/curl_pool.h"
#include "common/plan/plan.h"

struct http_client;

enum http_ending {
    HTTP_COMPLETE,
    HTTP_BROKEN,
    HTTP_TIMED_OUT,
    HTTP_NOT_HTTP,
    HTTP_COMPRESSED, /* with any status; the owner got none of the body */
    HTTP_DNS_FAILED,
    HTTP_CONNECT_FAILED,
    HTTP_TLS_FAILED,
    HTTP_CANCELLED,
};

/* What the owner wants after a piece of the body. */
enum http_read_action {
    HTTP_READ_ON,
    HTTP_READ_ON_STEADILY, /* the first token has come, so a busy loop may read in batches */
    HTTP_READ_FOR_1_S,     /* give up if the body has not ended by then */
    HTTP_READ_FOR_100_MS,  /* likewise; neither extends an earlier deadline */
    HTTP_DRAIN,            /* nothing more is needed, but the connection is worth keeping */
    HTTP_HANG_UP,
};

/* Monotonic times; 0 for what did not happen. */
struct http_times {
    int64_t start_ns;
    int64_t resolved_ns;
    int64_t connecting_ns;
    int64_t handshaking_ns;
    int64_t sending_ns;
    int64_t sent_ns; /* the end of the upload; see upload_estimate.h */
    int64_t headers_ns;
};

/* Its strings are never NULL, and are borrowed for the callback. */
struct http_response {
    long status; /* 0 if none came */
    const char *content_type;
    struct http_times times;
    int64_t
        own_setup_ns; /* the agent's part of the time until sending_ns; 0 on a reused connection */
    int64_t own_upload_ns; /* the most by which the agent can have held the request's bytes back */
    int64_t rtt_us;        /* the socket's lowest, or -1 */

    /* Set at the end. */
    enum http_ending ending;
    const char *failure;
    bool used_http2;
    int64_t resends; /* after the server promised that it had not processed the request */
    int64_t retry_after_ns;
    const char *server_timing;
    const char *processing_ms;
    const char *backend_header; /* the value of the header that the target names */
    const char *server_address; /* "host:port" that was connected to, or tried; never a proxy's */
    struct span request_body;
    CURL *easy; /* for response_headers.h */
};

struct http_request {
    const char *method; /* NULL for a POST, or without a body a GET */
    const char *url;
    struct curl_slist *headers;      /* taken over */
    struct buffer body;              /* taken over */
    int64_t timeout_ns;              /* 0 for the target's */
    struct shard *new_connection_in; /* only to open a connection for later requests */
    int64_t connect_timeout_ns;      /* 0 for none but the target's timeout */
    bool accepts_compression;        /* of an answer that is not an HTTP error; it is not decoded */

    /* The time is the same for the pieces of one read. */
    enum http_read_action (*on_body)(void *owner, const struct http_response *response,
                                     struct span bytes, const struct read_time *time);
    /* May be called before http_client_send returns. It must not call the client. */
    void (*on_end)(void *owner, const struct http_response *response);
    void *owner;
    size_t owner_bytes; /* to prefetch before a read; may be 0 */
};

/* The target must outlive the client. */
struct http_client *http_client_new(uv_loop_t *loop, const struct target *target,
                                    struct between_reads_hook between_reads, struct error *error);

void http_client_send(struct http_client *client, const struct http_request *request);
void http_client_cancel_all(struct http_client *client);

struct opening_request {
    int64_t streams;     /* how many requests at once should each find a connection */
    int64_t deadline_ns; /* monotonic; none is begun after it */

    /* The URL and the sender must last until the opening has ended or is stopped. */
    const char *url; /* that of the target's requests */
    /* Gives a request that has its URL the target's headers, with its key or signature. */
    void (*set_headers)(const void *sender, struct http_request *request);
    const void *sender;
};

enum opening_problem {
    OPENING_NO_PROBLEM,
    OPENING_MET_QUOTA,
    OPENING_TIMED_OUT,
};

struct opening_result {
    int64_t connections; /* how many are open now; 0 if none was added */
    enum opening_problem problem;
};

typedef void opening_handler(void *owner, struct opening_result result);

/* Opens connections with requests that cost no tokens, as far as the server keeps them. The handler
 * is called once, from the loop. Send nothing else until then. */
void http_client_open_connections(struct http_client *client, const struct opening_request *request,
                                  opening_handler *handler, void *owner);

/* If an opening is under way, it ends, and its handler is not called. */
void http_client_stop_opening(struct http_client *client);

/* Some servers, llama.cpp's among them, close the connection after each answer and do not say so.
 * A request sent in that moment would fail through no fault of the server's capacity. So the first
 * answer's connection is watched for a while, and if it closes, none is used twice. */
enum keep_alive {
    KEEP_ALIVE_UNTESTED,
    KEEP_ALIVE_WORKS,
    KEEP_ALIVE_BROKEN,
};

/* What a client has found out about its server, for another client of the same target. */
struct http_learned {
    enum keep_alive keep_alive;
    bool leaves_bodies_open;
    struct address_list addresses;
};

struct http_learned http_client_learned(const struct http_client *client);
void http_client_adopt(struct http_client *client, const struct http_learned *learned);

/* If the latest 400 was about a client certificate: what to do, as the end of a sentence. Otherwise
 * empty. */
const char *http_client_certificate_advice(const struct http_client *client);

/* Ends as timed out each request that has had no byte of its body since that monotonic time. */
void http_client_time_out_silent(struct http_client *client, int64_t since_ns, const char *failure);

void http_client_free(struct http_client *client); /* cancels first; accepts NULL */
