/* coordinator/run/run_deadlines.h: how long a run gives its agents for each of its steps. */
#pragma once

#include "coordinator/run/request.h"
#include "coordinator/run/run_state.h"

/* It leaves the heartbeat period unset, since that depends on the fleet. */
struct run_timing run_deadlines_for(const struct plan *plan, const struct run_request *request);
