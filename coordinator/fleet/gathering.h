/* coordinator/fleet/gathering.h: waits, for a time, until a run's agents are there. */
#pragma once

#include "coordinator/fleet/roster.h"

struct gathering;

/* Comes once, from the loop; `failure` is NULL when they are there. */
typedef void gathering_handler(void *owner, const char *failure);

/* With a `wanted` of 0, it takes all that dial within 3 s of every region being there. */
struct gathering *gathering_new(uv_loop_t *loop, struct hub *hub, const struct spec *spec,
                                size_t wanted, int64_t wait_ns, gathering_handler *handler,
                                void *owner);

/* Safe inside the handler. Accepts NULL. */
void gathering_free(struct gathering *gathering);
