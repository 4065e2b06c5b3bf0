#include "agent/load/pacer_users.h"

#include <math.h>

#include "agent/load/pacer_queues.h"
#include "common/clock.h"
#include "common/memory.h"

/* The first time in the stage, from `from_ns` on, at which its concurrency includes this user. */
static int64_t active_in_stage(const struct stage *stage, int64_t user, int64_t from_ns)
{
    double rise = (double)(stage->concurrency - stage->first_concurrency);
    double level =
        (double)stage->first_concurrency + rise * (double)from_ns / (double)stage->duration_ns;
    if (level > (double)user)
        return from_ns;
    if (rise <= 0 || stage->concurrency <= user)
        return NEVER_NS;
    double part = (double)(user - stage->first_concurrency) / rise;
    return greatest(from_ns, llround(part * (double)stage->duration_ns));
}

int64_t pacer_next_active_ns(const struct pacer *pacer, int64_t user, int64_t from_ns)
{
    const struct plan *plan = pacer->plan;
    int64_t start_ns = pacer->measuring_start_ns;
    if (pacer->duration_ns == 0 || (start_ns == NEVER_NS && sequence_primes_first(plan)))
        return from_ns;
    if (from_ns < start_ns && user < plan->warmup.concurrency)
        return from_ns;
    for (size_t i = 0; i < plan->stage_count && start_ns < NEVER_NS; i++) {
        const struct stage *stage = &plan->stages[i];
        if (from_ns < start_ns + stage->duration_ns) {
            int64_t active_ns = active_in_stage(stage, user, greatest(0, from_ns - start_ns));
            if (active_ns != NEVER_NS)
                return start_ns + active_ns;
        }
        start_ns += stage->duration_ns;
    }
    return NEVER_NS;
}

int64_t pacer_own_users(const struct share *share, int64_t concurrency)
{
    struct round_robin round_robin = {.share = share};
    int64_t own = 0;
    for (int64_t user = 0; user < concurrency; user++)
        own += round_robin_next_is_ours(&round_robin);
    return own;
}

void pacer_assign_users(struct pacer *pacer, const struct share *share)
{
    int64_t peak = plan_peak_concurrency(pacer->plan);
    struct round_robin round_robin = {.share = share};
    pacer->users = memory_new((size_t)pacer_own_users(share, peak), sizeof *pacer->users);
    for (int64_t user = 0; user < peak; user++) {
        if (!round_robin_next_is_ours(&round_robin))
            continue;
        pacer->users[pacer->user_count++] = user;
        if (!pacer->plan->open_loop)
            pacer_queue_user(pacer, user, pacer_next_active_ns(pacer, user, 0));
    }
}

int64_t pacer_planned_cap(const struct pacer *pacer, int64_t now_ns)
{
    int64_t fleet_cap = pacer->plan->stages[pacer_stage_at(pacer, now_ns)].concurrency;
    if (!pacer->plan->open_loop || fleet_cap == 0)
        return INT64_MAX;
    size_t low = 0;
    size_t high = pacer->user_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pacer->users[middle] < fleet_cap)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low;
}
