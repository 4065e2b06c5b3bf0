#include "coordinator/fleet/agent_status.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"

/* Heartbeats come too often for a steady figure, so a reading is taken only once a second. */
static void meter_cpu(struct cpu_meter *meter, const json_t *heartbeat)
{
    struct cpu_meter reading = {
        .read_ns = field_integer(heartbeat, "sent_ns"),
        .used_ns = field_integer(heartbeat, "cpu_ns"),
        .cores = NAN,
    };
    if (reading.read_ns - meter->read_ns < SECOND_NS)
        return;
    if (meter->read_ns > 0)
        reading.cores =
            (double)(reading.used_ns - meter->used_ns) / (double)(reading.read_ns - meter->read_ns);
    *meter = reading;
}

void agent_status_read_heartbeat(struct agent_status *status, const json_t *heartbeat)
{
    const json_t *jobs = json_object_get(heartbeat, "jobs");
    status->job_count = json_array_size(jobs);
    status->in_flight = 0;
    for (size_t i = 0; i < status->job_count; i++) {
        const json_t *job = json_array_get(jobs, i);
        int64_t in_flight = field_integer(job, "started") - field_integer(job, "ended");
        status->in_flight += least(greatest(0, in_flight), INT32_MAX);
    }
    status->has_clock = field_is_set(heartbeat, "clock_error_ns");
    status->clock_offset_ns = field_integer(heartbeat, "clock_offset_ns");
    status->clock_error_ns = field_integer(heartbeat, "clock_error_ns");
    status->takes_over = field_flag(heartbeat, "takes_over");
    meter_cpu(&status->cpu, heartbeat);
}

double agent_status_cores(const struct agent_status *status)
{
    return status->cpu.read_ns > 0 ? status->cpu.cores : NAN;
}

double agent_status_clock_error_ms(const struct agent_status *status)
{
    return status->has_clock ? ceil((double)status->clock_error_ns / MICROSECOND_NS) / 1000 : NAN;
}
