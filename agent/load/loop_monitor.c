#include "agent/load/loop_monitor.h"

#include <math.h>

#include "common/json_fields.h"

static const double BUSY_SHARE = 0.9;
static const double OVERDUE_SHARE = 0.2;

void loop_monitor_begin(struct loop_monitor *strain, struct loop_sample pulse)
{
    *strain = (struct loop_monitor){.first = pulse, .last = pulse, .second_began = pulse};
}

static double cpu_between(struct loop_sample earlier, struct loop_sample later)
{
    return (double)(later.cpu_ns - earlier.cpu_ns) /
           (double)greatest(1, later.at_ns - earlier.at_ns);
}

static void judge_second(struct loop_monitor *strain)
{
    double cpu = cpu_between(strain->second_began, strain->last);
    strain->peak_cpu = fmax(strain->peak_cpu, cpu);
    int64_t length_ns = strain->last.at_ns - strain->second_began.at_ns;
    double overdue = (double)strain->overdue_in_second_ns / (double)length_ns;
    if (cpu >= BUSY_SHARE || overdue >= OVERDUE_SHARE)
        strain->strained_ns += length_ns;
    strain->second_began = strain->last;
    strain->overdue_in_second_ns = 0;
}

void loop_monitor_add(struct loop_monitor *strain, struct loop_sample pulse)
{
    int64_t delay_ns = greatest(0, pulse.at_ns - strain->last.at_ns - LOOP_SAMPLE_PERIOD_NS);
    strain->last = pulse;
    strain->overdue_in_second_ns += delay_ns;
    strain->longest_delay_ns = greatest(strain->longest_delay_ns, delay_ns);
    histogram_add(&strain->delays, delay_ns / MICROSECOND_NS);
    if (pulse.at_ns - strain->second_began.at_ns >= SECOND_NS)
        judge_second(strain);
}

json_t *loop_monitor_to_event(const struct loop_monitor *strain)
{
    double cpu = cpu_between(strain->first, strain->last);
    int64_t p99_rank = strain->delays.total - strain->delays.total / 100;
    int64_t watched_ns = strain->last.at_ns - strain->first.at_ns;
    json_t *event = json_pack("{ss}", "kind", "strain");
    field_set_integer(event, "watched_us", watched_ns / MICROSECOND_NS);
    field_set_integer(event, "strained_us", strain->strained_ns / MICROSECOND_NS);
    field_set_number(event, "cpu", cpu);
    field_set_number(event, "peak_cpu", fmax(cpu, strain->peak_cpu));
    field_set_integer(event, "delay_p99_us", histogram_value_at(&strain->delays, p99_rank));
    field_set_integer(event, "delay_max_us", strain->longest_delay_ns / MICROSECOND_NS);
    return event;
}

void loop_monitor_fini(struct loop_monitor *strain)
{
    histogram_fini(&strain->delays);
}
