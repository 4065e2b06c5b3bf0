/* coordinator/cli/watch_run.h: watches a run on a `serve` until it has ended, with the live view.
 *
 * It survives a restart of `serve`. The first signal stops the run; a second ends the watch. */
#pragma once

#include "coordinator/api/client.h"

/* Returns the ended run as the API describes it, which the caller owns; NULL if it could not be
 * watched to its end. */
json_t *watch_run_to_end(struct client *client, const char *run_key, struct error *error);
