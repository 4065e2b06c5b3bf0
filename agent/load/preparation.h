/* agent/load/preparation.h: runs the preflights of all of a run's targets.
 *
 * They go one after another, and the first failure ends them. In a scheduled run they go side by
 * side, so that no target waits for another, and one that outlasts the run's patience is cut
 * short. If that run is timed, one that fails is repeated until it passes. */
#pragma once

#include "agent/load/preflight.h"

struct preparation;

/* Called from the loop, whenever a runner's preflight ends. `failure` is NULL if it passed,
 * and is borrowed for the call. */
typedef void preparation_handler(void *owner, struct target_runner *runner,
                                 const struct preflight_failure *failure);

struct preparation *preparation_start(uv_loop_t *loop, struct target_runner *runners, size_t count,
                                      preparation_handler *handler, void *owner);

/* Cancel the runners' requests first. Accepts NULL. */
void preparation_free(struct preparation *preparation);
