#include "agent/load/loop_monitor.h"

#include <math.h>

static const double BUSY_SHARE = 0.9;
static const double OVERDUE_SHARE = 0.2;

static const int64_t SHORTEST_PERIOD_NS = 20 * MILLISECOND_NS;
static const int64_t ONE_STREAM_PERIOD_NS = 100 * MILLISECOND_NS;
static const int64_t IDLE_PERIOD_NS = SECOND_NS;

/* At the shortest period, such delays make a second overloaded. */
static const int64_t SUSPECT_DELAY_NS = 5 * MILLISECOND_NS;
static const int64_t SUSPICION_LASTS_NS = SECOND_NS;

/* After this an idle loop is sampled rarely even if it is late. Otherwise the agents on a crowded
 * machine would keep each other late. */
static const int64_t LONGEST_PAUSE_NS = 500 * MILLISECOND_NS;

static int64_t period_ns(const struct loop_monitor *monitor, int64_t now_ns)
{
    bool has_work = monitor->streams > 0 || now_ns < monitor->idle_since_ns + LONGEST_PAUSE_NS;
    if (has_work && now_ns < monitor->suspect_until_ns)
        return SHORTEST_PERIOD_NS;
    if (monitor->streams == 0)
        return IDLE_PERIOD_NS;
    return greatest(SHORTEST_PERIOD_NS, ONE_STREAM_PERIOD_NS / monitor->streams);
}

void loop_monitor_begin(struct loop_monitor *monitor, struct loop_sample sample)
{
    *monitor = (struct loop_monitor){
        .first = sample,
        .last = sample,
        .second_start = sample,
        .due_ns = sample.at_ns + IDLE_PERIOD_NS,
    };
}

void loop_monitor_set_streams(struct loop_monitor *monitor, int64_t streams, int64_t now_ns)
{
    if (streams == 0 && monitor->streams > 0)
        monitor->idle_since_ns = now_ns;
    monitor->streams = streams;
    monitor->due_ns = least(monitor->due_ns, now_ns + period_ns(monitor, now_ns));
}

bool loop_monitor_note_timer(struct loop_monitor *monitor, int64_t due_ns, int64_t now_ns)
{
    int64_t uncounted_from_ns = greatest(due_ns, monitor->last.at_ns);
    if (monitor->streams > 0 || now_ns - uncounted_from_ns < SUSPECT_DELAY_NS)
        return false;
    monitor->due_ns = least(monitor->due_ns, uncounted_from_ns);
    return true;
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
    int64_t delay_ns = greatest(0, sample.at_ns - monitor->due_ns);
    if (delay_ns >= SUSPECT_DELAY_NS)
        monitor->suspect_until_ns = sample.at_ns + SUSPICION_LASTS_NS;
    monitor->last = sample;
    monitor->due_ns = sample.at_ns + period_ns(monitor, sample.at_ns);
    monitor->overdue_in_second_ns += delay_ns;
    monitor->longest_delay_ns = greatest(monitor->longest_delay_ns, delay_ns);
    histogram_add(&monitor->delays, delay_ns / MICROSECOND_NS);
    if (sample.at_ns - monitor->second_start.at_ns >= SECOND_NS)
        close_second(monitor);
}

struct loop_report loop_monitor_report(const struct loop_monitor *monitor)
{
    double cpu = cpu_between(monitor->first, monitor->last);
    int64_t p99_rank = monitor->delays.total - monitor->delays.total / 100;
    return (struct loop_report){
        .loops = 1,
        .watched_ns = monitor->last.at_ns - monitor->first.at_ns,
        .overloaded_ns = monitor->overloaded_ns,
        .cpu = cpu,
        .peak_cpu = fmax(cpu, monitor->peak_cpu),
        .delay_p99_us = histogram_value_at(&monitor->delays, p99_rank),
        .longest_delay_ns = monitor->longest_delay_ns,
    };
}

void loop_monitor_fini(struct loop_monitor *monitor)
{
    histogram_fini(&monitor->delays);
}
