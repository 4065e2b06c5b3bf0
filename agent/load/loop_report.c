#include "agent/load/loop_report.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"

void loop_report_merge(struct loop_report *report, const struct loop_report *other)
{
    report->loops += other->loops;
    report->watched_ns = greatest(report->watched_ns, other->watched_ns);
    report->overloaded_ns = greatest(report->overloaded_ns, other->overloaded_ns);
    report->cpu = fmax(report->cpu, other->cpu);
    report->peak_cpu = fmax(report->peak_cpu, other->peak_cpu);
    report->delay_p99_us = greatest(report->delay_p99_us, other->delay_p99_us);
    report->longest_delay_ns = greatest(report->longest_delay_ns, other->longest_delay_ns);
    timing_errors_merge(&report->timing_errors, &other->timing_errors);
}

json_t *loop_report_to_event(const struct loop_report *report)
{
    json_t *event = json_pack("{ss}", "kind", "strain");
    field_set_integer(event, "workers", report->loops);
    field_set_integer(event, "watched_us", report->watched_ns / MICROSECOND_NS);
    field_set_integer(event, "strained_us", report->overloaded_ns / MICROSECOND_NS);
    field_set_number(event, "cpu", report->cpu);
    field_set_number(event, "peak_cpu", report->peak_cpu);
    field_set_integer(event, "delay_p99_us", report->delay_p99_us);
    field_set_integer(event, "delay_max_us", report->longest_delay_ns / MICROSECOND_NS);
    timing_errors_write(&report->timing_errors, event);
    return event;
}

void loop_report_fini(struct loop_report *report)
{
    timing_errors_fini(&report->timing_errors);
}
