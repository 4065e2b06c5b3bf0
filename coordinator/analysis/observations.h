/* coordinator/analysis/observations.h: the measured requests of a region or a target, kept one by
 * one for the analyses that need more than a percentile. A zeroed struct is empty. */
#pragma once

#include "common/record.h"
#include "coordinator/statistics/in_flight_counts.h"
#include "coordinator/statistics/request_downsampling.h"
#include "coordinator/statistics/samples.h"

/* The record's columns that it reads; NULL-terminated. */
extern const char *const OBSERVATION_COLUMNS[];

/* Times are milliseconds, and NAN where unknown. */
struct observation {
    double start_ms; /* since the run's start */
    float ttft_ms;   /* of an answer that comes whole, its end-to-end time */
    float e2e_ms;
    float tpot_ms;
    float network_ms;
    float server_queue_ms;
    float server_prefill_ms;
    float uncached_tokens;
    int32_t
        in_flight; /* requests in flight at its start, itself included; set by observations_order */
    bool ok;
    bool failed;
    bool reused;
    bool checked;
    bool bad;
};

struct mean {
    double sum;
    double count;
};

/* Over every successful request, whether or not the downsampler chose it. */
struct observed_sums {
    struct mean ttft;
    struct mean e2e;
    struct mean network_when_new;
    struct mean network_when_reused;
    struct mean own_setup; /* a reused connection has none */
    double longest_network;
    struct mean tokens;
    struct mean queue;
    struct mean prefill;
};

struct observations {
    struct observed_sums sums;
    struct observation first_answered; /* of all requests; not `ok` while there is none */
    struct downsampler downsampler;
    struct observation *items; /* those that the downsampler chose */
    size_t count;
    size_t capacity;

    /* The first successes that are not among the items: warm-up ones, and those passed over. */
    struct observation *first_unsampled;
    size_t unsampled_count;
    size_t unsampled_capacity;

    /* When requests were in flight, warm-up ones too: each start and end or, in a very large run,
     * only counts at evenly spaced moments. */
    struct samples starts;
    struct samples ends;
    struct in_flight_counts in_flight_counts;
};

/* Call it before adding any: about `own_requests` will come, of the run's `all_requests`. */
void observations_expect(struct observations *observations, int64_t own_requests,
                         int64_t all_requests);

double observation_answered_ms(const struct observation *observation);

/* A warm-up request counts toward no figure, but it was in flight too. Returns whether the
 * downsampler chose it. */
bool observations_add(struct observations *observations, const struct record *record);

/* How many requests each item stands for. */
int64_t observations_weight(const struct observations *observations);

void observations_fini(struct observations *observations);

/* Sorts them by start, and counts what was in flight. Call it after the last one. */
void observations_order(struct observations *observations);

/* After that, for a successful one: how many were in flight at its first token. Unlike the count at
 * its start, this takes in the rest of a burst that it opened. */
int64_t observations_in_flight_at_answer(struct observations *observations,
                                         const struct observation *request);
