/* coordinator/cli/watch_run.h: watches a run on a `serve` until it has ended, with the live view.
 *
 * It survives a restart of `serve`. The first signal stops the run; a second ends the watch. */
#pragma once

#include "coordinator/api/client.h"
#include "coordinator/report/run_list.h"

/* `run` is as the API last listed it. On success it is replaced by the run as it ended, whose
 * parts the arena owns. Meanwhile it forwards the keys of `key_sources`, which may be NULL. Fails
 * if the run could not be watched to its end. */
bool watch_run_to_end(struct client *client, struct listed_run *run, const json_t *key_sources,
                      struct arena *arena, struct error *error);
