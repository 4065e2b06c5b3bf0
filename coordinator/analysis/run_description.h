/* coordinator/analysis/run_description.h: the part of a summary that needs no records. No I/O. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/statistics/window.h"

/* Sets the summary's `run` and, unless it is a sweep, its agents. */
void run_description_add(struct summary *summary, const struct stored_run *run,
                         struct window window);
