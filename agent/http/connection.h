/* agent/http/connection.h: what is known about each of a pool's sockets: how it is watched, when
 * its bytes arrived, and how much of its set-up was the agent's own time. */
#pragma once

#include <curl/curl.h>

#include "agent/http/arrival.h"
#include "agent/http/poller.h"

struct shard;

struct memory_range {
    const void *start;
    size_t bytes;
};

struct connection {
    struct socket_watch watch;
    struct poller *poller;
    struct shard *shard;
    const CURL *easy;              /* its last user; may be freed, so only compare it */
    struct memory_range states[2]; /* what else a read will touch; only ever prefetched */
    bool is_batched;
    struct arrival_state arrival;

    int64_t ready_ns; /* since when the agent could have begun its latest turn */
    bool is_setting_up;
    int64_t own_setup_ns;
    int64_t own_since_ns; /* since when it is the agent's turn; 0 while it is the server's */
    int64_t last_turn_end_ns;
};

/* For a socket that has just been made. It is the agent's turn. */
void connection_begin_setup(struct connection *connection);

/* Gives how much of the set-up was the agent's turn. */
int64_t connection_end_setup(struct connection *connection);

/* `events` is EPOLLIN, EPOLLOUT, both or 0. */
void connection_watch(struct connection *connection, uint32_t events);
void connection_unwatch(struct connection *connection);

/* Whether its reads may wait for a batch, if the loop is busy. It holds until it is unwatched. */
void connection_allow_batches(struct connection *connection, bool allows);

/* Call these around each time that libcurl serves it. */
void connection_begin_turn(struct connection *connection, const struct socket_readiness *readiness,
                           struct clock_step_detector *clock_steps);
void connection_end_turn(struct connection *connection);

/* Call it after each read; `is_its_turn` is false if libcurl was called for something else. */
struct read_time connection_time_read(struct connection *connection, bool is_its_turn);
