/* coordinator/statistics/request_downsampling.h: picks the requests that the analyses keep one by
 * one.
 *
 * Counts, sums and percentiles take in every request. Timelines, trends and the width of intervals
 * need each request's time, so in a large run they use one at random out of every `stride`. The
 * same records give the same choice. A zeroed struct keeps all. */
#pragma once

#include <stdbool.h>

#include "common/random.h"

struct downsampler {
    int64_t stride;
    int64_t seen;
    int64_t chosen;
    struct random random;
};

/* A small part of a large run keeps a larger share of its requests. */
struct downsampler downsampler_for_part(int64_t own_requests, int64_t all_requests);

bool downsampler_keeps_next(struct downsampler *downsampler);
