/* agent/load/lease.h: may this agent still send load?
 *
 * Load goes on only while the coordinator keeps renewing, so its death cannot leave a fleet
 * spending tokens. Expiry is final for the run. The caller supplies monotonic time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lease {
    int64_t expires_ns;
    bool expired;
};

bool lease_holds(struct lease *lease, int64_t now_ns);

/* Count `until_ns` from when the answered heartbeat was sent, so that an echo that was stuck in a
 * frozen link cannot extend the lease too far. A renewal after expiry has no effect. */
void lease_renew(struct lease *lease, int64_t until_ns, int64_t now_ns);
