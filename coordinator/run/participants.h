/* coordinator/run/participants.h: the participants of one run, as its controller keeps them: their
 * places in the roster and the state machine, their links, and their rows in the store.
 *
 * It also hands a share that one of them has left to another agent of its region. */
#pragma once

#include "coordinator/run/participant_link.h"
#include "coordinator/store/run_writer.h"

struct participants {
    struct hub *hub;
    struct roster *roster;
    struct run_state *state;
    struct run_writer *run_writer;
    bool stores_shares; /* so that they can be handed on after a restart */

    struct participant_link *links; /* in the roster's order */
    int64_t takeover_count;
};

/* Set the members above `links` first; the state must have the roster's count. */
void participants_init(struct participants *participants);
void participants_fini(struct participants *participants);

/* For a new run: writes their rows, and those of the regions that have no agent. `regions` has
 * the expected ones as keys, or is NULL. */
void participants_save(struct participants *participants, json_t *regions);

/* For a resumed run, after roster_restore_state. */
void participants_restore(struct participants *participants, const struct stored_run *run);

/* NULL while the participant is not connected. */
struct peer *participants_peer_of(const struct participants *participants,
                                  const struct participant_link *link);

/* The latest participant that the agent has been, or NULL. */
struct participant_link *participants_link_of(const struct participants *participants,
                                              const struct peer *peer);

/* Takes in which processes the agent's heartbeat proves to be dead. */
void participants_note_deaths(struct participants *participants, const json_t *heartbeat);

enum takeover_obstacle participants_find_obstacle(const struct participants *participants,
                                                  const struct participant_link *link,
                                                  int64_t now_ns);

/* For an agent that has no job in this run: makes it the successor of a participant of its region,
 * if there is one whose share it may take over. Gives its link, or NULL. Other links move. */
struct participant_link *participants_try_takeover(struct participants *participants,
                                                   const struct peer *peer, int64_t now_ns);
