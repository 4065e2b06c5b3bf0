/* coordinator/analysis/summary.h: all that is reported of one run or sweep.
 *
 * summarize.h makes one from the store, and every report is drawn from one. docs/results.md
 * describes its JSON. Unknown numbers are NAN. No I/O. */
#pragma once

#include "common/plan/plan.h"
#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/backend_summary.h"
#include "coordinator/analysis/conversation_summary.h"
#include "coordinator/analysis/group_summary.h"
#include "coordinator/analysis/server_metrics_summary.h"
#include "coordinator/analysis/timing_summary.h"
#include "coordinator/analysis/verdict_summary.h"
#include "coordinator/store/stored_run.h"
#include "coordinator/store/usual_values.h"

/* The connections to one target that the preflights opened for the run to use. */
struct connection_pool {
    const char *name; /* of the target */
    int64_t count;
};

struct run_summary {
    int64_t id;
    const char *name;
    enum stored_run_state state;
    const char *state_name; /* for display: a later version may have a state of its own */
    const char *reason;     /* why it is not complete, or NULL */
    double started_at;      /* Unix seconds */
    double ended_at;
    int64_t *shared_with; /* the ids of the runs that used its agents at the same time */
    size_t shared_count;
    const char *schedule; /* that started it, or NULL */
    json_t *labels;       /* an object of texts; NULL if an older version made the summary */
    json_t *spec;
    json_t *plan; /* as it ran, with the models that the servers named */

    struct connection_pool *pools; /* in the plan's order; a sweep has them in its steps */
    size_t pool_count;

    double step_value; /* of the swept parameter, if the run is a step; else NAN */

    /* The window that the summary is limited to, since the start; NAN at an open end. */
    double from_s;
    double to_s;
};

/* The ways in which a target's requests are divided into groups. */
enum dimension {
    BY_REGION,
    BY_STAGE,
    BY_PART,
    BY_TURN,       /* not in a replay, which has thousands */
    BY_TURN_RANGE, /* in a replay, and wherever the turns are too many for a table */
    BY_LENGTH,
    BY_CACHE,
    BY_BACKEND,
    DIMENSION_COUNT,
};

/* The name of the group of all a target's requests. */
#define ALL_GROUP "all"

/* The names of the two groups BY_CACHE. */
#define CACHE_HIT_GROUP "hit"
#define CACHE_MISS_GROUP "miss"

/* Two targets are never pooled. */
struct target_summary {
    const char *name;
    struct group_summary all;
    struct group_list groups[DIMENSION_COUNT]; /* empty where they would only repeat `all` */
    struct server_metrics server_metrics;
    struct backend_summary backends;
    struct conversation_summary conversations;
};

/* How an agent's measuring loop kept up. */
struct loop_summary {
    bool is_known;
    double cpu; /* shares of a core */
    double peak_cpu;
    double delay_p99_ms;
    double delay_max_ms;
    double strained_s; /* how long it ran late, of the time that it was watched */
    double watched_s;
    int64_t workers; /* measuring loops */
    struct timing_summary timing;
};

struct agent_summary {
    const char *name;
    const char *region;
    enum agent_state state;
    const char *state_name;    /* a later version may report a state of its own */
    const char *detail;        /* why it ended, or NULL */
    const char *failed_target; /* whose preflight failed, if the agent said; else NULL */
    double clock_offset_ms;
    double clock_error_ms;
    int64_t started; /* requests, the warm-up included */
    int64_t recorded;
    int64_t missing;
    double ended_after_s;
    struct loop_summary loop;

    /* Names and times, or NULL and NAN. */
    const char *predecessor;  /* whose share it was given */
    double took_over_after_s; /* when it began to send that share */
    const char *successor;    /* that took its share over after a gap */
    double gap_s;
    bool was_given_up;    /* it was told to stop, and the run went on without it */
    bool handed_on_whole; /* a successor went on exactly where it stopped */
};

/* What a rule such as "ttft p50 < 1.5x usual" was compared with; see usual.h. */
struct usual_comparison {
    double factor; /* 0 for any other rule */
    struct usual usual;
    int64_t hour; /* of the day, in `timezone` */
    const char *timezone;
};

/* The usual values for all of a run's rules, targets and regions. */
struct usual_table {
    GArray *entries; /* of struct usual_entry; NULL if no rule is against the usual */
    int64_t hour;
    const char *timezone;
    bool is_unsaved; /* they were worked out just now */
};

