/* agent/load/pacer_users.h: this agent's part of the plan's concurrency at each moment.
 *
 * The fleet's users, or the slots of an open loop's cap, are numbered from 0 and dealt out to the
 * agents. A concurrency of n includes those below n. No I/O. */
#pragma once

#include "agent/load/pacer.h"

/* How many of the first `concurrency` users of the fleet are this agent's. */
int64_t pacer_own_users(const struct share *share, int64_t concurrency);

/* Lists our users, and in a closed loop queues each for when it is first wanted. */
void pacer_assign_users(struct pacer *pacer, const struct share *share);

/* The first time, from `from_ns` on, at which the concurrency includes that user; or NEVER_NS. */
int64_t pacer_next_active_ns(const struct pacer *pacer, int64_t user, int64_t from_ns);

/* Our part of an open loop's cap at that moment. INT64_MAX if there is no cap. */
int64_t pacer_planned_cap(const struct pacer *pacer, int64_t now_ns);
