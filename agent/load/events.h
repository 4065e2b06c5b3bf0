/* agent/load/events.h: what an agent tells of a run beside its records, as docs/protocol.md lists
 * it. Times count from the run's start. The caller owns each result. */
#pragma once

#include "agent/load/pacer.h"

json_t *event_unsent(const char *target, size_t stage, const struct unsent *unsent);
json_t *event_held_back(const char *limit, int64_t at_ns);
json_t *event_limit(const char *detail);

/* Closes an agent's part of a run. */
json_t *event_ended(const char *reason, const char *detail, int64_t at_ns);
