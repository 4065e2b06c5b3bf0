/* coordinator/analysis/rollup.h: all that a history needs of one run, in a small part of the room
 * that its records take.
 *
 * It has a series for each target and region, with the run's verdict there. A series has parts,
 * each with the counts, the cost and a sketch of each metric for requests that were due within one
 * quarter of an hour. In every zone, an hour begins on such a quarter. No I/O. */
#pragma once

#include "common/clock.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/statistics/request_counts.h"
#include "coordinator/statistics/sketch.h"
#include "coordinator/statistics/window.h"
#include "coordinator/store/rollups.h"
#include "coordinator/time/zone.h"

#define QUARTER_HOUR_US (SECOND_US * 15 * MINUTE_S)

enum {
    /* Raise it when the encoding changes, or how a metric, a cost or a verdict is worked out. */
    ROLLUP_REVISION = 3,
    ROLLUP_VERSION = ROLLUP_REVISION * 100 + METRIC_COUNT,
};

struct rollup_series {
    const char *target;
    const char *url;
    const char *model; /* as planned, or else as the server named it; empty if it never did */
    const char *region;
    const char *currency; /* empty if the price names none */
    bool cost_is_known;

    bool has_verdict;
    bool counts_for_slo; /* the run has an SLO, and the status says whether it was met */
    enum verdict_status status;
    const char *cause; /* of `down` or `no_data`, for people; else empty */
};

struct rollup_part {
    size_t series;                  /* its index */
    struct window due;              /* in Unix time */
    struct request_counts requests; /* without the counts by check */
    double least_cost;              /* NAN with no prices for tokens */
    struct span sketch;             /* of the metric that was decoded, still encoded */
};

enum rollup_flag {
    ROLLUP_SCHEDULED = 1 << 0,
    ROLLUP_SHARED = 1 << 1,           /* another run used its agents at the same time */
    ROLLUP_FAILED_PREFLIGHT = 1 << 2, /* it was started by hand, and so ended there */
    ROLLUP_STARTED = 1 << 3,
    ROLLUP_WITHOUT_CELLS = 1 << 4, /* it has a verdict, in which no region took part */
    ROLLUP_UNJUDGED = 1 << 5,      /* it has ended, and no verdict could be made */
    ROLLUP_HAS_SLO = 1 << 6,
    ROLLUP_SIMULATED = 1 << 7,
};

struct rollup {
    int64_t origin_us; /* the Unix time that the run's records count from */
    uint64_t workload; /* equal for runs with the same prompts, output and load */
    unsigned flags;
    GArray *series;
    GArray *parts;
};

void rollup_init(struct rollup *rollup);
void rollup_fini(struct rollup *rollup);

static inline struct rollup_series *rollup_series_at(const struct rollup *rollup, size_t index)
{
    return &g_array_index(rollup->series, struct rollup_series, index);
}

static inline const struct rollup_part *rollup_part_at(const struct rollup *rollup, size_t index)
{
    return &g_array_index(rollup->parts, struct rollup_part, index);
}

/* When the request was due, in Unix time. */
int64_t rollup_due_us(int64_t origin_us, const struct record *record);

static inline int64_t rollup_quarter_end_us(int64_t unix_us)
{
    return (unix_us / QUARTER_HOUR_US + 1) * QUARTER_HOUR_US;
}

/* Appends all but the sketches. */
void rollup_encode_counts(const struct rollup *rollup, struct buffer *counts);

/* Appends to the sketches of one metric. Call it once for each part, in order. */
void rollup_encode_sketch(const struct sketch *sketch, struct buffer *sketches);

/* The number under which a metric's sketches are stored; `metric` may be NULL. */
int rollup_metric_number(const struct metric *metric);

/* Replaces what the rollup holds, which then borrows from `encoded`. `metric` may be NULL. False if
 * the bytes are not a rollup. */
bool rollup_decode(struct rollup *rollup, const struct encoded_rollup *encoded,
                   const struct metric *metric);
