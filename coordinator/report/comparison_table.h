/* coordinator/report/comparison_table.h: a comparison as text for a terminal. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/comparison.h"

void comparison_print(FILE *out, const struct comparison *comparison);
