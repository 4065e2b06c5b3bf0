/* agent/control/batch_sender.h: keeps each batch until the coordinator says that it is stored.
 *
 * It also delivers what earlier processes left in the state folder. */
#pragma once

#include "agent/control/outbox.h"
#include "common/wire/link.h"

struct batch_sender {
    const char *folder;
    struct spool *own; /* NULL without a folder */
    struct outbox outbox;
    struct adoption *adoptions;
    struct link *link; /* borrowed; NULL while there is none */
};

/* Call batch_sender_fini whether or not it succeeds. */
bool batch_sender_init(struct batch_sender *batch_sender, const char *folder, const char *process,
                       struct error *error);
void batch_sender_fini(struct batch_sender *batch_sender);

/* False if the spool cannot be written; the batch is then kept in memory, and still sent. */
bool batch_sender_take(struct batch_sender *batch_sender, const struct batch_key *key,
                       struct span body, struct error *error);

void batch_sender_set_link(struct batch_sender *batch_sender, struct link *link);
void batch_sender_on_acknowledgement(struct batch_sender *batch_sender, const json_t *fields);

/* Sends what the window allows. Call it now and then, so that it can send again. */
void batch_sender_send(struct batch_sender *batch_sender);
