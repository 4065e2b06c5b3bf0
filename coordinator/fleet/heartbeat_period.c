#include "coordinator/fleet/heartbeat_period.h"

#include "common/wire/message.h"

enum {
    /* From the whole fleet, until it is so large that the longest period applies. */
    IDLE_HEARTBEATS_PER_S = 500,
    RUN_HEARTBEATS_PER_S = 1000,

    RENEWALS_PER_LEASE = 4,
};

static const int64_t SHORTEST_IDLE_PERIOD_NS = SECOND_NS;
static const int64_t LONGEST_RUN_PERIOD_NS = SECOND_NS;
static const int64_t TOLERATED_DELAY_NS = 1750 * MILLISECOND_NS;

static int64_t period_for_rate_ns(size_t fleet_size, int64_t heartbeats_per_s)
{
    return (int64_t)fleet_size * SECOND_NS / heartbeats_per_s;
}

int64_t heartbeat_period_when_idle_ns(size_t fleet_size)
{
    int64_t period_ns = period_for_rate_ns(fleet_size, IDLE_HEARTBEATS_PER_S);
    return greatest(SHORTEST_IDLE_PERIOD_NS, least(period_ns, LONGEST_HEARTBEAT_PERIOD_NS));
}

int64_t heartbeat_period_in_run_ns(size_t fleet_size, int64_t lease_ns)
{
    int64_t period_ns = period_for_rate_ns(fleet_size, RUN_HEARTBEATS_PER_S);
    int64_t longest_ns = least(LONGEST_RUN_PERIOD_NS, lease_ns / RENEWALS_PER_LEASE);
    return greatest(SHORTEST_HEARTBEAT_PERIOD_NS, least(period_ns, longest_ns));
}

int64_t heartbeat_silence_ns(int64_t period_ns)
{
    return period_ns + TOLERATED_DELAY_NS;
}
