#include "agent/load/rate_limiter.h"

#include <stdatomic.h>

#include "common/clock.h"

int64_t rate_limiter_take(struct rate_limiter *rate_limiter, int64_t now_ns)
{
    if (rate_limiter->rate == 0)
        return 0;
    int64_t gap_ns = (int64_t)(SECOND_NS / rate_limiter->rate);
    int64_t empty_at_ns = atomic_load(&rate_limiter->empty_at_ns);
    do {
        int64_t wait_ns = empty_at_ns - greatest(0, SECOND_NS - gap_ns) - now_ns;
        if (wait_ns > 0)
            return wait_ns;
    } while (!atomic_compare_exchange_weak(&rate_limiter->empty_at_ns, &empty_at_ns,
                                           greatest(empty_at_ns, now_ns) + gap_ns));
    return 0;
}
