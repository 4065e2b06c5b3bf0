#include "common/plan/think_time.h"

#include "common/plan/distribution.h"

/* With n times, each n conversations in a row start at n different places in the list. Where the
 * first of them starts is drawn, since arrivals also go round the regions, and a fixed rotation
 * could keep some of the times from one. */
static int64_t listed_time_ns(const struct plan *plan, const struct arrival *arrival, int64_t turn)
{
    uint64_t count = json_array_size(plan->prompt.think_times);
    uint64_t position = (uint64_t)(arrival->conversation / plan->copies);
    struct random random = random_for(plan->seed, RANDOM_THINK_TIME, position / count);
    uint64_t place = (random_below(&random, count) + position + (uint64_t)turn) % count;
    return json_integer_value(json_array_get(plan->prompt.think_times, place));
}

int64_t think_time_ns(const struct plan *plan, const struct arrival *arrival, int64_t turn)
{
    if (plan->prompt.think_times)
        return listed_time_ns(plan, arrival, turn);
    if (!plan->prompt.think_distribution)
        return plan->prompt.think_ns;
    uint64_t index = (uint64_t)arrival_request_index(arrival, turn) * 2 + arrival->warmup;
    struct random random = random_for(plan->seed, RANDOM_THINK_TIME, index);
    return distribution_draw_ns(plan->prompt.think_distribution, &random);
}
