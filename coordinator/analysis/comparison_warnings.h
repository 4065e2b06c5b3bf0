/* coordinator/analysis/comparison_warnings.h: the warnings of a comparison: the ways in which its
 * runs are not like for like. Each function appends to the comparison's warnings. No I/O. */
#pragma once

#include "coordinator/analysis/comparison_alternative.h"

/* "first" for position 0, and so on. */
const char *comparison_ordinal(size_t position);

/* Runs that are simulated or not complete, and plans that differ from the baseline's. */
void comparison_warn_of_runs(struct comparison *comparison, const struct compared_runs *runs);

/* Between their chosen steps: regions that only one has, lengths that differ, missed requests. */
void comparison_warn_of_alternatives(struct comparison *comparison,
                                     const struct alternative *before,
                                     const struct alternative *after);

/* The run at `other` has no counterpart for the alternative. */
void comparison_warn_of_unmatched(struct comparison *comparison,
                                  const struct alternative *alternative, size_t other);

/* Whether two mean lengths, in tokens, are too far apart to be one workload. */
bool comparison_lengths_differ(const struct group_summary *one, const struct group_summary *other,
                               enum metric_id metric);
