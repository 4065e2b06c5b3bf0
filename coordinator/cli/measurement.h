/* coordinator/cli/measurement.h: a coordinator for the length of one command. It gathers the
 * agents, and conducts one campaign on them, with its progress on the terminal. */
#pragma once

#include "coordinator/campaign/brief.h"
#include "coordinator/fleet/hub.h"

struct measurement_settings {
    const char *store_path;

    /* Either agents inside this process, one for each of these NULL-terminated regions, */
    const char *const *local_regions;
    /* or, with that NULL, agents that dial in. */
    struct hub_settings listening;
};

/* Takes over the brief, and runs the loop until the campaign has ended. */
struct outcome measurement_conduct(uv_loop_t *loop, const struct measurement_settings *settings,
                                   struct brief *brief);
