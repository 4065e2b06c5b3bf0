#include "agent/load/loop_monitor.h"

#include <math.h>

#include "common/json_fields.h"

static const double BUSY_SHARE = 0.9;
static const double OVERDUE_SHARE = 0.2;

void loop_monitor_begin(struct loop_monitor *monitor, struct loop_sample sample)
{
    *monitor = (struct loop_monitor){.first = sample, .last = sample, .second_start = sample};
}

static double cpu_between(struct loop_sample earlier, struct loop_sample later)
{
    return (double)(later.cpu_ns - earlier.cpu_ns) /
           (double)greatest(1, later.at_ns - earlier.at_ns);
}

static void close_second(struct loop_monitor *monitor)
{
    double cpu = cpu_between(monitor->second_start, monitor->last);
    monitor->peak_cpu = fmax(monitor->peak_cpu, cpu);
    int64_t length_ns = monitor->last.at_ns - monitor->second_start.at_ns;
    double overdue = (double)monitor->overdue_in_second_ns / (double)length_ns;
    if (cpu >= BUSY_SHARE || overdue >= OVERDUE_SHARE)
        monitor->overloaded_ns += length_ns;
    monitor->second_start = monitor->last;
    monitor->overdue_in_second_ns = 0;
}

void loop_monitor_add(struct loop_monitor *monitor, struct loop_sample sample)
{
    int64_t delay_ns = greatest(0, sample.at_ns - monitor->last.at_ns - LOOP_SAMPLE_PERIOD_NS);
    monitor->last = sample;
    monitor->overdue_in_second_ns += delay_ns;
    monitor->longest_delay_ns = greatest(monitor->longest_delay_ns, delay_ns);
    histogram_add(&monitor->delays, delay_ns / MICROSECOND_NS);
    if (sample.at_ns - monitor->second_start.at_ns >= SECOND_NS)
        close_second(monitor);
}

json_t *loop_monitor_to_event(const struct loop_monitor *monitor)
{
    double cpu = cpu_between(monitor->first, monitor->last);
    int64_t p99_rank = monitor->delays.total - monitor->delays.total / 100;
    int64_t watched_ns = monitor->last.at_ns - monitor->first.at_ns;
    json_t *event = json_pack("{ss}", "kind", "strain");
    field_set_integer(event, "watched_us", watched_ns / MICROSECOND_NS);
    field_set_integer(event, "strained_us", monitor->overloaded_ns / MICROSECOND_NS);
    field_set_number(event, "cpu", cpu);
    field_set_number(event, "peak_cpu", fmax(cpu, monitor->peak_cpu));
    field_set_integer(event, "delay_p99_us", histogram_value_at(&monitor->delays, p99_rank));
    field_set_integer(event, "delay_max_us", monitor->longest_delay_ns / MICROSECOND_NS);
    return event;
}

void loop_monitor_fini(struct loop_monitor *monitor)
{
    histogram_fini(&monitor->delays);
}
