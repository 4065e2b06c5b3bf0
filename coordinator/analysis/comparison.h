/* coordinator/analysis/comparison.h: how one run differs from another in each region, and whether
 * that is more than chance. */
#pragma once

#include <sqlite3.h>
#include <stdio.h>

#include "coordinator/analysis/slo.h"

/* "ttft p95 10%": fail if that got worse by more. "errors 1%": by more than that many points. */
struct gate_rule {
    struct slo_rule subject;
    double allowed; /* a share */
};

bool comparison_parse_gate(struct gate_rule *gate, const char *text, struct error *error);

struct compared_run {
    sqlite3 *database;
    const json_t *run;
    const json_t *summary;
};

/* The caller owns the result:
 *   {"format", "before", "after", "warnings": [text],
 *    "changes": [{FIGURES, "metric", "statistic", "verdict"}],
 *    "gates": [{FIGURES, "rule", "passed", and for some that fail, "reason"}]}
 * where FIGURES are "target", "region", "before", "after", "change" and "change_ci". */
json_t *comparison_make(const struct compared_run runs[2], const struct gate_rule *gates,
                        size_t gate_count, struct error *error);

void comparison_print(FILE *out, const json_t *comparison);
bool comparison_passed(const json_t *comparison);
