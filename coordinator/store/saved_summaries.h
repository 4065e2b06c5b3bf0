/* coordinator/store/saved_summaries.h: a cache of the whole-run summaries of large runs, as JSON.
 *
 * A summary is saved under a fingerprint of all that it was made from: the run as one read
 * transaction saw it, and this build of the program. It is found only under the same fingerprint,
 * so no writer has to remove it, and it may be saved at any time afterwards. A failure here only
 * means that the summary is made again. */
#pragma once

#include <sqlite3.h>

#include "coordinator/store/stored_run.h"

struct run_fingerprint {
    char text[65]; /* SHA-256, in hexadecimal; empty if the run's summary is not to be saved */
};

/* Call it in the transaction that read the run. A run that is small, or live, has none. */
struct run_fingerprint saved_summaries_fingerprint(sqlite3 *database, const struct stored_run *run);

/* The caller owns the result. NULL if there is none. */
json_t *saved_summaries_find(sqlite3 *database, int64_t run,
                             const struct run_fingerprint *fingerprint);

/* Ends the connection's read transaction. Replaces any other summary of the run. */
void saved_summaries_save(sqlite3 *database, int64_t run, const struct run_fingerprint *fingerprint,
                          const json_t *summary);
