/* common/plan/think_time.h: how long a user pauses after an answer. It depends on the plan and on
 * the request's place in the fleet's sequence alone. No I/O. */
#pragma once

#include "common/plan/sequence.h"

int64_t think_time_ns(const struct plan *plan, const struct arrival *arrival, int64_t turn);
