/* coordinator/fleet/heartbeat_period.h: how often agents are asked to send heartbeats, and when one
 * counts as silent. A large fleet is asked for fewer, so that they do not fill the coordinator's
 * loop. No I/O. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For an agent that no run has a use for. */
int64_t heartbeat_period_when_idle_ns(size_t fleet_size);

/* For the agents of a run, and those that could take over from them. */
int64_t heartbeat_period_in_run_ns(size_t fleet_size, int64_t lease_ns);

/* How long after its latest heartbeat an agent with that period counts as silent. */
int64_t heartbeat_silence_ns(int64_t period_ns);
