/* coordinator/analysis/history_cell.h: pools the requests behind one figure of a history. */
#pragma once

#include "coordinator/spec/slo_rule.h"
#include "coordinator/statistics/request_counts.h"
#include "coordinator/statistics/samples.h"
#include "coordinator/statistics/token_gaps.h"

/* A zeroed struct is empty. */
struct cell {
    struct request_counts requests;
    struct samples samples;
    struct token_gaps gaps;
};

struct cell_summary {
    double value;   /* NAN if there is none */
    int64_t count;  /* of the requests behind it */
    int64_t missed; /* requests that failed or were never sent */
    bool is_thin;   /* too few for this percentile to be anything but their extreme */
};

/* `subject` says which figure is wanted, and must be the same in every call. */
void cell_add(struct cell *cell, const struct slo_rule *subject, const struct record *record);
struct cell_summary cell_summarize(struct cell *cell, const struct slo_rule *subject);

void cell_fini(struct cell *cell);
