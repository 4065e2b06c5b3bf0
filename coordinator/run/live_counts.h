/* coordinator/run/live_counts.h: a run's requests that have ended, counted for each target in each
 * region. No I/O. */
#pragma once

#include "common/record.h"
#include "coordinator/run/roster.h"

struct live_counts {
    struct live_row *rows;
    size_t row_count;
    bool sends_documents;
    int64_t failed;
};

/* With a row for each target in each region of the roster, to which it keeps no pointer. */
void live_counts_init(struct live_counts *counts, const struct roster *roster);
void live_counts_fini(struct live_counts *counts);

/* Ignores a record that has no row. */
void live_counts_add(struct live_counts *counts, const struct record *record);

/* Adds the counts of requests that ended before any of these. */
void live_counts_add_earlier(struct live_counts *counts, const struct live_counts *earlier);

/* [{"region", "target", "ended", "failed", "recent", "last_answer_s", "ttft_p50_ms",
 * "ttft_p95_ms"}], and for embeddings or rerank "e2e_p50_ms" and "e2e_p95_ms". The percentiles are
 * of each row's latest successful requests that ended in the minute before `now_us`, which counts
 * from the run's start; "recent" is their number. The caller owns the result. */
json_t *live_counts_describe(const struct live_counts *counts, int64_t now_us);
