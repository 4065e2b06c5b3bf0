/* coordinator/report/timing_text.h: says in one line how exact a run's token times are. Figures are
 * rounded so that the line never claims more than is known. */
#pragma once

#include "coordinator/analysis/summary.h"

/* Where the bounds are unknown, it appends why. */
void timing_describe(struct buffer *text, const struct summary *summary);
