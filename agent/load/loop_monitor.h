/* agent/load/loop_monitor.h: whether a measuring loop keeps up, from a pulse that it should feel on
 * time.
 *
 * A second is strained if the loop's thread used nearly all of it, or its pulses were overdue for
 * a fifth of it. No I/O; start with strain_begin. */
#pragma once

#include <jansson.h>

#include "common/clock.h"
#include "common/histogram.h"

#define PULSE_NS (20 * MILLISECOND_NS)

struct pulse {
    int64_t at_ns;
    int64_t cpu_ns; /* of the thread, so far */
};

struct strain {
    struct pulse first;
    struct pulse last;
    struct pulse second_began;
    int64_t overdue_in_second_ns;

    struct histogram delays;
    int64_t longest_delay_ns;
    double peak_cpu;
    int64_t strained_ns;
};

void strain_begin(struct strain *strain, struct pulse pulse);

/* The pulse was due PULSE_NS after the last. */
void strain_add(struct strain *strain, struct pulse pulse);

/* The "strain" event of docs/protocol.md. */
json_t *strain_to_event(const struct strain *strain);

void strain_fini(struct strain *strain);
