/* agent/load/precise_timer.h: wakes the loop within microseconds of a time. A libuv timer is up to
 * a millisecond off, which would show as lag on every request. */
#pragma once

#include "common/error.h"
#include "common/event_loop.h"

struct alarm;

struct alarm *alarm_new(uv_loop_t *loop, loop_handler *handler, void *owner, struct error *error);

/* On the monotonic clock; replaces any earlier time. */
void alarm_set(struct alarm *alarm, int64_t at_ns);

void alarm_free(struct alarm *alarm); /* accepts NULL */
