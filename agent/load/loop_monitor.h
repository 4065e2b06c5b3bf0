/* agent/load/loop_monitor.h: measures an event loop's lag and CPU use, from the samples of a
 * periodic timer.
 *
 * A second counts as overloaded if the loop's thread used nearly all of it, or if the timer was
 * overdue for a fifth of it. No I/O; start with loop_monitor_begin. */
#pragma once

#include <jansson.h>

#include "common/clock.h"
#include "common/histogram.h"

#define LOOP_SAMPLE_PERIOD_NS (20 * MILLISECOND_NS)

struct loop_sample {
    int64_t at_ns;
    int64_t cpu_ns; /* of the thread, so far */
};

struct loop_monitor {
    struct loop_sample first;
    struct loop_sample last;
    struct loop_sample second_start;
    int64_t overdue_in_second_ns;

    struct histogram delays;
    int64_t longest_delay_ns;
    double peak_cpu;
    int64_t overloaded_ns;
};

void loop_monitor_begin(struct loop_monitor *monitor, struct loop_sample sample);

/* The sample was due LOOP_SAMPLE_PERIOD_NS after the previous one. */
void loop_monitor_add(struct loop_monitor *monitor, struct loop_sample sample);

/* The "strain" event of docs/protocol.md. */
json_t *loop_monitor_to_event(const struct loop_monitor *monitor);

void loop_monitor_fini(struct loop_monitor *monitor);
