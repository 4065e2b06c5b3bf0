/* coordinator/report/totals_text.h: each target's throughput, tokens and cost in words, over all of
 * its regions. What is unknown is left out, but an unknown cost says why. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/report/entry_list.h"

void totals_describe(struct entry_list *entries, const struct summary *summary);

/* The costs alone. */
void totals_describe_costs(struct entry_list *entries, const struct summary *summary);

/* How many answers were checked, and how many were bad. */
void totals_describe_checks(struct entry_list *entries, const struct summary *summary);
