/* agent/load/rate_limiter.h: holds an agent to its owner's --max-rate, across preflights and runs.
 *
 * A leaky bucket that holds one second's starts. The caller supplies monotonic time. Any thread
 * may take from it. */
#pragma once

#include <stdint.h>

struct rate_limiter {
    double rate;                 /* 0 for no limit */
    _Atomic int64_t empty_at_ns; /* when the bucket will have drained */
};

/* 0 if a request may start now, and it is then counted; else how long to wait. */
int64_t rate_limiter_take(struct rate_limiter *rate_limiter, int64_t now_ns);
