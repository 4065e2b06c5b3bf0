/* agent/load/expected_streams.h: how many of this agent's requests to one target will be in flight
 * at once, early in a run. No I/O. */
#pragma once

#include "agent/load/assignment.h"

/* Only an open loop depends on `answer_ns`, the time that a request is taken to last. */
int64_t expected_streams(const struct plan *plan, const struct share *share, int64_t stream_limit,
                         int64_t answer_ns);
