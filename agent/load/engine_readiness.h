/* agent/load/engine_readiness.h: acts on the end of each preflight, and begins the load when it is
 * ordered. Private to the engine. */
#pragma once

#include "agent/load/engine_state.h"

/* A preparation_handler, whose owner is the engine. */
void engine_on_preflight_done(void *argument, struct target_runner *runner,
                              const struct preflight_failure *failure);

/* A scheduled run begins on time with the targets that are ready, and the others follow. */
void engine_begin_if_ready(struct engine *engine);
