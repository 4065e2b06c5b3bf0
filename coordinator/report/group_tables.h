/* coordinator/report/group_tables.h: the tables of figures in a terminal report. Each has a row for
 * every region, stage or other group, and the rows of several targets stand next to each other. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/summary.h"

void group_tables_print(FILE *out, const struct summary *summary);
