/* coordinator/cli/local_run.h: a coordinator for the length of one command. It gathers the
 * agents, and conducts one campaign on them, with its progress on the terminal. */
#pragma once

#include "coordinator/fleet/hub.h"
#include "coordinator/run/request.h"

struct measurement_settings {
    const char *store_path;

    /* Either agents inside this process, one for each of these NULL-terminated regions, */
    const char *const *local_regions;
    /* or, with that NULL, agents that dial in. */
    struct hub_settings listening;
};

/* Sets the store from the flags, and checks the files that they name. `path` holds the store's. */
bool measurement_read_files(struct measurement_settings *settings, struct buffer *path,
                            const struct options *options, struct error *error);

/* Takes over the brief, runs the default loop to the campaign's end, and writes the results. */
enum exit_status measurement_run(const struct options *options,
                                 const struct measurement_settings *settings, struct brief *brief,
                                 struct error *error);
