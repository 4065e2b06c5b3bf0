/* agent/load/loop_monitor.h: measures an event loop's lag and CPU use, from the samples of a
 * timer, and says when the next sample is due.
 *
 * That is every 20 ms for a loop that has several streams, or that has work and was late. A loop
 * with one stream is sampled ten times a second, and an idle one once, so that a machine can hold
 * many agents. A stall shows as its length, less at most one period.
 *
 * A second counts as overloaded if the loop's thread used nearly all of it, or if the timer was
 * overdue for a fifth of it. No I/O; start with loop_monitor_begin. */
#pragma once

#include <stdbool.h>

#include "agent/load/loop_report.h"
#include "common/clock.h"
#include "common/histogram.h"

struct loop_sample {
    int64_t at_ns;
    int64_t cpu_ns; /* of the thread, so far */
};

struct loop_monitor {
    struct loop_sample first;
    struct loop_sample last;
    struct loop_sample second_start;
    int64_t overdue_in_second_ns;

    int64_t due_ns; /* of the next sample */
    int64_t streams;
    int64_t idle_since_ns;
    int64_t suspect_until_ns; /* set by a late sample */

    struct histogram delays;
    int64_t longest_delay_ns;
    double peak_cpu;
    int64_t overloaded_ns;
};

void loop_monitor_begin(struct loop_monitor *monitor, struct loop_sample sample);

void loop_monitor_add(struct loop_monitor *monitor, struct loop_sample sample);

/* The number of requests in flight. It may bring the next sample forward. */
void loop_monitor_set_streams(struct loop_monitor *monitor, int64_t streams, int64_t now_ns);

/* Another timer has fired. True if an idle loop was so late for it that a sample is due now. */
bool loop_monitor_note_timer(struct loop_monitor *monitor, int64_t due_ns, int64_t now_ns);

/* It has no timing errors. */
struct loop_report loop_monitor_report(const struct loop_monitor *monitor);

void loop_monitor_fini(struct loop_monitor *monitor);
