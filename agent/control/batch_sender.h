/* agent/control/batch_sender.h: sends batches of results to the coordinator, and keeps each one
 * until it is acknowledged as stored.
 *
 * It also delivers the spools that earlier processes left in the state folder. */
#pragma once

#include "agent/control/outbox.h"
#include "common/wire/link.h"

struct batch_sender {
    const char *folder;
    struct spool *own_spool; /* NULL without a folder */
    struct outbox outbox;
    struct adopted_spool *adopted_spools;
    json_t *dead_processes; /* the ids of the latest whose spools it has adopted and delivered */
    struct link *link;      /* borrowed; NULL while there is none */
};

/* Call batch_sender_fini whether or not it succeeds. */
bool batch_sender_init(struct batch_sender *sender, const char *folder, const char *process,
                       struct error *error);
void batch_sender_fini(struct batch_sender *sender);

/* False if the spool cannot be written; the batch is then kept in memory, and still sent. */
bool batch_sender_add(struct batch_sender *sender, const struct batch_key *key, struct span body,
                      struct error *error);

void batch_sender_set_link(struct batch_sender *sender, struct link *link);
void batch_sender_on_acknowledgement(struct batch_sender *sender, const json_t *fields);

/* Sends as many batches as the window allows. Call it periodically, so that unacknowledged batches
 * are sent again. */
void batch_sender_send(struct batch_sender *sender);
