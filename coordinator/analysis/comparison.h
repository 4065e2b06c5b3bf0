/* coordinator/analysis/comparison.h: which of several runs or sweeps is better, how each differs
 * from the first, and whether that is more than chance. docs/comparing.md describes its JSON.
 * Unknown numbers are NAN. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/comparison_figures.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/spec/slo_rule.h"

enum {
    MAX_COMPARED_RUNS = 8
};

/* Every other sweep is of the load. */
#define PROMPT_SWEEP_PARAMETER "prompt-tokens"

/* "ttft p95 10%": fail if that got worse by more. "errors 1%": by more than that many points. */
struct gate_rule {
    struct slo_rule subject;     /* for a gate on a figure, only its text is set */
    const struct figure *figure; /* a throughput or a cost; else NULL */
    double allowed;              /* a share */
};

struct gate_rules {
    struct gate_rule items[MAX_SLO_RULES];
    size_t count;
};

struct run_identity {
    bool has_id; /* a records file has none */
    int64_t id;
    const char *name;
    double started_at;
    const char *title; /* what tells it from the others */
    json_t *labels;
    const char *parameter; /* that it swept, or NULL */
    json_t *slo;           /* its rules, as texts */
};

/* One figure of one target and region, in the baseline and in another run. */
struct difference {
    int64_t run; /* the other one's position */
    double step; /* the value of both sweeps' steps; NAN for runs, and between the best steps */
    const char *target;
    const char *region;
    double before;
    double after;
    double change; /* as a share of `before`; for errors, of all requests */
    struct bounds change_bounds;
};

/* A latency in one region. */
struct metric_change {
    struct difference difference;
    const char *metric; /* its name */
    const char *statistic;
    const char *kind; /* for display: "slower", "faster", "unclear", "too few" or "unsteady" */
};

/* One of FIGURES, over all regions. */
struct figure_change {
    struct difference difference;
    const char *figure; /* its key */
    const char *title;
    const char *kind; /* for display: "better", "worse", or why it is neither */
};

struct gate_result {
    struct difference difference;
    const char *rule;
    const char *figure; /* the key of the throughput or cost that it is on, or NULL */
    bool passed;
    const char *reason; /* NULL unless it failed for a reason that its figures do not show */
};

/* One step of a sweep, or the whole of a plain run. */
struct compared_step {
    bool has_id;
    int64_t id;
    double value;        /* of the swept parameter */
    double load;         /* its users, or in an open loop its requests a second */
    const char *outcome; /* for display: "met", "missed", "ok", "down", "no data" or "cut short" */
    double figures[FIGURE_COUNT];
};

/* The steps of one target in one run. */
struct compared_series {
    int64_t run;
    const char *target;    /* as the baseline names it */
    const char *currency;  /* may be NULL */
    const char *load_name; /* "concurrency" or "rate"; NULL for a records file */
    struct compared_step *steps;
    size_t step_count;
    double best;                     /* the value of its best step; NAN if it has none */
    double slo_bounds[FIGURE_COUNT]; /* that its SLO sets on those very figures */
};

struct statement {
    const char *label; /* one word */
    const char *text;
};

/* Which run is better, for one of the baseline's targets. */
struct comparison_answer {
    const char *target;
    const char *outcome; /* "better", "looks better", "trade-off", "unclear" or "unknown" */
    bool has_winner;     /* only for "better" */
    int64_t winner;      /* its position */
    const char *text;
    struct statement *statements;
    size_t statement_count;
};

struct comparison {
    struct arena arena;        /* owns everything below */
    struct run_identity *runs; /* the baseline first */
    size_t run_count;
    bool sends_documents; /* the runs are of embeddings or rerank */
    bool counts_from_due; /* in `figures` and `series`, TTFT and end-to-end time include the lag */
    struct comparison_answer *answers;
    size_t answer_count;
    const char **warnings;
    size_t warning_count;
    struct compared_series *series;
    size_t series_count;
    struct figure_change *figures;
    size_t figure_count;
    struct metric_change *changes; /* none for sweeps */
    size_t change_count;
    struct gate_result *gates;
    size_t gate_count;
};

struct compared_run {
    sqlite3 *database;
    const struct summary *summary;
};

struct compared_runs {
    struct compared_run items[MAX_COMPARED_RUNS]; /* the baseline first */
    size_t count;
};

/* Whether they are of one kind: runs, sweeps of the load, or sweeps of the prompt's length. */
bool comparison_accepts(const struct compared_runs *runs, struct error *error);

/* For two or more runs that it accepts. Call comparison_fini whether or not it succeeds. */
bool comparison_make(struct comparison *comparison, const struct compared_runs *runs,
                     const struct gate_rules *gates, struct error *error);
void comparison_fini(struct comparison *comparison);

/* Whether every gate passed. */
bool comparison_passed(const struct comparison *comparison);

static inline bool comparison_is_of_sweeps(const struct comparison *comparison)
{
    return comparison->runs[0].parameter != NULL;
}
