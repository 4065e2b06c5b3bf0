#include "agent/http/opener.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/http/kept_socket.h"
#include "agent/http/response_headers.h"
#include "common/clock.h"
#include "common/memory.h"

enum {
    MOST_AT_ONCE = 128, /* the smallest queue of new connections that servers commonly have */
    MOST_BODY_BYTES = 64 * 1024
};

static const int64_t REQUEST_TIMEOUT_NS = 5 * SECOND_NS;

/* After a 429, so that the load does not meet a refusal that was caused here. */
static const int64_t LEAST_QUOTA_PAUSE_NS = SECOND_NS;

enum opening_method {
    BY_OPTIONS,
    BY_MODEL_LIST,
};

enum opening_phase {
    OPENING_TRIAL,
    OPENING_WATCHING_TRIAL,
    OPENING_REST,
    OPENING_OVER, /* it waits for the requests in flight */
};

struct opener {
    struct http_client *client;
    struct transfer_context *context;
    struct opening_request request;
    opening_handler *handler;
    void *owner;
    struct timer *timer;

    enum opening_method method;
    enum opening_phase phase;
    int watched_socket; /* our duplicate of the trial's; else -1 */
    enum opening_problem problem;
    int64_t pause_ns;

    int64_t streams_per_connection;
    int64_t wanted;
    int64_t already_open; /* by the client's earlier requests */
    int64_t next;         /* the number of the next connection to open */
    int64_t in_flight;
    int64_t opened;
};

struct opening {
    struct opener *opener;
    size_t body_bytes;
};

static bool is_sent_without_key(const char *header)
{
    static const char *const starts[] = {"Host:", "User-Agent:", "X-Request-Id:", NULL};
    for (const char *const *start = starts; *start; start++) {
        if (strncasecmp(header, *start, strlen(*start)) == 0)
            return true;
    }
    return false;
}

/* Any header of the user's may hold a key. */
static void remove_keys(struct http_request *request)
{
    struct curl_slist *kept = NULL;
    for (const struct curl_slist *line = request->headers; line; line = line->next) {
        if (is_sent_without_key(line->data))
            kept = memory_checked(curl_slist_append(kept, line->data));
    }
    curl_slist_free_all(request->headers);
    request->headers = kept;
}

static enum http_read_action on_body(void *argument, const struct http_response *response,
                                     struct span bytes, const struct read_time *time)
{
    (void)response;
    (void)time;
    struct opening *opening = argument;
    opening->body_bytes += bytes.length;
    return opening->body_bytes > MOST_BODY_BYTES ? HTTP_HANG_UP : HTTP_READ_ON;
}

/* Gateways take a run of these for an attack or an outage. */
static bool is_refusal(long status)
{
    return status == 401 || status == 403 || status == 407 || status >= 500;
}

static void note_quota_header(void *is_counted, const char *name, const char *value)
{
    (void)value;
    if (strcasestr(name, "ratelimit") || strcasestr(name, "rate-limit"))
        *(bool *)is_counted = true;
}

static bool is_counted_by_quota(const struct http_response *response)
{
    bool is_counted = response->status == 429;
    response_headers_visit(response->easy, note_quota_header, &is_counted);
    return is_counted;
}

static void try_other_method(struct opener *opener)
{
    opener->phase = opener->method == BY_OPTIONS ? OPENING_TRIAL : OPENING_OVER;
    opener->method = BY_MODEL_LIST;
    opener->next = opener->already_open;
}

/* A connection that a refused trial leaves open stays in the pool, and is not counted. */
static void end_trial(struct opener *opener, const struct http_response *response)
{
    if (!is_refusal(response->status))
        opener->watched_socket = kept_socket_duplicate(response->easy);
    if (opener->watched_socket >= 0)
        opener->phase = OPENING_WATCHING_TRIAL;
    else
        try_other_method(opener);
}

static void note_problem(struct opener *opener, const struct http_response *response)
{
    if (response->status == 429) {
        opener->problem = OPENING_MET_QUOTA;
        opener->pause_ns = greatest(LEAST_QUOTA_PAUSE_NS, response->retry_after_ns);
    } else if (response->ending == HTTP_TIMED_OUT && opener->problem == OPENING_NO_PROBLEM) {
        opener->problem = OPENING_TIMED_OUT;
    }
}

