/* coordinator/fleet/agent_status.h: an agent's clock, load and CPU use, from its latest heartbeat.
 * No I/O. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct cpu_meter {
    int64_t read_ns; /* when it was read, on the agent's clock */
    int64_t used_ns; /* the agent's CPU time by then */
    double cores;    /* in use over the last second or so; NAN at the first reading */
};

/* A zeroed struct has seen no heartbeat. */
struct agent_status {
    bool has_clock; /* the agent has measured its clock against the coordinator's */
    int64_t clock_offset_ns;
    int64_t clock_error_ns; /* the most that the offset can be wrong by */
    size_t job_count;       /* the runs that it takes part in */
    int64_t in_flight;      /* requests, in all of those */
    bool takes_over;        /* it can take up a share that another agent has left */
    struct cpu_meter cpu;
};

void agent_status_read_heartbeat(struct agent_status *status, const json_t *heartbeat);

/* NAN until two readings have been taken. */
double agent_status_cores(const struct agent_status *status);

/* Rounded up to a microsecond, since it is a bound. NAN if the clock has not been measured. */
double agent_status_clock_error_ms(const struct agent_status *status);
