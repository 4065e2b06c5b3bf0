/* common/event_loop.h: libuv timers, wake-ups and signals that can be freed at once.
 *
 * libuv releases a handle only in a later callback. These keep the handle apart from its owner, so
 * the owner need not outlive that. A timer has millisecond steps and never fires early. */
#pragma once

#include <uv.h>

typedef void loop_handler(void *owner);

struct timer;
struct timer *timer_new(uv_loop_t *loop, loop_handler *handler, void *owner);
void timer_start(struct timer *timer, int64_t delay_ns); /* replaces any earlier start */
void timer_repeat(struct timer *timer, int64_t period_ns);
void timer_stop(struct timer *timer);
void timer_free(struct timer *timer); /* accepts NULL */

/* Lets another thread have a handler run on the loop. Several signals may run it only once. */
struct wakeup;
struct wakeup *wakeup_new(uv_loop_t *loop, loop_handler *handler, void *owner);
void wakeup_signal(struct wakeup *wakeup);
void wakeup_free(struct wakeup *wakeup); /* once no other thread can signal it */

/* Runs the handler on SIGINT, SIGTERM and SIGHUP, unless SIGHUP is ignored, as under nohup. */
struct stop_signals;
struct stop_signals *stop_signals_new(uv_loop_t *loop, loop_handler *handler, void *owner);
/* From now on SIGHUP runs this handler instead, under nohup too. It gets the same owner. */
void stop_signals_divert_hangup(struct stop_signals *signals, loop_handler *handler);
void stop_signals_free(struct stop_signals *signals);

void loop_run_until_signal(uv_loop_t *loop);

/* Runs the loop until the handles that were freed are gone, then closes it. */
void loop_finish(uv_loop_t *loop);
