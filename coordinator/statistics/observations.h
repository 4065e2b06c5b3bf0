/* coordinator/statistics/observations.h: the measured requests of a region or a target, kept one by
 * one for the analyses that need more than a percentile. A zeroed struct is empty. */
#pragma once

#include "common/record.h"
#include "coordinator/statistics/samples.h"

/* Times are milliseconds, and NAN where unknown. */
struct observation {
    double start_ms; /* since the run's start */
    float ttft_ms;
    float e2e_ms;
    float tpot_ms;
    float network_ms;
    float server_queue_ms;
    float server_prefill_ms;
    float uncached_tokens;
    int32_t in_flight; /* with it, at its start; set by observations_order */
    bool ok;
    bool failed;
    bool reused;
};

struct observations {
    struct observation *items;
    size_t count;
    size_t capacity;
    struct samples starts; /* of all that were in flight, measured or not */
    struct samples ends;
};

void observations_add(struct observations *observations, const struct record *record);

/* Any request, a warm-up one too: it counts as in flight beside the measured ones. */
void observations_add_load(struct observations *observations, const struct record *record);
void observations_fini(struct observations *observations);

/* Sorts them by start, and counts what was in flight. Call it after the last one. */
void observations_order(struct observations *observations);
