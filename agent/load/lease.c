#include "agent/load/lease.h"

#include "common/clock.h"

bool lease_holds(struct lease *lease, int64_t now_ns)
{
    lease->expired |= now_ns >= lease->expires_ns;
    return !lease->expired;
}

void lease_renew(struct lease *lease, int64_t until_ns, int64_t now_ns)
{
    if (lease_holds(lease, now_ns))
        lease->expires_ns = greatest(lease->expires_ns, until_ns);
}
