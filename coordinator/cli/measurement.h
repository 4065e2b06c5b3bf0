/* coordinator/cli/measurement.h: one run from a terminal: gathers the agents, shows the progress,
 * and prints the result. `run` and `demo` are both this. */
#pragma once

#include "common/system.h"
#include "coordinator/fleet/hub.h"
#include "coordinator/spec/spec.h"

struct measurement_settings {
    const struct spec *spec;
    const char *store_path;
    const char *summary_path; /* these two may be NULL; "-" is standard output */
    const char *records_path;

    /* Either agents inside this process, one for each of these regions, */
    const char *const *local_regions;
    /* or, with that NULL, agents that dial in. */
    struct hub_settings listening;
    int64_t wait_ns;
    size_t agent_count;
};

/* Runs the loop until the run has ended. */
enum exit_status measurement_run(uv_loop_t *loop, const struct measurement_settings *settings,
                                 struct error *error);
