/* agent/load/precise_timer.h: wakes the loop within microseconds of a time. A libuv timer is up to
 * a millisecond off, which would show as lag on every request. */
#pragma once

#include "common/error.h"
#include "common/event_loop.h"

struct precise_timer;

struct precise_timer *precise_timer_new(uv_loop_t *loop, loop_handler *handler, void *owner,
                                        struct error *error);

/* On the monotonic clock; replaces any earlier time. Setting the same time again costs nothing. */
void precise_timer_set(struct precise_timer *timer, int64_t at_ns);

void precise_timer_free(struct precise_timer *timer); /* accepts NULL */
