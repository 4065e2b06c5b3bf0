/* coordinator/analysis/run_snapshot.h: a run as it stood at one moment, even while more of it is
 * being written. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>

#include "common/error.h"
#include "coordinator/analysis/group.h"

struct snapshot {
    sqlite3 *database;
    json_t *run;
    struct window cut; /* the whole run, unless changed before the summary is made */
    json_t *summary;   /* made when first needed */
};

/* `reference` is as for run_rows_find. Call snapshot_close whether or not either succeeds. */
bool snapshot_open(struct snapshot *snapshot, const char *store_path, const char *reference,
                   struct error *error);
bool snapshot_open_records_file(struct snapshot *snapshot, const char *path, struct error *error);
void snapshot_close(struct snapshot *snapshot);

/* After a failure to open: whether the store could be read, and has no such run. */
bool snapshot_lacks_run(const struct snapshot *snapshot);

/* Borrowed; NULL on failure. */
json_t *snapshot_summary(struct snapshot *snapshot, struct error *error);
