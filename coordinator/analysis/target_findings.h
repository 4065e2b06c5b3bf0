/* coordinator/analysis/target_findings.h: the findings that are about one target, such as queueing
 * or a buffered stream. docs/findings.md lists their thresholds. */
#pragma once

#include "coordinator/analysis/summary.h"

/* `target` is an index into the summary's targets. */
void target_findings_add(struct summary *summary, size_t target);
