#include "agent/http/curl_pool.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "common/clock.h"
#include "common/event_loop.h"
#include "common/memory.h"

struct shard {
    struct pool *pool;
    CURLM *multi;
    struct timer *timer;
    struct wakeup *after_reads;
    bool has_work_now; /* libcurl has asked for a pass without delay */
    struct shard *older;
};

/* Room for one transfer in a shard. */
struct vacancy {
    struct shard *shard;
};

struct connection_slot {
    struct connection *connection;
};

struct pool {
    uv_loop_t *loop;
    pool_handler *on_done;
    struct poller *poller;
    struct connection_slot *by_socket;
    size_t socket_capacity;
    struct pool_pass pass;
    struct connection *made_in_pass; /* or NULL */
    struct clock_step_detector clock_steps;
    struct shard *newest;
    struct vacancy *vacancies; /* a stack */
    size_t place_count;
    size_t free_count;
    size_t free_capacity;
};

static void end_first_turn(struct pool *pool)
{
    if (pool->made_in_pass)
        connection_end_turn(pool->made_in_pass);
    pool->made_in_pass = NULL;
}

static void call_libcurl(struct shard *shard, curl_socket_t socket, int events)
{
    int running = 0;
    shard->has_work_now = false;
    curl_multi_socket_action(shard->multi, socket, events, &running);
    end_first_turn(shard->pool);
}

static void report_finished(struct shard *shard)
{
    for (;;) {
        int remaining = 0;
        CURLMsg *finished = curl_multi_info_read(shard->multi, &remaining);
        if (!finished)
            break;
        void *transfer = NULL;
        curl_easy_getinfo(finished->easy_handle, CURLINFO_PRIVATE, &transfer);
        shard->pool->on_done(transfer, finished->data.result);
    }
}

static void begin_pass(struct pool *pool, struct connection *connection)
{
    pool->pass = (struct pool_pass){.number = pool->pass.number + 1, .connection = connection};
}

static void on_ready(void *argument, const struct socket_readiness *readiness)
{
    struct connection *connection = argument;
    struct shard *shard = connection->shard;
    int readable = readiness->events & EPOLLIN ? CURL_CSELECT_IN : 0;
    int writable = readiness->events & EPOLLOUT ? CURL_CSELECT_OUT : 0;
    begin_pass(shard->pool, connection);
    connection_begin_turn(connection, readiness, &shard->pool->clock_steps);
    call_libcurl(shard, connection->watch.socket, readable | writable);
    /* With HTTP/2, what one stream has read for the others is handed over in further calls. */
    for (int i = 0; shard->has_work_now && i < POOL_STREAMS_PER_CONNECTION; i++)
        call_libcurl(shard, CURL_SOCKET_TIMEOUT, 0);
    connection_end_turn(connection);
    report_finished(shard);
}

struct connection *pool_connection(struct pool *pool, int socket)
{
    size_t known = pool->socket_capacity;
    pool->by_socket = memory_grow(pool->by_socket, &pool->socket_capacity, (size_t)socket + 1,
                                  sizeof *pool->by_socket);
    memset(pool->by_socket + known, 0, (pool->socket_capacity - known) * sizeof *pool->by_socket);
    struct connection_slot *slot = &pool->by_socket[socket];
    if (!slot->connection) {
        slot->connection = memory_new(1, sizeof *slot->connection);
        slot->connection->poller = pool->poller;
        slot->connection->watch = (struct socket_watch){
            .socket = socket, .on_ready = on_ready, .owner = slot->connection};
    }
    return slot->connection;
}

void pool_note_new_socket(struct pool *pool, int socket)
{
    end_first_turn(pool);
    pool->made_in_pass = pool_connection(pool, socket);
    connection_begin_setup(pool->made_in_pass);
}

static int on_socket_change(CURL *easy, curl_socket_t socket, int wanted, void *argument,
                            void *assigned)
{
    (void)assigned;
    struct shard *shard = argument;
    struct connection *connection = pool_connection(shard->pool, socket);
    if (wanted == CURL_POLL_REMOVE) {
        connection_unwatch(connection);
        return 0;
    }
    connection->shard = shard;
    connection->easy = easy;
    uint32_t readable = wanted & CURL_POLL_IN ? EPOLLIN : 0;
    uint32_t writable = wanted & CURL_POLL_OUT ? EPOLLOUT : 0;
    connection_watch(connection, readable | writable);
    return 0;
}

void pool_send_now(struct shard *shard)
{
    begin_pass(shard->pool, NULL);
    call_libcurl(shard, CURL_SOCKET_TIMEOUT, 0);
    report_finished(shard);
}

static void on_reads_done(void *shard)
{
    pool_send_now(shard);
}

