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

/* `until_ns` counts from when we sent the probe that was answered, so an answer that sat in a
 * frozen link proves no more than it should. A renewal that comes after expiry revives nothing. */
void lease_renew(struct lease *lease, int64_t until_ns, int64_t now_ns);
