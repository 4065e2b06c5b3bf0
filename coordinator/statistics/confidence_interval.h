/* coordinator/statistics/confidence_interval.h: 95% intervals for a percentile, and for its change.
 *
 * Requests that share a queue are correlated, and the textbook interval is then far too narrow. So
 * the run is cut into blocks of time, and the spread between the blocks gives an effective sample
 * size, which is never above the real one. docs/analysis.md has the coverage. */
#pragma once

#include "coordinator/statistics/samples.h"

enum interval_quality {
    INTERVAL_GIVEN,
    INTERVAL_TOO_FEW,
    INTERVAL_CORRELATED, /* even neighbouring blocks move together */
};

struct interval {
    enum interval_quality quality;
    double value;
    double low; /* NAN unless given */
    double high;
};

/* 72 for p95, 368 for p99. */
int64_t interval_samples_needed(double percent);

struct interval interval_of_percentile(struct samples *samples, double percent);

/* after / before - 1. */
struct interval interval_of_change(struct interval before, struct interval after);
