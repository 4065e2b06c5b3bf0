/* coordinator/analysis/rollup_builder.h: makes a run's rollup from its records and its verdict. */
#pragma once

#include "coordinator/analysis/rollup.h"

struct rollup_scope {
    struct window span; /* only requests that were due inside it count; in Unix time */
    unsigned metrics;   /* a bit for each enum metric_id that is to have sketches */
};

#define ALL_TIME ((struct window){0, INT64_MAX})

/* The only scope of a rollup that may be saved. */
#define WHOLE_ROLLUP ((struct rollup_scope){.span = ALL_TIME, .metrics = (1U << METRIC_COUNT) - 1})

enum rollup_outcome {
    ROLLUP_BUILT,
    ROLLUP_BUILT_FOR_NOW, /* it must not be saved: the run, or its verdict, may yet change */
    ROLLUP_FAILED,
};

/* Replaces the contents of `encoded`. A run has no verdict while it is going, or if it started
 * outside the span. A sweep has no series. */
enum rollup_outcome rollup_build(struct encoded_rollup *encoded, sqlite3 *database,
                                 const struct stored_run *run, struct rollup_scope scope,
                                 struct error *error);
