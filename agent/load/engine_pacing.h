/* agent/load/engine_pacing.h: starts the requests that are due, within the run's limits and the
 * owner's. Private to the engine. */
#pragma once

#include "agent/load/engine_state.h"

/* Starts at most one request, so that a burst shows as lag and never delays a read. Gives the time
 * of the next start, since the run's start. */
int64_t engine_pace(struct engine *engine);

/* A timed run lasts its time, even if no more requests are due in it, and a run for a count waits
 * for its last preflight. Gives when to look again. */
int64_t engine_stop_once_time_is_up(struct engine *engine);
