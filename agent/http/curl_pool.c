#include "agent/http/curl_pool.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "common/event_loop.h"
#include "common/memory.h"

enum {
    EASY_HANDLE_BYTES = 5500, /* about; a prefetch past its end is harmless */
    CACHE_LINE_BYTES = 64
};

struct socket_watch {
    uv_poll_t poll;
    struct shard *shard;
    curl_socket_t socket;
    const CURL *easy;
    LIST_ENTRY(socket_watch) siblings;
};

struct shard {
    struct pool *pool;
    CURLM *multi;
    struct timer *timer;
    struct wakeup *after_reads;
    LIST_HEAD(, socket_watch) watches;
    struct shard *older;
};

/* Room for one transfer in a shard. */
struct vacancy {
    struct shard *shard;
};

struct pool {
    uv_loop_t *loop;
    pool_handler *on_done;
    struct between_reads_hook between_reads;
    struct pool_pass pass;
    struct clock_step_detector clock_steps;
    struct shard *newest;
    struct vacancy *vacancies; /* a stack */
    size_t place_count;
    size_t free_count;
    size_t free_capacity;
};

/* Makes one pass. `watch` is NULL if no socket caused it. */
static void run_shard(struct shard *shard, const struct socket_watch *watch, int events)
{
    struct pool *pool = shard->pool;
    curl_socket_t socket = watch ? watch->socket : CURL_SOCKET_TIMEOUT;
    int count = 0;
    pool->pass = (struct pool_pass){
        .number = pool->pass.number + 1,
        .socket = socket,
        .easy = watch ? watch->easy : NULL,
    };
    if (watch && (events & CURL_CSELECT_IN))
        pool->pass.arrival = socket_peek_arrival(socket, &pool->clock_steps);
    curl_multi_socket_action(shard->multi, socket, events, &count);
    for (;;) {
        CURLMsg *finished = curl_multi_info_read(shard->multi, &count);
        if (!finished)
            break;
        void *transfer = NULL;
        curl_easy_getinfo(finished->easy_handle, CURLINFO_PRIVATE, &transfer);
        pool->on_done(transfer, finished->data.result);
    }
}

/* With many streams, a transfer's state has left the processor's cache by its next token.
 * Prefetching all of it, while the system calls run, spares libcurl a cache miss for each line. */
static void prefetch_handle(const CURL *easy)
{
    for (size_t offset = 0; offset < EASY_HANDLE_BYTES; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)easy + offset);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct socket_watch *watch = poll->data;
    struct between_reads_hook between_reads = watch->shard->pool->between_reads;
    prefetch_handle(watch->easy);
    /* On a socket error libuv stops polling, but bytes may still wait before the reset. */
    if (status < 0) {
        events = UV_READABLE | UV_WRITABLE;
        uv_poll_start(poll, events, on_ready);
    }
    int readable = events & UV_READABLE ? CURL_CSELECT_IN : 0;
    int writable = events & UV_WRITABLE ? CURL_CSELECT_OUT : 0;
    run_shard(watch->shard, watch, readable | writable);
    between_reads.handler(between_reads.owner);
}

static void on_watch_closed(uv_handle_t *poll)
{
    free(poll->data);
}

static void close_watch(struct socket_watch *watch)
{
    LIST_REMOVE(watch, siblings);
    uv_close((uv_handle_t *)&watch->poll, on_watch_closed);
}

static struct socket_watch *open_watch(struct shard *shard, curl_socket_t socket)
{
    struct socket_watch *watch = memory_new(1, sizeof *watch);
    watch->shard = shard;
    watch->socket = socket;
    if (uv_poll_init_socket(shard->pool->loop, &watch->poll, socket) != 0) {
        free(watch);
        return NULL;
    }
    watch->poll.data = watch;
    LIST_INSERT_HEAD(&shard->watches, watch, siblings);
    curl_multi_assign(shard->multi, socket, watch);
    return watch;
}

static int on_socket_change(CURL *easy, curl_socket_t socket, int wanted, void *shard, void *known)
{
    struct socket_watch *watch = known;
    if (wanted == CURL_POLL_REMOVE) {
        if (watch)
            close_watch(watch);
        return 0;
    }
    if (!watch)
        watch = open_watch(shard, socket);
    /* A socket that cannot be watched costs its one transfer a timeout. */
    if (!watch)
        return 0;
    watch->easy = easy;
    int readable = wanted & CURL_POLL_IN ? UV_READABLE : 0;
    int writable = wanted & CURL_POLL_OUT ? UV_WRITABLE : 0;
    uv_poll_start(&watch->poll, readable | writable, on_ready);
    return 0;
}

void pool_send_now(struct shard *shard)
{
    run_shard(shard, NULL, 0);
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
                      struct between_reads_hook between_reads)
{
    struct pool *pool = memory_new(1, sizeof *pool);
    pool->loop = loop;
    pool->on_done = on_done;
    pool->between_reads = between_reads;
    pool->clock_steps.wall_lead_ns = clock_wall_lead_ns();
    return pool;
}

static void free_shard(struct shard *shard)
{
    curl_multi_setopt(shard->multi, CURLMOPT_SOCKETFUNCTION, NULL);
    while (!LIST_EMPTY(&shard->watches))
        close_watch(LIST_FIRST(&shard->watches));
    curl_multi_cleanup(shard->multi);
    timer_free(shard->timer);
    wakeup_free(shard->after_reads);
    free(shard);
}

void pool_free(struct pool *pool)
{
    while (pool->newest) {
        struct shard *shard = pool->newest;
        pool->newest = shard->older;
        free_shard(shard);
    }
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
