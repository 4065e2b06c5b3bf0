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

enum {
    MAX_METRIC_COLUMNS = 7
};

struct metric {
    const char *name;  /* in an SLO */
    const char *key;   /* in the summary */
    const char *title; /* in a report */
    enum metric_unit unit;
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
