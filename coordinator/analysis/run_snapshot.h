/* coordinator/analysis/run_snapshot.h: opens a run as it stands at one moment, even while more of
 * it is being written. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/summary.h"
#include "coordinator/statistics/window.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/saved_summaries.h"

struct snapshot {
    sqlite3 *database; /* in one read transaction */
    struct stored_run *run;
    struct window window;    /* the whole run, unless it is changed before the summary is made */
    struct summary *summary; /* made when first asked for */

    struct run_fingerprint fingerprint; /* set by snapshot_find_saved_summary */
    json_t *summary_to_save;
};

/* `reference` is as for runs_find. Call snapshot_close whether or not these succeed. */
enum run_lookup snapshot_open(struct snapshot *snapshot, const char *store_path,
                              const char *reference, struct error *error);
bool snapshot_open_records_file(struct snapshot *snapshot, const char *path, struct error *error);

/* If a whole run that has ended was summarized, this saves its status and TTFTs, for lists.
 * It also saves the usual values that the summary was the first to work out, and the JSON
 * given to snapshot_save_summary. */
void snapshot_close(struct snapshot *snapshot);

/* Borrowed; NULL on failure. */
const struct summary *snapshot_summary(struct snapshot *snapshot, struct error *error);

/* The summary's JSON, if an earlier report saved it and nothing has changed since; else NULL. The
 * caller owns the result. */
json_t *snapshot_find_saved_summary(struct snapshot *snapshot);

/* Offers the JSON of snapshot_summary, after none was found. It must not change until the snapshot
 * is closed. */
void snapshot_save_summary(struct snapshot *snapshot, json_t *json);

/* From the summary, once it is made: a struct target_ttft for each target, and so none for a sweep.
 * The caller owns the result. */
GArray *snapshot_ttfts(const struct snapshot *snapshot);
