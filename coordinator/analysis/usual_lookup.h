/* coordinator/analysis/usual_lookup.h: finds the usual values for a run's rules.
 *
 * They are those that were saved for the run. Until then they are worked out from the records of
 * earlier runs, by the code that measures the run itself, so those need not have had the rule. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/summary.h"

/* Sets summary->usuals, if the run has a rule against the usual. Call it once the summary's plan
 * and agents are read, and before its records are. */
bool usual_look_up(struct summary *summary, sqlite3 *database, struct error *error);
