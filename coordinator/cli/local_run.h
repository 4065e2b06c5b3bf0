/* coordinator/cli/local_run.h: a coordinator for the length of one command. It gathers the
 * agents, and conducts one campaign on them, with its progress on the terminal. */
#pragma once

#include "coordinator/fleet/hub.h"
#include "coordinator/run/request.h"

struct local_run_settings {
    const char *store_path;

    /* Either agents inside this process, one for each of these NULL-terminated regions, */
    const char *const *local_regions;
    /* or, with that NULL, agents that dial in. */
    struct hub_settings listening;
};

/* Sets the store from the flags, and checks the files that they name. `path` holds the store's. */
bool local_run_read_files(struct local_run_settings *settings, struct buffer *path,
                          const struct options *options, struct error *error);

/* Takes over the brief, runs the default loop to the campaign's end, and writes the results. */
enum exit_status local_run_execute(const struct options *options,
                                   const struct local_run_settings *settings,
                                   struct run_request *request, struct error *error);
