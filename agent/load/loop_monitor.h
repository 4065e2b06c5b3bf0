/* agent/load/loop_monitor.h: whether a measuring loop keeps up, from a pulse that it should feel on
 * time.
 *
 * A second is strained if the loop's thread used nearly all of it, or its pulses were overdue for
 * a fifth of it. No I/O; start with loop_monitor_begin. */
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
    struct loop_sample second_began;
    int64_t overdue_in_second_ns;

    struct histogram delays;
    int64_t longest_delay_ns;
    double peak_cpu;
    int64_t strained_ns;
};

void loop_monitor_begin(struct loop_monitor *strain, struct loop_sample pulse);

/* The pulse was due LOOP_SAMPLE_PERIOD_NS after the last. */
void loop_monitor_add(struct loop_monitor *strain, struct loop_sample pulse);

/* The "strain" event of docs/protocol.md. */
json_t *loop_monitor_to_event(const struct loop_monitor *strain);

void loop_monitor_fini(struct loop_monitor *strain);
