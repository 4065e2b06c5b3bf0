/* coordinator/run/progress.h: how far a run has come, for the live view and the API. */
#pragma once

#include "coordinator/run/roster.h"
#include "coordinator/run/run_state.h"

struct progress;

/* The roster and the state must outlive it. Both may gain participants, in regions that they
 * have. */
struct progress *progress_new(const struct roster *roster, const struct run_state *state);

/* For a resumed run, before any record is added: carries on from those that are stored. They are
 * counted on libuv's pool, and until then the description says so. */
void progress_resume(struct progress *progress, uv_loop_t *loop, const char *store_path,
                     const struct stored_run *run);

void progress_free(struct progress *progress); /* accepts NULL */

void progress_add(struct progress *progress, const struct record_list *records);

/* {"fraction", "text", "in_flight", "errors", "rows"}, with the rows of live_counts_describe. Each
 * row also has its region's "state": sending, silent, lost or ended. One that is silent or lost has
 * no percentiles. The caller owns the result. */
json_t *progress_describe(const struct progress *progress);
