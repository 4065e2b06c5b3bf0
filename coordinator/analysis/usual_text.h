/* coordinator/analysis/usual_text.h: how a result stands to the usual, in words. No I/O. */
#pragma once

#include "coordinator/analysis/summary.h"

/* For a result of a rule against the usual. Appends the bound, the usual value and what it rests
 * on, or else how much past is missing, with no full stop. */
void usual_describe(struct buffer *text, const struct slo_result *result);
