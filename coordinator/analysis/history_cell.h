/* coordinator/analysis/history_cell.h: pools the requests and the runs of one target and region in
 * one hour, weekday, day or week. No I/O. */
#pragma once

#include "common/label.h"
#include "coordinator/analysis/rollup.h"
#include "coordinator/spec/slo_rule.h"
#include "coordinator/statistics/samples.h"

enum {
    VERDICT_STATUS_COUNT = VERDICT_DOWN + 1
};

/* A zeroed struct is empty. */
struct cell {
    struct request_counts requests;
    struct sketch sketch;
    struct samples samples; /* empty, or all of the values that the sketch has */

    int64_t runs[VERDICT_STATUS_COUNT];
    int64_t runs_with_slo;
    int64_t runs_within_slo;
    int64_t skipped_slots;

    double least_cost;
    char currency[CURRENCY_BYTES];
    bool has_price;
    bool has_several_currencies;
    bool has_unknown_cost;
};

/* Unknown numbers are NAN. */
struct cell_summary {
    double value;
    double median;  /* of the same metric */
    int64_t count;  /* of the requests behind the value */
    bool is_thin;   /* too few for this percentile to be anything but their extreme */
    int64_t wanted; /* as in request_counts.h */
    int64_t missed;
    double missed_percent;

    int64_t runs[VERDICT_STATUS_COUNT]; /* that started then, by their status there */
    double slo_percent;                 /* of the runs with an SLO, those that were ok */
    int64_t skipped_slots;

    double cost;                   /* these two are NAN for a mix of currencies */
    double least_cost;             /* of the requests whose price and tokens are known */
    char currency[CURRENCY_BYTES]; /* empty if there is no cost, or it names none */
    bool has_several_currencies;

    /* The grid sets these. */
    double from_at; /* Unix seconds between which it counts; each is NAN if there is no bound */
    double to_at;
    bool is_partial; /* it has a date, and is still going or is cut short by the query */
    int64_t *note_ids;
    size_t note_count;
};

/* False if the part's sketch is damaged. */
bool cell_add_part(struct cell *cell, const struct rollup_series *series,
                   const struct rollup_part *part);
void cell_add_verdict(struct cell *cell, const struct rollup_series *series);
void cell_merge(struct cell *cell, struct cell *other);
void cell_fini(struct cell *cell);

struct cell_summary cell_summarize(struct cell *cell, const struct slo_rule *subject);

/* Of any status. */
int64_t cell_summary_runs(const struct cell_summary *cell);

/* Whether it has no request, run or skipped slot. */
bool cell_summary_is_empty(const struct cell_summary *cell);
