/* coordinator/analysis/idle_request.h: what is kept of a successful request that carried on a
 * conversation after a pause. Private to idle_times.c, idle_bins.c and cache_expiry.c. */
#pragma once

#include "coordinator/analysis/cache_use.h"

struct idle_request {
    int64_t idle_us;
    int64_t conversation; /* its number, or a negative stand-in */
    uint32_t draw;        /* a random number, for sampling */
    uint32_t region;      /* a hash of the name */
    struct prompt_tokens prompt;
    float ttft_ms;
    float server_ttft_ms; /* less connecting and uploading, which a long pause can slow too */
    int32_t bin;
};

struct idle_requests {
    struct idle_request *items;
    size_t count;
};
