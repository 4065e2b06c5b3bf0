/* coordinator/statistics/in_flight_counts.h: how many requests were in flight over time, for a
 * run that is too large to keep every start and end.
 *
 * Every request is counted, at evenly spaced moments. Their spacing doubles as the run grows, so
 * memory is bounded. A zeroed struct with `most_moments` set is empty. */
#pragma once

#include <stddef.h>

#include "coordinator/statistics/window.h"

struct in_flight_counts {
    size_t most_moments;
    int spacing_bits; /* moments are 2^bits microseconds apart, from the run's start */
    int32_t *counts;  /* at each, the change since the one before; after _finish, the total */
};

void in_flight_counts_add(struct in_flight_counts *in_flight_counts, struct window flight);

/* After the last request. */
void in_flight_counts_finish(struct in_flight_counts *in_flight_counts);

/* The count at the first moment from `start_us`, which is the start of a request that was added. */
int32_t in_flight_counts_at(const struct in_flight_counts *in_flight_counts, int64_t start_us);

void in_flight_counts_fini(struct in_flight_counts *in_flight_counts);
