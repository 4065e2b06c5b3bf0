/* coordinator/run/participant_link.h: the messages that a run sends to one participant: its share,
 * the attachment, new keys, and its orders. */
#pragma once

#include "coordinator/run/key_refresher.h"
#include "coordinator/run/roster.h"
#include "coordinator/run/share_use.h"

/* What the controller has sent to one participant, and received from it. */
struct participant_link {
    const struct participant *participant;
    struct participant_state *state;
    struct share_use use;

    uint64_t stored_write;      /* its row is stored once this many writes have finished */
    uint64_t share_peer_number; /* the peer that its share was sent to, or 0 */
    struct attachment_cursor attachment_sent;
    int64_t clock_sampled_ns;
    json_t *readiness; /* what its preflight found, for each target; NULL until it has told */
    bool has_sent_heartbeat;
    bool has_noted_obstacle; /* to the takeover of its share */
};

/* What all participants of a run are told. */
struct run_terms {
    const char *key;
    const struct plan *plan;
    const struct spec *spec;
    const struct run_state *state;
    const struct key_refresher *keys; /* NULL unless they change */
};

/* Sends it once on each connection. An agent ignores a share that it already has. */
void participant_send_share(struct participant_link *link, const struct run_terms *terms,
                            struct peer *peer);

/* The attachment goes one chunk each time that the link drains, so that the replies to heartbeats
 * are not stuck behind a large file. */
void participant_send_next_chunk(struct participant_link *link, const struct run_terms *terms,
                                 struct peer *peer);

/* Sends the current keys, unless it has them. `job` is its entry in a heartbeat, or NULL. */
void participant_send_keys(const struct participant_link *link, const struct run_terms *terms,
                           struct peer *peer, const json_t *job);

/* The message that gives it the run's order; one that was given up on is told to cancel instead.
 * The caller owns the result, and is taken to send it. */
json_t *participant_order(struct participant_link *link, const struct run_terms *terms,
                          enum run_order order);

/* Whether the entry in its agent's heartbeat is for this participant, and not for an earlier one.
 */
bool participant_owns_job(const struct participant_link *link, const json_t *job);

/* From its entry in a heartbeat, which may be NULL. */
struct job_report job_report_from_json(const json_t *job);