static void on_end(void *argument, const struct http_response *response)
{
    struct opening *opening = argument;
    struct opener *opener = opening->opener;
    bool was_reached = response->ending == HTTP_COMPLETE || response->ending == HTTP_BROKEN;
    free(opening);
    opener->in_flight--;
    note_problem(opener, response);
    bool may_go_on = was_reached && !is_counted_by_quota(response);
    if (may_go_on && opener->phase == OPENING_TRIAL)
        end_trial(opener, response);
    else if (may_go_on && !is_refusal(response->status) && kept_socket(response->easy) >= 0)
        opener->opened++;
    else
        opener->phase = OPENING_OVER;
    timer_start(opener->timer, opener->phase == OPENING_WATCHING_TRIAL ? KEEP_ALIVE_TEST_NS : 0);
}

static void open_next(struct opener *opener)
{
    struct opening *opening = memory_new(1, sizeof *opening);
    opening->opener = opener;
    size_t place = (size_t)(opener->next++ * opener->streams_per_connection);
    struct http_request request = {
        .method = opener->method == BY_OPTIONS ? "OPTIONS" : NULL,
        .url = opener->method == BY_OPTIONS ? opener->request.url
                                            : opener->context->target->models_url,
        .timeout_ns = least(REQUEST_TIMEOUT_NS, opener->context->target->timeout_ns),
        .new_connection_in = pool_shard_at(opener->context->pool, place),
        .accepts_compression = true,
        .on_body = on_body,
        .on_end = on_end,
        .owner = opening,
    };
    opener->request.set_headers(opener->request.sender, &request);
    if (opener->method == BY_OPTIONS)
        remove_keys(&request);
    opener->in_flight++;
    http_client_send(opener->client, &request);
}

static void end_watching_trial(struct opener *opener)
{
    bool was_closed = kept_socket_was_closed(opener->watched_socket);
    close(opener->watched_socket);
    opener->watched_socket = -1;
    if (was_closed) {
        try_other_method(opener);
        return;
    }
    opener->opened++;
    opener->phase = OPENING_REST;
}

/* The number in flight doubles with each round of answers, so a refusal stops it early. */
static bool may_open_next(const struct opener *opener)
{
    bool has_room =
        (opener->phase == OPENING_TRIAL && opener->in_flight == 0) ||
        (opener->phase == OPENING_REST && opener->in_flight < least(opener->opened, MOST_AT_ONCE));
    return has_room && opener->next < opener->wanted &&
           clock_monotonic_ns() < opener->request.deadline_ns;
}

static void finish(struct opener *opener)
{
    int64_t pause_ns = least(opener->pause_ns, opener->request.deadline_ns - clock_monotonic_ns());
    opener->pause_ns = 0;
    if (pause_ns > 0) {
        timer_start(opener->timer, pause_ns);
        return;
    }
    int64_t connections = opener->opened ? opener->already_open + opener->opened : 0;
    opener->handler(opener->owner, (struct opening_result){connections, opener->problem});
}

static void advance(void *argument)
{
    struct opener *opener = argument;
    if (opener->phase == OPENING_WATCHING_TRIAL)
        end_watching_trial(opener);
    /* A request that ends at once has planned the next call. */
    bool has_sent = may_open_next(opener);
    while (may_open_next(opener))
        open_next(opener);
    if (!has_sent && opener->in_flight == 0)
        finish(opener);
}

struct opener *opener_start(struct http_client *client, struct transfer_context *context,
                            const struct opening_request *request, opening_handler *handler,
                            void *owner)
{
    int64_t streams_per_connection = context->target->http2 ? POOL_STREAMS_PER_CONNECTION : 1;
    bool reuses = !context->target->fresh_connections && context->keep_alive != KEEP_ALIVE_BROKEN;
    int64_t already_open = pool_has_been_used(context->pool);
    struct opener *opener = memory_new(1, sizeof *opener);
    *opener = (struct opener){
        .client = client,
        .context = context,
        .request = *request,
        .handler = handler,
        .owner = owner,
        .timer = timer_new(context->loop, advance, opener),
        .phase = reuses ? OPENING_TRIAL : OPENING_OVER,
        .watched_socket = -1,
        .streams_per_connection = streams_per_connection,
        .wanted = (request->streams + streams_per_connection - 1) / streams_per_connection,
        .already_open = already_open,
        .next = already_open,
    };
    timer_start(opener->timer, 0);
    return opener;
}

void opener_free(struct opener *opener)
{
    if (!opener)
        return;
    if (opener->watched_socket >= 0)
        close(opener->watched_socket);
    timer_free(opener->timer);
    free(opener);
}
