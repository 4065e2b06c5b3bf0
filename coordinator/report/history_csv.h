/* coordinator/report/history_csv.h: a history as CSV, with a line for each target, region and
 * column. By week, each line also has the figures of the week before. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/history.h"

/* Of the history's warnings, it has only whether percentiles are approximate. */
void history_print_csv(FILE *out, const struct history *history);
