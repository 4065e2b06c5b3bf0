/* common/clock.h: this host's clocks, in nanoseconds. Durations come from the monotonic one. */
#pragma once

#include <stdint.h>

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)
#define SECOND_US INT64_C(1000000)

/* The longest duration that a user may give: 366 days. */
#define MAX_DURATION_NS (SECOND_NS * 366 * 24 * 3600)

/* Later than any deadline, with room to add to it. */
#define NEVER_NS (INT64_MAX / 2)

int64_t clock_monotonic_ns(void);
int64_t clock_wall_ns(void);
int64_t clock_process_cpu_ns(void);
int64_t clock_thread_cpu_ns(void);

/* What to add to a monotonic time to get Unix time. It changes when the wall clock is stepped. */
int64_t clock_wall_lead_ns(void);

static inline int64_t clock_wall_us(void)
{
    return clock_wall_ns() / MICROSECOND_NS;
}

/* For a duration that is not negative. */
static inline int64_t nearest_us(int64_t duration_ns)
{
    return (duration_ns + MICROSECOND_NS / 2) / MICROSECOND_NS;
}

static inline int64_t least(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static inline int64_t greatest(int64_t left, int64_t right)
{
    return left > right ? left : right;
}