/* A pass made now would read what waits in the sockets without its kernel timestamp. A wakeup runs
 * only after the loop has served the sockets that are already ready. */
static void on_timer(void *argument)
{
    struct shard *shard = argument;
    wakeup_signal(shard->after_reads);
}

static int on_timer_change(CURLM *multi, long delay_ms, void *argument)
{
    (void)multi;
    struct shard *shard = argument;
    shard->has_work_now = delay_ms == 0;
    if (delay_ms < 0)
        timer_stop(shard->timer);
    else
        timer_start(shard->timer, delay_ms * MILLISECOND_NS);
    return 0;
}

void pool_return_place(struct shard *shard)
{
    struct pool *pool = shard->pool;
    pool->vacancies[pool->free_count++].shard = shard;
}

/* At the bottom of the stack, so that the connections that are open are used first. */
static void add_vacancies(struct shard *shard)
{
    struct pool *pool = shard->pool;
    pool->place_count += POOL_SHARD_TRANSFERS;
    pool->vacancies = memory_grow(pool->vacancies, &pool->free_capacity, pool->place_count,
                                  sizeof *pool->vacancies);
    memmove(pool->vacancies + POOL_SHARD_TRANSFERS, pool->vacancies,
            pool->free_count * sizeof *pool->vacancies);
    pool->free_count += POOL_SHARD_TRANSFERS;
    for (int i = 0; i < POOL_SHARD_TRANSFERS; i++)
        pool->vacancies[i].shard = shard;
}

static void add_shard(struct pool *pool)
{
    struct shard *shard = memory_new(1, sizeof *shard);
    shard->pool = pool;
    shard->multi = memory_checked(curl_multi_init());
    shard->timer = timer_new(pool->loop, on_timer, shard);
    shard->after_reads = wakeup_new(pool->loop, on_reads_done, shard);
    shard->older = pool->newest;
    pool->newest = shard;
    curl_multi_setopt(shard->multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(shard->multi, CURLMOPT_SOCKETDATA, shard);
    curl_multi_setopt(shard->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(shard->multi, CURLMOPT_TIMERDATA, shard);
    curl_multi_setopt(shard->multi, CURLMOPT_MAXCONNECTS, (long)POOL_SHARD_TRANSFERS);
    curl_multi_setopt(shard->multi, CURLMOPT_MAX_CONCURRENT_STREAMS,
                      (long)POOL_STREAMS_PER_CONNECTION);
    add_vacancies(shard);
}

struct pool *pool_new(uv_loop_t *loop, pool_handler *on_done,
                      struct between_reads_hook between_reads, struct error *error)
{
    struct poller *poller = poller_acquire(loop, between_reads, error);
    if (!poller)
        return NULL;
    struct pool *pool = memory_new(1, sizeof *pool);
    pool->loop = loop;
    pool->on_done = on_done;
    pool->poller = poller;
    pool->clock_steps.wall_lead_ns = clock_wall_lead_ns();
    return pool;
}

static void free_shard(struct shard *shard)
{
    curl_multi_setopt(shard->multi, CURLMOPT_SOCKETFUNCTION, NULL);
    curl_multi_cleanup(shard->multi);
    timer_free(shard->timer);
    wakeup_free(shard->after_reads);
    free(shard);
}

static void free_connections(struct pool *pool)
{
    for (size_t i = 0; i < pool->socket_capacity; i++) {
        struct connection *connection = pool->by_socket[i].connection;
        if (connection)
            connection_unwatch(connection);
        free(connection);
    }
    free(pool->by_socket);
}

void pool_free(struct pool *pool)
{
    free_connections(pool);
    while (pool->newest) {
        struct shard *shard = pool->newest;
        pool->newest = shard->older;
        free_shard(shard);
    }
    poller_release(pool->poller);
    free(pool->vacancies);
    free(pool);
}

struct shard *pool_shard_at(struct pool *pool, size_t place)
{
    while (pool->free_count <= place)
        add_shard(pool);
    return pool->vacancies[pool->free_count - 1 - place].shard;
}

struct shard *pool_take_place(struct pool *pool)
{
    struct shard *shard = pool_shard_at(pool, 0);
    pool->free_count--;
    return shard;
}

bool pool_has_been_used(const struct pool *pool)
{
    return pool->newest != NULL;
}

void pool_add(struct shard *shard, CURL *easy)
{
    curl_multi_add_handle(shard->multi, easy);
}

void pool_remove(struct shard *shard, CURL *easy)
{
    curl_multi_remove_handle(shard->multi, easy);
}

const struct pool_pass *pool_current_pass(const struct pool *pool)
{
    return &pool->pass;
}
