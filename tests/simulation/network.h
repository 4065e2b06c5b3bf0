/* tests/simulation/network.h: stands in for common/wire/link.h and connector.h.
 *
 * It keeps their promise: messages arrive whole and in order, or the link fails. Within that, a
 * link stalls in either direction, is cut with messages on their way, or goes silent for good. */
#pragma once

#include <stdbool.h>

void network_inject_faults(void);

/* Completes dials, and hands over all that has arrived. False if there was nothing to do. */
bool network_deliver(void);

/* Once every link has been freed. */
void network_clear(void);
