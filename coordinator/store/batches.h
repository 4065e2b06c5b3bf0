/* coordinator/store/batches.h: stores a batch exactly once, whichever run it is from.
 *
 * The records, the events and the note of the batch's sequence go in one transaction. A record gets
 * the name and region that its agent had when the run was made, whatever the batch claims. */
#pragma once

#include <sqlite3.h>

#include "common/error.h"
#include "common/wire/batch.h"

struct incoming_batch {
    struct batch_key key;
    int64_t oldest_held;
    struct batch batch;

    /* Results. */
    bool source_is_known;
    int64_t run;
    char run_name[NAME_BYTES];
    enum batch_disposition verdict;
};

/* Call it inside a transaction. */
bool batches_store(sqlite3 *database, struct incoming_batch *intake, struct error *error);
