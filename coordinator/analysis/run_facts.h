/* coordinator/analysis/run_facts.h: what a summary says of the run itself and of its agents, none
 * of which needs a record. `run` is from run_rows_find, and the caller owns each result. No I/O. */
#pragma once

#include <jansson.h>

#include "coordinator/statistics/window.h"

/* The summary's "run", which names the cut unless that is the whole run. */
json_t *run_facts_describe(const json_t *run, struct window cut);

/* The summary's "agents". */
json_t *run_facts_describe_agents(const json_t *run);
