/* agent/http/poller.h: decides when a measuring loop serves which of its ready sockets.
 *
 * A wake-up costs more than the read that follows it, and the kernel stamps what arrives. So a busy
 * loop reads its steady streams together, once a millisecond. No stamp repairs a late handshake or
 * upload, so those go before all else. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "agent/http/wake_clock.h"
#include "common/error.h"

struct poller;
struct socket_set;

/* Called after each socket is read, for work that should not wait until all the ready sockets have
 * been. It may add transfers. */
struct between_reads_hook {
    void (*handler)(void *owner);
    void *owner;
};

enum socket_priority {
    PRIORITY_FIRST,
    PRIORITY_AT_ONCE,
    PRIORITY_BATCHED,
    PRIORITY_COUNT,
};

struct socket_readiness {
    uint32_t events; /* EPOLLIN, EPOLLOUT or both; an error shows as both */
    struct ready_time since;
    int64_t
        empty_at_ns; /* when a poll last found it empty, unless it has been served since; or 0 */
};

/* Its owner fills in the first three members, and keeps it for as long as the loop runs. */
struct socket_watch {
    int socket;
    void (*on_ready)(void *owner, const struct socket_readiness *readiness);
    void *owner;

    struct socket_set *set; /* NULL while it is not watched */
    uint32_t events;
    int64_t joined_ns;
};

/* A loop has one poller, which is kept in its `data`, and all of its users give the same hook. */
struct poller *poller_acquire(uv_loop_t *loop, struct between_reads_hook between_reads,
                              struct error *error);
void poller_release(struct poller *poller);

/* Starts watching, or changes how. A socket that cannot be watched is never ready. */
void poller_watch(struct poller *poller, struct socket_watch *watch, uint32_t events,
                  enum socket_priority priority);

/* Call it before the socket is closed. */
void poller_unwatch(struct socket_watch *watch);

/* Whether there are enough reads for batches to save work. */
bool poller_is_busy(const struct poller *poller);

/* For a socket that is read although it was not reported. */
struct ready_time poller_ready_time(const struct poller *poller);

/* What to take off a `likely_ns`. It costs a system call. */
int64_t poller_core_wait_ns(const struct poller *poller);
