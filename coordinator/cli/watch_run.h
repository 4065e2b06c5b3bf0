/* coordinator/cli/watch_run.h: watches a run on a `serve` until it has ended, with the live view.
 *
 * It rides out a restart of `serve`. A first signal stops the run, and a second stops watching. */
#pragma once

#include "coordinator/api/client.h"

/* The caller owns the run, as the API last described it; NULL if it was lost sight of. */
json_t *watch_run_to_end(struct client *client, const char *run_key, struct error *error);
