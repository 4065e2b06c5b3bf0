/* coordinator/analysis/comparison.h: how one run differs from another in each region, and whether
 * that is more than chance. Unknown numbers are NAN. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/summary.h"
#include "coordinator/spec/slo_rule.h"

/* "ttft p95 10%": fail if that got worse by more. "errors 1%": by more than that many points. */
struct gate_rule {
    struct slo_rule subject;
    double allowed; /* a share */
};

bool comparison_parse_gate(struct gate_rule *gate, const char *text, struct error *error);

struct run_identity {
    bool has_id; /* a records file has none */
    int64_t id;
    const char *name;
    double started_at;
};

/* One figure of one target and region, in both runs. */
struct difference {
    const char *target;
    const char *region;
    double before;
    double after;
    double change; /* as a share of `before`; for errors, of all requests */
    struct bounds change_bounds;
};

struct metric_change {
    struct difference difference;
    const char *metric; /* its name */
    const char *statistic;
    const char *kind; /* for display: "slower", "faster", "unclear", "too few" or "unsteady" */
};

struct gate_result {
    struct difference difference;
    const char *rule;
    bool passed;
    const char *reason; /* NULL unless it failed for a reason that its figures do not show */
};

struct comparison {
    struct arena arena; /* owns everything below */
    struct run_identity before;
    struct run_identity after;
    const char **warnings;
    size_t warning_count;
    struct metric_change *changes;
    size_t change_count;
    struct gate_result *gates;
    size_t gate_count;
};

struct compared_run {
    sqlite3 *database;
    const struct stored_run *run;
    const struct summary *summary;
};

/* `runs` are the earlier and the later one. Call comparison_fini whether or not it succeeds. */
bool comparison_make(struct comparison *comparison, const struct compared_run runs[2],
                     const struct gate_rule *gates, size_t gate_count, struct error *error);
void comparison_fini(struct comparison *comparison);

/* Whether every gate passed. */
bool comparison_passed(const struct comparison *comparison);
