/* agent/http/curl_pool.h: libcurl transfers on a libuv loop, spread over many small multi handles,
 * called shards.
 *
 * Adding a transfer costs time in proportion to its multi handle's connections, so each shard holds
 * only a few. A new transfer takes the place that was freed last, whose shard has an idle
 * connection. */
#pragma once

#include <curl/curl.h>
#include <uv.h>

#include "agent/http/connection.h"

enum {
    POOL_SHARD_TRANSFERS = 64,

    /* libcurl visits every transfer of a readable socket, so an HTTP/2 connection carries only a
     * few. */
    POOL_STREAMS_PER_CONNECTION = 8
};

struct pool;
struct shard;

/* Gets a finished transfer's CURLOPT_PRIVATE. It must call pool_remove. */
typedef void pool_handler(void *transfer, CURLcode result);

struct pool *pool_new(uv_loop_t *loop, pool_handler *on_done,
                      struct between_reads_hook between_reads, struct error *error);

/* Every transfer must have been removed. */
void pool_free(struct pool *pool);

/* Room for one transfer, in the shard that this gives. */
struct shard *pool_take_place(struct pool *pool);
void pool_return_place(struct shard *shard);

/* While no place is taken: the shard of the one that would be taken after `place` others. */
struct shard *pool_shard_at(struct pool *pool, size_t place);

bool pool_has_been_used(const struct pool *pool);

void pool_add(struct shard *shard, CURL *easy);

/* Sends what was just added, without waiting for the loop. The pool's handler may be called. */
void pool_send_now(struct shard *shard);

/* Not from inside a libcurl callback. */
void pool_remove(struct shard *shard, CURL *easy);

/* For a socket that libcurl has just asked for. */
void pool_note_new_socket(struct pool *pool, int socket);

/* The socket must have been noted. The result lasts as long as the pool. */
struct connection *pool_connection(struct pool *pool, int socket);

/* One call into libcurl, for a socket that is ready or for a timer. libcurl's callbacks use it to
 * learn which socket they are reading. */
struct pool_pass {
    uint64_t number;               /* counts the passes */
    struct connection *connection; /* NULL in a timer's pass */
};

const struct pool_pass *pool_current_pass(const struct pool *pool);
