/* coordinator/statistics/metric.h: the one table of what is measured for each request.
 *
 * The summary, the reports and the SLO rules all work from it. docs/metrics.md defines each. */
#pragma once

#include "common/record.h"

enum metric_unit {
    UNIT_MILLISECONDS,
    UNIT_PER_SECOND, /* the one unit where more is faster */
    UNIT_TOKENS,
};

struct metric {
    const char *name;  /* in an SLO */
    const char *key;   /* in the summary */
    const char *title; /* in a report */
    enum metric_unit unit;
    bool waits_for_start; /* an open loop's SLO adds the lag to it */

    /* NAN where the record has none. NULL for the gaps between tokens, which are pooled. */
    double (*value)(const struct record *record);
};

enum {
    METRIC_COUNT = 10
};

extern const struct metric METRICS[METRIC_COUNT];

/* By name or key; NULL if there is none. */
const struct metric *metric_named(const char *name);
