/* coordinator/analysis/comparison_warnings.h: the warnings of a comparison: the ways in which two
 * runs are not like for like. Each function appends to the comparison's warnings. No I/O. */
#pragma once

#include "coordinator/analysis/comparison.h"

/* A run that is not complete, and plans that differ. */
void comparison_warn_of_runs(struct comparison *comparison, const struct summary *before,
                             const struct summary *after);

/* Lengths that differ in one region, and missed requests there. */
void comparison_warn_of_region(struct comparison *comparison, const struct group_summary *before,
                               const struct group_summary *after);

/* `run` is "first" or "second": the only one that has this target in this region. */
void comparison_warn_of_unmatched(struct comparison *comparison, const char *run,
                                  const char *target, const char *region);
