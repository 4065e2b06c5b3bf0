/* coordinator/fleet/hub.h: the coordinator's end of every link.
 *
 * It admits agents, answers their probes, and stores and acknowledges their batches, from whichever
 * run. It outlives runs: each is driven through it by an observer. Load for a run that nobody
 * drives is cancelled. */
#pragma once

#include <sys/queue.h>

#include "common/address.h"
#include "common/wire/batch.h"
#include "common/wire/link.h"
#include "coordinator/fleet/admission.h"
#include "coordinator/fleet/agent_status.h"
#include "coordinator/store/writer_thread.h"

/* In place of a certificate's serial, for an agent inside this process. */
#define EMBEDDED_SERIAL "embedded"

struct hub;

enum peer_state {
    PEER_APPLYING,
    PEER_ADMITTED,
    PEER_REFUSED, /* it stays a moment, so that it can read why */
};

struct peer {
    struct hub *hub;
    uint64_t number; /* no other link to this hub ever has it */
    struct link *link;
    enum peer_state state;
    int64_t deadline_ns; /* when it is dropped, unless it is admitted */
    const struct gate *gate;
    struct applicant agent;
    struct agent_status vitals;
    size_t batches_in_store; /* that await their commit */
    TAILQ_ENTRY(peer) siblings;
};

struct hub_observer {
    /* `jobs` is the probe's. Append to `orders` one for each job that is the observer's. */
    void (*on_heartbeat)(void *owner, struct peer *peer, const json_t *jobs, json_t *orders);
    void (*on_drained)(void *owner, struct peer *peer);
    void (*on_revoked)(void *owner, const struct peer *peer);
    /* A new batch is in the store. True if it is of the observer's run. */
    bool (*on_batch)(void *owner, const struct batch_key *key, const struct batch *batch);
    void (*on_store_failure)(void *owner, const char *failure);
};

struct hub_settings {
    bool is_listening;
    struct address address;
    const char *fleet_folder;               /* NULL for no TLS */
    const struct address *embedded_address; /* for agents inside this process, or NULL */

    /* Comings, goings and refusals, for the operator. May be NULL. */
    void (*on_note)(void *owner, const char *note);
    /* Records that are new in the store, of whichever run. May be NULL. */
    void (*on_records)(void *owner, const char *run_name, const struct record_list *records);
    void *owner;
};

struct hub *hub_new(uv_loop_t *loop, const struct hub_settings *settings, struct writer *writer,
                    struct error *error);

/* Free the writer first, so that the last batches are acknowledged. Accepts NULL. */
void hub_free(struct hub *hub);

/* Neither is for use inside an observer's handler. */
void hub_observe(struct hub *hub, const struct hub_observer *observer, void *owner);
void hub_stop_observing(struct hub *hub, const void *owner);

/* The admitted peers, starting from NULL. A peer is borrowed until the loop runs again. */
struct peer *hub_next_agent(struct hub *hub, struct peer *previous);
struct peer *hub_find_agent(struct hub *hub, const char *process);

/* Where it dialled from, in words for the operator. */
const char *hub_peer_address(const struct peer *peer);
