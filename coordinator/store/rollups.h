/* coordinator/store/rollups.h: keeps the rollup of each run, as bytes that analysis/rollup.h
 * explains.
 *
 * A rollup is only a cache. The store's triggers drop it when its run changes, and one that was
 * made before such a change is not saved. So a rollup that is there is right. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "common/buffer.h"
#include "common/error.h"

enum {
    MAX_ROLLUP_METRICS = 16,
    NO_ROLLUP_METRIC = -1,
};

/* A zeroed struct is empty. */
struct encoded_rollup {
    int64_t run;
    struct buffer stamp; /* the state of the run that it was made from */
    struct buffer counts;
    struct buffer sketches[MAX_ROLLUP_METRICS];
};

void encoded_rollup_fini(struct encoded_rollup *rollup);

/* The rollups of one version, through one connection; any others count as missing. */
struct rollups;

/* NULL on failure. Free it before closing the connection. */
struct rollups *rollups_new(sqlite3 *database, int version, struct error *error);
void rollups_free(struct rollups *rollups); /* accepts NULL */

/* The runs that overlap those Unix times, have ended and lack one, as int64_t, newest first. `name`
 * may be NULL for any. NULL on failure. */
GArray *rollups_list_missing(struct rollups *rollups, const char *name, int64_t from_us,
                             int64_t to_us, struct error *error);

/* Replaces the `counts` of `rollup`, and its sketches of that one metric. The counts are left empty
 * if the run has no rollup. */
bool rollups_read(struct rollups *rollups, int64_t run, int metric, struct encoded_rollup *rollup,
                  struct error *error);

/* Sets the stamp from the run. Call it in the snapshot that the rollup is made in. */
bool rollups_stamp(struct rollups *rollups, struct encoded_rollup *rollup, struct error *error);

/* Ends the snapshot, and saves them in one short transaction, after waiting at most `wait_ms` for
 * another writer. From then on, the connection's commits do not wait for the disk. */
bool rollups_save(struct rollups *rollups, const struct encoded_rollup *items, size_t count,
                  int wait_ms, struct error *error);

/* For a run that is being deleted. */
bool rollups_delete(sqlite3 *database, int64_t run, struct error *error);
