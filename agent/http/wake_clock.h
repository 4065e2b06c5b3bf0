/* agent/http/wake_clock.h: how long a socket that an event loop finds ready can have been so.
 *
 * A loop that sleeps is woken by the first byte, so its sleep does not count. Its own work since
 * the last poll does, and so does a sleep that outlasts its timer, as when the process was stopped.
 * No I/O; the caller supplies monotonic time. A zeroed struct is new. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

/* While it has sockets, the loop sets a timer for this long before each poll. */
#define LONGEST_SLEEP_NS (50 * MILLISECOND_NS)

struct ready_time {
    int64_t surely_ns; /* it was not ready before this */
    int64_t likely_ns; /* nor before this, but for the thread's wait for a core */
};

struct poll_times {
    int64_t began_ns;
    bool has_timer;
    int64_t woke_ns; /* 0 until it has */
};

struct wake_clock {
    struct poll_times previous;
    struct poll_times latest;
};

void wake_clock_begin_poll(struct wake_clock *clock, int64_t now_ns, bool has_timer);

/* Only the first call after a poll counts. */
void wake_clock_note_awake(struct wake_clock *clock, int64_t now_ns);

/* For what the latest poll found. */
struct ready_time wake_clock_ready_time(const struct wake_clock *clock);
