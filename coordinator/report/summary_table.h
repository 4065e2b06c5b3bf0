/* coordinator/report/summary_table.h: a summary as text for a terminal. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/summary.h"

/* For a sweep, it prints what sweep_table.h does. */
void summary_table_print(FILE *out, const struct summary *summary);
