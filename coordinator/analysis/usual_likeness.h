/* coordinator/analysis/usual_likeness.h: whether an earlier run measured the same thing as this
 * one, so that it can say what is usual. No I/O. */
#pragma once

#include "coordinator/analysis/summary.h"

/* The same prompts, output and load. The number of regions may differ, or one that goes dark would
 * take the past from all the others. */
bool likeness_of_workloads(const struct run_summary *one, const struct run_summary *other);

/* Both have a target of that name, with the same URL and model, asked in the same way. */
bool likeness_of_targets(const struct run_summary *one, const struct run_summary *other,
                         const char *target);
