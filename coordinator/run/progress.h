/* coordinator/run/progress.h: how far a run has come, for the live view and the API. */
#pragma once

#include "coordinator/run/roster.h"
#include "coordinator/run/run_state.h"

struct progress;

/* The roster and the state must outlive it. `measured` is how many requests are stored already. */
struct progress *progress_new(const struct roster *roster, const struct run_state *state,
                              int64_t measured);
void progress_free(struct progress *progress); /* accepts NULL */

void progress_add(struct progress *progress, const struct record_list *records);

/* {"fraction", "text", "in_flight", "errors", "rows": [{"region", "target", "ended", "failed",
 * "ttft_p50_ms", "ttft_p95_ms"}]}. The percentiles are of each row's latest successful requests.
 * The caller owns the result. */
json_t *progress_describe(const struct progress *progress);
