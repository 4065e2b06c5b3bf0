#include "agent/load/precise_timer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"

struct precise_timer {
    uv_poll_t poll;
    int descriptor;
    int64_t at_ns; /* NEVER_NS unless it is set */
    loop_handler *handler;
    void *owner;
};

static void on_expired(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct precise_timer *timer = poll->data;
    /* It may have been set again since the loop saw it expire. */
    if (clock_monotonic_ns() < timer->at_ns)
        return;
    timer->at_ns = NEVER_NS;
    timer->handler(timer->owner);
    /* Setting it clears the expiry too, and most handlers do. */
    if (timer->at_ns == NEVER_NS)
        timerfd_settime(timer->descriptor, 0, &(struct itimerspec){0}, NULL);
}

struct precise_timer *precise_timer_new(uv_loop_t *loop, loop_handler *handler, void *owner,
                                        struct error *error)
{
    int descriptor = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, "cannot make a timer: %s", strerror(errno));
        return NULL;
    }
    struct precise_timer *timer = memory_new(1, sizeof *timer);
    *timer = (struct precise_timer){
        .descriptor = descriptor,
        .at_ns = NEVER_NS,
        .handler = handler,
        .owner = owner,
    };
    uv_poll_init(loop, &timer->poll, descriptor);
    timer->poll.data = timer;
    uv_poll_start(&timer->poll, UV_READABLE, on_expired);
    return timer;
}

void precise_timer_set(struct precise_timer *timer, int64_t at_ns)
{
    if (at_ns == timer->at_ns)
        return;
    timer->at_ns = at_ns;
    int64_t delay_ns = greatest(1, at_ns - clock_monotonic_ns());
    struct itimerspec setting = {.it_value = {delay_ns / SECOND_NS, delay_ns % SECOND_NS}};
    timerfd_settime(timer->descriptor, 0, &setting, NULL);
}

static void on_closed(uv_handle_t *poll)
{
    struct precise_timer *timer = poll->data;
    close(timer->descriptor);
    free(timer);
}

void precise_timer_free(struct precise_timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->poll, on_closed);
}
