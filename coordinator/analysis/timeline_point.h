/* coordinator/analysis/timeline_point.h: a group's timeline, as a summary holds it. */
#pragma once

#include <stdbool.h>

#include "coordinator/analysis/arena.h"

/* Of the successful requests; NAN if there was none. */
struct timeline_latency {
    double p50_ms;
    double p95_ms;
    double p99_ms;
    double max_ms;
};

struct timeline_point {
    bool sends_documents;
    double at_s; /* the period's middle, since the run's start */
    double width_s;

    /* Of the requests that started in it. */
    double requests_per_s;
    double errors_per_s;
    struct timeline_latency wait; /* TTFT, or end-to-end time if it sends documents */

    /* Of those that were due in it, in an open loop. */
    double unsent_per_s;
    struct timeline_latency wait_from_due;

    /* Of all that were open in it, the warm-up included. The last three are mean counts. */
    double inputs_per_s;
    double output_tokens_per_s;
    double in_flight;
    double waiting; /* for their first token */
    double stalled; /* between two tokens */
};

struct timeline;

/* At most 80 points for the parts together, and none if they have no request. `whole` covers them,
 * and decides the periods. */
struct timeline_point *timeline_points(struct timeline *parts, size_t part_count,
                                       const struct timeline *whole, size_t *count,
                                       struct arena *arena);
