#include "coordinator/fleet/agent_status.h"

#include "common/clock.h"
#include "common/json_fields.h"

static void meter_cpu(struct cpu_meter *meter, const json_t *probe)
{
    struct cpu_meter reading = {field_integer(probe, "sent_ns"), field_integer(probe, "cpu_ns"), 0};
    if (reading.read_ns - meter->read_ns < SECOND_NS)
        return;
    if (meter->read_ns > 0)
        reading.cores =
            (double)(reading.used_ns - meter->used_ns) / (double)(reading.read_ns - meter->read_ns);
    *meter = reading;
}

void agent_status_read_heartbeat(struct agent_status *vitals, const json_t *probe)
{
    const json_t *jobs = json_object_get(probe, "jobs");
    vitals->job_count = json_array_size(jobs);
    vitals->in_flight = 0;
    for (size_t i = 0; i < vitals->job_count; i++) {
        const json_t *job = json_array_get(jobs, i);
        int64_t in_flight = field_integer(job, "started") - field_integer(job, "ended");
        vitals->in_flight += least(greatest(0, in_flight), INT32_MAX);
    }
    vitals->has_clock = field_is_set(probe, "clock_error_ns");
    vitals->clock_offset_ns = field_integer(probe, "clock_offset_ns");
    vitals->clock_error_ns = field_integer(probe, "clock_error_ns");
    meter_cpu(&vitals->cpu, probe);
}
