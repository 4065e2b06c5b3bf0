#include "common/event_loop.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

struct timer {
    uv_timer_t handle;
    loop_handler *handler;
    void *owner;
};

struct wakeup {
    uv_async_t handle;
    loop_handler *handler;
    void *owner;
};

static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};

struct stop_signals {
    uv_signal_t handles[ARRAY_LENGTH(STOP_SIGNALS)];
    size_t open_handles;
    loop_handler *handler;
    loop_handler *hangup_handler;
    void *owner;
};

static void free_on_close(uv_handle_t *handle)
{
    free(handle->data);
}

static void on_timer(uv_timer_t *handle)
{
    struct timer *timer = handle->data;
    timer->handler(timer->owner);
}

struct timer *timer_new(uv_loop_t *loop, loop_handler *handler, void *owner)
{
    struct timer *timer = memory_new(1, sizeof *timer);
    uv_timer_init(loop, &timer->handle);
    timer->handle.data = timer;
    timer->handler = handler;
    timer->owner = owner;
    return timer;
}

void timer_start(struct timer *timer, int64_t delay_ns)
{
    /* The delay is rounded up, and one millisecond is added because the loop's own time is rounded
     * down. */
    uint64_t delay_ms = delay_ns > 0 ? (uint64_t)(delay_ns - 1) / MILLISECOND_NS + 2 : 0;
    uv_update_time(timer->handle.loop);
    uv_timer_start(&timer->handle, on_timer, delay_ms, 0);
}

void timer_repeat(struct timer *timer, int64_t period_ns)
{
    uint64_t period_ms = (uint64_t)(period_ns / MILLISECOND_NS);
    uv_timer_start(&timer->handle, on_timer, period_ms, period_ms);
}

void timer_stop(struct timer *timer)
{
    uv_timer_stop(&timer->handle);
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, free_on_close);
}

static void on_wakeup(uv_async_t *handle)
{
    struct wakeup *wakeup = handle->data;
    wakeup->handler(wakeup->owner);
}

struct wakeup *wakeup_new(uv_loop_t *loop, loop_handler *handler, void *owner)
{
    struct wakeup *wakeup = memory_new(1, sizeof *wakeup);
    uv_async_init(loop, &wakeup->handle, on_wakeup);
    wakeup->handle.data = wakeup;
    wakeup->handler = handler;
    wakeup->owner = owner;
    return wakeup;
}

void wakeup_signal(struct wakeup *wakeup)
{
    uv_async_send(&wakeup->handle);
}

void wakeup_free(struct wakeup *wakeup)
{
    uv_close((uv_handle_t *)&wakeup->handle, free_on_close);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct stop_signals *signals = handle->data;
    loop_handler *handler = number == SIGHUP ? signals->hangup_handler : signals->handler;
    handler(signals->owner);
}

static bool hangup_is_ignored(void)
{
    struct sigaction current;
    return sigaction(SIGHUP, NULL, &current) == 0 && current.sa_handler == SIG_IGN;
}

struct stop_signals *stop_signals_new(uv_loop_t *loop, loop_handler *handler, void *owner)
{
    struct stop_signals *signals = memory_new(1, sizeof *signals);
    signals->handler = handler;
    signals->hangup_handler = handler;
    signals->owner = owner;
    signals->open_handles = ARRAY_LENGTH(STOP_SIGNALS);
    for (size_t i = 0; i < ARRAY_LENGTH(STOP_SIGNALS); i++) {
        uv_signal_init(loop, &signals->handles[i]);
        signals->handles[i].data = signals;
        if (STOP_SIGNALS[i] != SIGHUP || !hangup_is_ignored())
            uv_signal_start(&signals->handles[i], on_signal, STOP_SIGNALS[i]);
    }
    return signals;
}

void stop_signals_divert_hangup(struct stop_signals *signals, loop_handler *handler)
{
    signals->hangup_handler = handler;
    for (size_t i = 0; i < ARRAY_LENGTH(STOP_SIGNALS); i++) {
        if (STOP_SIGNALS[i] == SIGHUP)
            uv_signal_start(&signals->handles[i], on_signal, SIGHUP);
    }
}

static void on_signal_closed(uv_handle_t *handle)
{
    struct stop_signals *signals = handle->data;
    if (--signals->open_handles == 0)
        free(signals);
}

void stop_signals_free(struct stop_signals *signals)
{
    for (size_t i = 0; i < ARRAY_LENGTH(STOP_SIGNALS); i++)
        uv_close((uv_handle_t *)&signals->handles[i], on_signal_closed);
}

static void stop_loop(void *loop)
{
    uv_stop(loop);
}

void loop_run_until_signal(uv_loop_t *loop)
{
    struct stop_signals *signals = stop_signals_new(loop, stop_loop, loop);
    uv_run(loop, UV_RUN_DEFAULT);
    stop_signals_free(signals);
}

void loop_finish(uv_loop_t *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}
