/* coordinator/analysis/target_findings.h: the findings that are about one target. Their thresholds
 * are listed in docs/findings.md. */
#pragma once

#include "common/plan/plan.h"

/* `groups` is the target's part of the summary. */
void target_findings_add(json_t *findings, json_t *groups, const struct plan *plan,
                         const struct target *target);
