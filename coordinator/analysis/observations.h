/* coordinator/analysis/observations.h: the measured requests of a region or a target, kept one by
 * one for the analyses that need more than a percentile. A zeroed struct is empty. */
#pragma once

#include "common/record.h"
#include "coordinator/statistics/downsampling.h"
#include "coordinator/statistics/in_flight_counts.h"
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

struct mean {
    double sum;
    double count;
};

/* Of every successful request, kept or not. */
struct observed_sums {
    struct mean ttft;
    struct mean e2e;
    struct mean network_when_new;
    struct mean network_when_reused;
    struct mean tokens;
    struct mean queue;
    struct mean prefill;
};

struct observations {
    struct observed_sums sums;
    struct observation first_answered; /* of them too; not `ok` while there is none */
    struct downsampler downsampler;
    struct observation *items; /* those that it keeps */
    size_t count;
    size_t capacity;

    /* Of all that were in flight, measured or not: each time, or of very many, the counts. */
    struct samples starts;
    struct samples ends;
    struct in_flight_counts in_flight_counts;
};

/* Before the first of about `own_requests`, in a run of about `all_requests`. */
void observations_expect(struct observations *observations, int64_t own_requests,
                         int64_t all_requests);

double observation_answered_ms(const struct observation *observation);

/* A warm-up request only counts as in flight beside the others. Gives whether it was kept. */
bool observations_add(struct observations *observations, const struct record *record);

/* How many requests each item stands for. */
int64_t observations_weight(const struct observations *observations);

void observations_fini(struct observations *observations);

/* Sorts them by start, and counts what was in flight. Call it after the last one. */
void observations_order(struct observations *observations);
