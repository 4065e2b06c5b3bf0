/* agent/load/rate_limiter.h: holds an agent to its owner's --max-rate, across preflights and runs.
 *
 * A leaky bucket that holds one second's starts. The caller supplies monotonic time. Any thread
 * may take from it. */
#pragma once

#include <stdint.h>

struct throttle {
    double rate;             /* 0 for no limit */
    _Atomic int64_t debt_ns; /* when the starts so far would have ended at that rate */
};

/* 0 if a request may start now, and it is then counted; else how long to wait. */
int64_t throttle_take(struct throttle *throttle, int64_t now_ns);
