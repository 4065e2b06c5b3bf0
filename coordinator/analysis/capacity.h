/* coordinator/analysis/capacity.h: what the steps of a capacity search show. No I/O. */
#pragma once

#include "coordinator/analysis/summary.h"

/* Never above what one of the steps that met the SLOs delivered. */
struct capacity capacity_of(const struct sweep_summary *search);

/* Of the steps that met the SLOs, the one that sustained the highest load; NULL if none did. */
const struct sweep_step *capacity_best_step(const struct sweep_summary *search);

/* Appends what the search found, and what limits that, with no full stop. */
void capacity_describe(struct buffer *text, const struct summary *search);
