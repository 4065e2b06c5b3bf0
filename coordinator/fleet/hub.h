/* coordinator/fleet/hub.h: the coordinator's end of every agent's link.
 *
 * It admits agents, answers their heartbeats, and stores and acknowledges their batches, whichever
 * run they are from. It outlives runs: each run's controller observes it while the run lasts. An
 * agent that reports a run which no observer drives is ordered to cancel that run. */
#pragma once

#include <sys/queue.h>

#include "common/address.h"
#include "common/wire/batch.h"
#include "common/wire/link.h"
#include "coordinator/fleet/admission.h"
#include "coordinator/fleet/agent_status.h"
#include "coordinator/fleet/departures.h"
#include "coordinator/store/writer_thread.h"

/* In place of a certificate's serial, for an agent inside this process. */
#define EMBEDDED_SERIAL "embedded"

struct hub;

enum peer_state {
    PEER_IN_HANDSHAKE,
    PEER_ADMITTED,
    PEER_REFUSED, /* its link stays open for a moment, so that it can read why */
};

/* One connection. An agent that dials again is a new peer, with the same agent.process. */
struct peer {
    struct hub *hub;
    uint64_t number; /* no other peer of this hub ever has it */
    struct link *link;
    bool is_embedded;
    enum peer_state state;
    int64_t deadline_ns; /* when it is dropped, unless it is admitted */
    struct agent_info agent;
    struct agent_status status;
    bool is_leaving;      /* it has said goodbye, and is given no more runs */
    bool is_revoked;      /* it is being cut off, because its invite has been revoked */
    size_t promised_jobs; /* runs that count on it, and that its heartbeats do not list yet */
    size_t uncommitted_batches;
    int64_t heartbeat_period_ns; /* that it was last asked for */
    TAILQ_ENTRY(peer) siblings;
};

/* What goes back in the echo of a heartbeat. */
struct heartbeat_reply {
    json_t *orders;
    int64_t period_ns; /* an observer may shorten it */
};

/* Every observer hears of every admitted peer, and ignores those that are not in its run. */
struct hub_observer {
    /* If the observer's run is among the heartbeat's jobs, append its order to the reply. Return
     * true if it is not, and the run counts on this agent. */
    bool (*on_heartbeat)(void *owner, struct peer *peer, const json_t *heartbeat,
                         struct heartbeat_reply *reply);
    /* Some observer called link_await_drain, and all that was queued has been sent. */
    void (*on_drained)(void *owner, struct peer *peer);
    /* The peer was refused, because its invite has been revoked. */
    void (*on_revoked)(void *owner, const struct peer *peer);
    /* A new batch is in the store. Return true if it belongs to the observer's run. */
    bool (*on_batch)(void *owner, const struct batch_key *key, const struct batch *batch);
    /* A batch, of whichever run, could not be stored. */
    void (*on_store_failure)(void *owner, const char *failure);
};

struct hub_settings {
    bool is_listening; /* on `address`, for agents in other processes */
    struct address address;
    const char *fleet_folder;               /* NULL for no TLS */
    const struct address *embedded_address; /* for agents inside this process, or NULL */

    /* A line for the log, as when an agent joins, leaves or is refused. May be NULL. */
    void (*on_note)(void *owner, const char *note);
    /* Records that are new in the store, of whichever run. May be NULL. */
    void (*on_records)(void *owner, const char *run_name, const struct record_list *records);
    /* Likewise, requests that were due and never started. May be NULL. */
    void (*on_unsent)(void *owner, const char *run_name, const char *target, const char *region,
                      int64_t count);
    /* An agent has been admitted, perhaps again after its link failed. May be NULL. */
    void (*on_joined)(void *owner, const struct peer *peer);
    /* An admitted agent's link has ended. `reason` is for people. May be NULL. */
    void (*on_left)(void *owner, const struct peer *peer, const char *reason);
    void *owner;
};

/* NULL on failure. */
struct hub *hub_new(uv_loop_t *loop, const struct hub_settings *settings, struct writer *writer,
                    struct error *error);

/* Free the writer first, so that the last batches are acknowledged. Accepts NULL. */
void hub_free(struct hub *hub);

/* Call neither from inside an observer's handler. */
void hub_observe(struct hub *hub, const struct hub_observer *observer, void *owner);
void hub_stop_observing(struct hub *hub, const void *owner);

/* Walks the admitted peers: pass NULL for the first, and get NULL after the last. A peer is
 * borrowed until the loop runs again. */
struct peer *hub_next_agent(struct hub *hub, struct peer *previous);

/* The admitted peer with that process id, or NULL. */
struct peer *hub_find_agent(struct hub *hub, const char *process);

size_t hub_agent_count(const struct hub *hub);

const struct departures *hub_departures(const struct hub *hub);

/* The runs that it has, or is about to get. */
static inline size_t peer_job_count(const struct peer *peer)
{
    return peer->status.job_count + peer->promised_jobs;
}

/* Its heartbeat is long overdue. */
bool hub_peer_is_silent(const struct peer *peer);

/* Where it dialled from, for people. */
const char *hub_peer_address(const struct peer *peer);
