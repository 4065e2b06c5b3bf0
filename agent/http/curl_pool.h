/* agent/http/curl_pool.h: libcurl transfers on a libuv loop, spread over many small multi handles.
 *
 * Adding a transfer costs time in proportion to its multi handle's connections, so each holds only
 * a few. A new transfer takes the place that was freed last, where an idle connection waits. */
#pragma once

#include <curl/curl.h>
#include <uv.h>

#include "agent/http/socket_times.h"

enum {
    POOL_SHARD_TRANSFERS = 64
};

struct pool;
struct shard;

/* Gets a finished transfer's CURLOPT_PRIVATE. It must call pool_remove. */
typedef void pool_handler(void *transfer, CURLcode result);

/* Called between reads, for work that should not wait for the rest. It may add transfers. */
struct between_reads_hook {
    void (*handler)(void *owner);
    void *owner;
};

struct pool *pool_new(uv_loop_t *loop, pool_handler *on_done,
                      struct between_reads_hook between_reads);

/* Every transfer must have been removed. */
void pool_free(struct pool *pool);

struct shard *pool_add(struct pool *pool, CURL *easy);

/* Sends what was just added without waiting for the loop. The handler may be called. */
void pool_push(struct shard *shard);

/* Not from inside a libcurl callback. */
void pool_remove(struct shard *shard, CURL *easy);

/* What libcurl is working on, for its callbacks to ask. */
struct pool_turn {
    uint64_t number;      /* callbacks with the same number come from one read */
    curl_socket_t socket; /* CURL_SOCKET_BAD if a timer began it */
    const CURL *easy;     /* the last to ask for that socket; compare it, and never use it */
    struct socket_arrival arrival;
};

const struct pool_turn *pool_turn(const struct pool *pool);
