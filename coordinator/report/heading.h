/* coordinator/report/heading.h: the heading of a report: which run it is, and all that must match
 * for its percentiles to be comparable with another run's. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/report/entry_list.h"

void heading_describe(struct entry_list *entries, const struct summary *summary);

/* The same for a terminal, after a warning if the run was simulated. */
void heading_print(FILE *out, const struct summary *summary);
