/* coordinator/report/history_table.h: a history as text for a terminal: a line for each hour,
 * day or week, with the regions side by side. */
#pragma once

#include <stdio.h>

#include "coordinator/analysis/history.h"

void history_print(FILE *out, const struct history *history);
