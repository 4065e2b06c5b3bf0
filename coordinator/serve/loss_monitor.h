/* coordinator/serve/loss_monitor.h: notes when the store became locked, when a write last failed,
 * and when an alert was last given up. The writer and the alerter keep no such times, so it looks
 * at them a few times a second. It belongs to the loop. */
#pragma once

#include "coordinator/alert/alerter.h"

struct loss {
    int64_t count;     /* since `serve` started */
    int64_t latest_us; /* Unix time; 0 if there has been none */
};

struct losses {
    int64_t locked_since_us; /* 0 unless another process has the store locked */
    struct loss failed_writes;
    struct loss dropped_alerts[RECEIVER_COUNT];
};

struct loss_monitor;

struct loss_monitor *loss_monitor_new(uv_loop_t *loop, struct writer *writer,
                                      const struct alerter *alerter);
void loss_monitor_free(struct loss_monitor *monitor); /* accepts NULL */

/* Looks once more, so that the result is current. It is borrowed. */
const struct losses *loss_monitor_read(struct loss_monitor *monitor);
