/* coordinator/analysis/preflight_findings.h: the finding that a server took the preflight's
 * request, and none of the run's, which have more in them. Only target_findings.c calls it. */
#pragma once

#include "coordinator/analysis/evidence.h"

void find_unlike_preflight(const struct evidence *evidence);
