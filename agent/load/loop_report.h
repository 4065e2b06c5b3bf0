/* agent/load/loop_report.h: how well a run's measuring loops have kept up so far.
 *
 * Each figure is that of the loop for which it is worst, so CPU use stays a share of one core.
 * Timing errors are those of all loops together. A zeroed struct covers no loop. */
#pragma once

#include "agent/llm/timing_errors.h"

struct loop_report {
    int64_t loops;
    int64_t watched_ns;
    int64_t overloaded_ns;
    double cpu;
    double peak_cpu;
    int64_t delay_p99_us;
    int64_t longest_delay_ns;
    struct timing_errors timing_errors;
};

void loop_report_merge(struct loop_report *report, const struct loop_report *other);

/* The "strain" event of docs/protocol.md. */
json_t *loop_report_to_event(const struct loop_report *report);

void loop_report_fini(struct loop_report *report);
