/* coordinator/cli/local_run.h: a coordinator that lasts for one command. It starts its agents or
 * waits for them, carries out one request, and shows the progress on the terminal. */
#pragma once

#include "coordinator/fleet/hub.h"
#include "coordinator/run/request.h"

struct local_run_settings {
    const char *store_path;

    /* One agent inside this process for each of these regions; NULL-terminated. */
    const char *const *local_regions;
    int64_t workers; /* of each of those */
    /* If there are none: where other agents dial in. */
    struct hub_settings listening;
};

/* Sets settings->store_path from --db, and checks the output files that the flags name. `path`
 * holds that path, so it must outlive the settings. */
bool local_run_read_files(struct local_run_settings *settings, struct buffer *path,
                          const struct options *options, struct error *error);

/* Takes over the request, runs the default loop until its job ends, and writes the results. */
enum exit_status local_run_execute(const struct options *options,
                                   const struct local_run_settings *settings,
                                   struct run_request *request, struct error *error);
