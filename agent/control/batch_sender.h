/* agent/control/batch_sender.h: keeps each batch until the coordinator says that it is stored.
 *
 * It also delivers what earlier processes left in the state folder. */
#pragma once

#include "agent/control/outbox.h"
#include "common/wire/link.h"

struct courier {
    const char *folder;
    struct spool *own; /* NULL without a folder */
    struct outbox outbox;
    struct adoption *adoptions;
    struct link *link; /* borrowed; NULL while there is none */
};

/* Call courier_fini whether or not it succeeds. */
bool courier_init(struct courier *courier, const char *folder, const char *process,
                  struct error *error);
void courier_fini(struct courier *courier);

/* False if the spool cannot be written; the batch is then kept in memory, and still sent. */
bool courier_take(struct courier *courier, const struct batch_key *key, struct span body,
                  struct error *error);

void courier_set_link(struct courier *courier, struct link *link);
void courier_on_acknowledgement(struct courier *courier, const json_t *fields);

/* Sends what the window allows. Call it now and then, so that it can send again. */
void courier_send(struct courier *courier);
