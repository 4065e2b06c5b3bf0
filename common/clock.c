#include "common/clock.h"

#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

int64_t clock_monotonic_ns(void)
{
    /* CLOCK_BOOTTIME also counts time spent suspended, so that no lease outlasts its term. */
    return read_clock(CLOCK_BOOTTIME);
}

int64_t clock_wall_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_process_cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t clock_thread_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_wall_lead_ns(void)
{
    /* The thread may be preempted between two readings, so keep the tightest of a few. */
    int64_t lead_ns = 0;
    int64_t tightest_ns = NEVER_NS;
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t before_ns = clock_monotonic_ns();
        int64_t wall_ns = clock_wall_ns();
        int64_t spread_ns = clock_monotonic_ns() - before_ns;
        if (spread_ns < tightest_ns) {
            tightest_ns = spread_ns;
            lead_ns = wall_ns - before_ns - spread_ns / 2;
        }
    }
    return lead_ns;
}
