#include "coordinator/statistics/downsampling.h"

#include "common/clock.h"

enum {
    MOST_KEPT = 100 * 1000,
    FEWEST_KEPT_OF_A_PART = 2000
};

struct thinning thinning_for_part(int64_t own_requests, int64_t all_requests)
{
    int64_t stride_of_all = (all_requests + MOST_KEPT - 1) / MOST_KEPT;
    return (struct thinning){.stride = least(stride_of_all, own_requests / FEWEST_KEPT_OF_A_PART)};
}

bool thinning_keeps_next(struct thinning *thinning)
{
    if (thinning->stride <= 1)
        return true;
    if (thinning->seen == 0)
        thinning->chosen = (int64_t)random_below(&thinning->random, (uint64_t)thinning->stride);
    bool keeps = thinning->seen == thinning->chosen;
    thinning->seen = thinning->seen + 1 == thinning->stride ? 0 : thinning->seen + 1;
    return keeps;
}
