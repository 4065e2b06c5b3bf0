/* coordinator/fleet/agent_status.h: how an agent is doing, by its latest probe. No I/O. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct cpu_meter {
    int64_t read_ns; /* on the agent's clock */
    int64_t used_ns;
    double cores; /* in use over the last second or so */
};

/* A zeroed struct has seen no probe. */
struct agent_status {
    bool has_clock;
    int64_t clock_offset_ns;
    int64_t clock_error_ns;
    size_t job_count;
    int64_t in_flight;
    struct cpu_meter cpu;
};

void agent_status_read_heartbeat(struct agent_status *vitals, const json_t *probe);