/* One SLO rule, judged for one target in one region. */
struct slo_result {
    const char *rule;
    const char *target;
    const char *region;
    const char *metric; /* NULL for a rule on errors or throughput */
    double bound;       /* NAN if there is too little past for it */
    double value;       /* NAN if it is infinitely slow, or there are no samples */
    const char *unit;
    double worst_from_s; /* for a rule with `every`: when its worst period began */
    int64_t prevented;   /* requests that users could not make, and that it counts as unsent */
    struct curve curve;  /* see slo_curve */
    struct usual_comparison against_usual;
    bool met;
    bool lacks_past; /* it has a value and no bound, so it is neither met nor missed */
};

static inline bool slo_result_is_against_usual(const struct slo_result *result)
{
    return result->against_usual.factor > 0;
}

struct finding {
    const char *code; /* as docs/findings.md lists it */
    const char *text;
    const char *target; /* NULL unless it is about one of several; not in the JSON */
};

struct sweep_step {
    struct summary *summary;
    double value;       /* of the swept parameter */
    bool met;           /* it is complete, and missed no SLO */
    bool is_conclusive; /* every agent went to its end */
};

/* Rates are requests a second. */
struct capacity {
    double rate;     /* the most that was delivered while the SLOs were met */
    double offered;  /* the rate of the step that delivered it */
    double fails_at; /* the lowest that was shown not to meet them */
    bool is_limited_by_cap;
    bool has_short_steps;
};

struct sweep_summary {
    const char *parameter;    /* NULL if the run is not a sweep or a capacity search */
    struct sweep_step *steps; /* in order of value */
    size_t step_count;

    bool is_capacity_search;
    struct capacity capacity;
};

struct summary {
    struct arena arena; /* owns everything below */
    struct run_summary run;

    /* Read from run.plan. */
    struct plan plan;
    const char *plan_problem; /* NULL, or why the plan of another version cannot be read */
    bool is_simulated;
    bool is_from_file; /* made from a records file, so its plan is only a stand-in */
    bool has_slo_rules;

    struct verdict verdict;
    struct timing_summary timing; /* see timing_bounds_of_run */

    /* A sweep has findings, but no targets, agents or SLO results of its own. */
    struct sweep_summary sweep;
    struct target_summary *targets; /* in the plan's order */
    size_t target_count;
    struct agent_summary *agents;
    size_t agent_count;
    struct slo_result *slo_results;
    size_t slo_result_count;
    struct finding *findings;
    size_t finding_count;

    /* A few requests of each target, as common/shortlist.h chooses them. Their times count from
     * run.started_at, and they have no histograms. */
    struct record *slowest; /* successful ones, by falling TTFT as an SLO judges it */
    size_t slowest_count;
    struct record *failed; /* in order of start */
    size_t failed_count;
    struct record *bad; /* the first answers that failed a check, earliest first */
    size_t bad_count;

    /* The JSON leaves these out. */
    bool agents_were_overloaded; /* see agent_overload.h */
    struct usual_table usuals;
};

/* An empty one, for its maker to fill in. */
struct summary *summary_new(void);
void summary_free(struct summary *summary); /* accepts NULL */

/* For its maker, once run.plan is set. On failure it sets plan_problem too. */
bool summary_read_plan(struct summary *summary, struct error *error);

/* `target` opens the text, unless it is NULL. */
void summary_add_finding(struct summary *summary, const char *code, const char *target,
                         const char *format, ...) __attribute__((format(printf, 4, 5)));

static inline bool summary_is_sweep(const struct summary *summary)
{
    return summary->sweep.parameter != NULL;
}

/* Each of these gives NULL if there is none. */
const struct target_summary *summary_find_target(const struct summary *summary, const char *name);
const struct group_summary *summary_find_region(const struct summary *summary, const char *target,
                                                const char *region);
const struct agent_summary *summary_first_agent_in(const struct summary *summary,
                                                   const char *region);
const struct slo_result *summary_first_unmet(const struct summary *summary, const char *target,
                                             const char *region);

/* The first result there that is neither met nor missed, or NULL. A NULL name stands for any. */
const struct slo_result *summary_first_lacking_past(const struct summary *summary,
                                                    const char *target, const char *region);

/* From summary->usuals, for the rule at that position. Its factor is not set. */
struct usual_comparison summary_find_usual(const struct summary *summary, size_t rule,
                                           const char *target, const char *region);

/* Whether it ended by accident, or some of its records are missing. */
bool summary_agent_was_lost(const struct agent_summary *agent);

/* Of every target, and in a sweep of every step. */
struct request_counts summary_count_requests(const struct summary *summary);
