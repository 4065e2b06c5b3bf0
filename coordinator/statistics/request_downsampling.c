#include "coordinator/statistics/request_downsampling.h"

#include "common/clock.h"

enum {
    MOST_KEPT = 100 * 1000,
    FEWEST_KEPT_OF_A_PART = 2000
};

struct downsampler downsampler_for_part(int64_t own_requests, int64_t all_requests)
{
    int64_t stride_of_all = (all_requests + MOST_KEPT - 1) / MOST_KEPT;
    return (struct downsampler){.stride =
                                    least(stride_of_all, own_requests / FEWEST_KEPT_OF_A_PART)};
}

bool downsampler_keeps_next(struct downsampler *downsampler)
{
    if (downsampler->stride <= 1)
        return true;
    if (downsampler->seen == 0)
        downsampler->chosen =
            (int64_t)random_below(&downsampler->random, (uint64_t)downsampler->stride);
    bool keeps = downsampler->seen == downsampler->chosen;
    downsampler->seen = downsampler->seen + 1 == downsampler->stride ? 0 : downsampler->seen + 1;
    return keeps;
}
