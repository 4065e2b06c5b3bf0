/* coordinator/report/sweep_table.h: a sweep or a capacity search as text for a terminal: a table of
 * its steps for each target and region. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/summary.h"

void sweep_table_print(FILE *out, const struct summary *summary);
