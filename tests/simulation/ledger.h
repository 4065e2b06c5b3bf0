/* tests/simulation/ledger.h: what really happened in one simulation, whatever its processes
 * believe. Each ledger_add_ call fails the test if it breaks a promise of the protocol. */
#pragma once

#include "common/wire/batch.h"
#include "tests/simulation/world.h"

struct ledger {
    GHashTable *conversations; /* that were sent */
    GPtrArray *batches;        /* that were spooled */
    size_t stored_batches;
    int64_t sent;
    int64_t unsent; /* as agents reported */
    double tokens;
    int64_t sent_by_successors;
};

extern struct ledger ledger;

void ledger_begin(void);
void ledger_end(void);

void ledger_add_request(int64_t conversation);

/* Takes over the batch's contents. Gives the number that stands for it in a spool or a message. */
size_t ledger_add_batch(struct batch batch);

/* From a body that holds such a number. */
const struct batch *ledger_find_batch(struct span body);
void ledger_add_stored(const struct batch *batch);

bool ledger_has_unstored_batches(void);
