/* coordinator/statistics/metric.h: the one table of what is measured for each request.
 *
 * The summary, the terminal report, SLO rules, gates and `history` all work from it.
 * docs/metrics.md defines each metric. */
#pragma once

#include "common/record.h"

/* In the order of the reports. */
enum metric_id {
    METRIC_TTFT,
    METRIC_TTFT_FROM_DUE,
    METRIC_TTFA,
    METRIC_TPOT,
    METRIC_ITL,
    METRIC_E2E,
    METRIC_E2E_FROM_DUE,
    METRIC_TOKENS_PER_S,
    METRIC_LAG,
    METRIC_INPUT_TOKENS,
    METRIC_OUTPUT_TOKENS,
    METRIC_COUNT,
};

enum metric_unit {
    UNIT_MILLISECONDS,
    UNIT_PER_SECOND, /* the one unit where more is faster */
    UNIT_TOKENS,
};

/* Which requests have a metric. Those that send documents ask for embeddings or a ranking. */
enum metric_scope {
    SCOPE_ALL,
    SCOPE_GENERATION,
    SCOPE_DOCUMENTS,
};

enum {
    MAX_METRIC_COLUMNS = 7
};

struct metric {
    const char *name;  /* in an SLO */
    const char *key;   /* in the summary */
    const char *title; /* in a report */
    enum metric_unit unit;
    enum metric_scope scope;
    bool waits_for_start; /* timed from the request's start, so an open loop's SLO adds the lag */

    /* NAN where the record has none. NULL for the gaps between tokens, which are pooled. */
    double (*value)(const struct record *record);

    /* The record's columns that it is computed from, NULL-terminated. An analysis reads from the
     * store only the columns that something has named. */
    const char *columns[MAX_METRIC_COLUMNS + 1];
};

extern const struct metric METRICS[METRIC_COUNT];

/* By name or key; NULL if there is none. */
const struct metric *metric_named(const char *name);

bool metric_applies(const struct metric *metric, bool sends_documents);

/* How long a user waits for anything at all, which is what reports lead with: TTFT, or end-to-end
 * time where an answer comes whole. */
enum metric_id metric_of_wait(bool sends_documents, bool is_from_due);

/* The same of one request, from its start; UNKNOWN if it got nothing. It reads "ttft_us" and
 * "e2e_us". */
static inline int64_t record_wait_us(const struct record *record)
{
    return record->ttft_us == UNKNOWN ? record->e2e_us : record->ttft_us;
}

/* Whether it was answered with vectors or scores, and so has no tokens. It reads the same. */
static inline bool record_has_whole_answer(const struct record *record)
{
    return record->ttft_us == UNKNOWN && record->e2e_us != UNKNOWN;
}
