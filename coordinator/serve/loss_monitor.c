#include "coordinator/serve/loss_monitor.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/event_loop.h"
#include "common/memory.h"

static const int64_t PERIOD_NS = 500 * MILLISECOND_NS;

struct loss_monitor {
    struct writer *writer;
    const struct alerter *alerter;
    struct timer *timer;
    struct losses losses;
};

static void update_loss(struct loss *loss, int64_t count, int64_t now_us)
{
    if (count != loss->count)
        *loss = (struct loss){count, now_us};
}

static void look(void *argument)
{
    struct loss_monitor *monitor = argument;
    struct losses *losses = &monitor->losses;
    int64_t now_us = clock_wall_us();
    if (!writer_is_locked_out(monitor->writer))
        losses->locked_since_us = 0;
    else if (losses->locked_since_us == 0)
        losses->locked_since_us = now_us;
    update_loss(&losses->failed_writes, (int64_t)writer_failure_count(monitor->writer), now_us);
    for (enum alert_receiver receiver = 0; receiver < RECEIVER_COUNT; receiver++)
        update_loss(&losses->dropped_alerts[receiver],
                    alerter_delivery(monitor->alerter, receiver).dropped, now_us);
}

struct loss_monitor *loss_monitor_new(uv_loop_t *loop, struct writer *writer,
                                      const struct alerter *alerter)
{
    struct loss_monitor *monitor = memory_new(1, sizeof *monitor);
    monitor->writer = writer;
    monitor->alerter = alerter;
    monitor->timer = timer_new(loop, look, monitor);
    timer_repeat(monitor->timer, PERIOD_NS);
    return monitor;
}

void loss_monitor_free(struct loss_monitor *monitor)
{
    if (!monitor)
        return;
    timer_free(monitor->timer);
    free(monitor);
}

const struct losses *loss_monitor_read(struct loss_monitor *monitor)
{
    look(monitor);
    return &monitor->losses;
}
