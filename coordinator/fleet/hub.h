/* coordinator/fleet/hub.h: the coordinator's end of every link.
 *
 * It admits agents, answers their probes, and stores and acknowledges their batches, from whichever
 * run. It outlives runs: one is driven through it by an observer. Load for a run that nobody
 * drives is cancelled. */
#pragma once

#include <sys/queue.h>

#include "common/wire/address.h"
#include "common/wire/batch.h"
#include "common/wire/link.h"
#include "coordinator/fleet/admission.h"
#include "coordinator/store/writer.h"

struct hub;

enum peer_state {
    PEER_APPLYING,
    PEER_ADMITTED,
    PEER_REFUSED, /* it stays a moment, so that it can read why */
};

struct peer {
    struct hub *hub;
    uint64_t number;
    struct link *link;
    enum peer_state state;
    int64_t deadline_ns;
    struct applicant agent;

    bool has_clock;
    int64_t clock_offset_ns;
    int64_t clock_error_ns;
    bool is_busy;
    size_t batches_in_store;
    TAILQ_ENTRY(peer) siblings;
};

struct hub_observer {
    /* `jobs` is the probe's. Append to `orders` one for each job that is the observer's. */
    void (*on_probe)(void *owner, struct peer *peer, const json_t *jobs, json_t *orders);
    void (*on_drained)(void *owner, struct peer *peer);
    void (*on_revoked)(void *owner, const struct peer *peer);
    /* A new batch is in the store. */
    void (*on_batch)(void *owner, const struct batch_key *key, const struct batch *batch);
    void (*on_store_failure)(void *owner, const char *failure);
};

struct hub_settings {
    struct address address;
    const char *fleet_folder; /* NULL for no TLS */

    /* Comings, goings and refusals, for the operator. May be NULL. */
    void (*on_note)(void *owner, const char *note);
    void *owner;
};

struct hub *hub_new(uv_loop_t *loop, const struct hub_settings *settings, struct writer *writer,
                    struct error *error);

/* Free the writer first, so that the last batches are acknowledged. Accepts NULL. */
void hub_free(struct hub *hub);

/* NULL stops observing. */
void hub_observe(struct hub *hub, const struct hub_observer *observer, void *owner);

/* The admitted peers, starting from NULL. A peer is borrowed until the loop runs again. */
struct peer *hub_next_agent(struct hub *hub, struct peer *previous);
struct peer *hub_find_agent(struct hub *hub, const char *process);
