/* coordinator/report/workload_text.h: a plan in words: what must match for two percentiles to be
 * comparable. It heads every table, and `ttfleet check` prints it. */
#pragma once

#include <stdio.h>

#include "common/plan/plan.h"

void workload_print(FILE *out, const struct plan *plan);
