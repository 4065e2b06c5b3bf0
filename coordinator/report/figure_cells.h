/* coordinator/report/figure_cells.h: a group's figures as the cells of a table, under the same
 * heading in every table. A percentile with too few samples for an interval is marked as thin. */
#pragma once

#include "common/reason.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/report/text_table.h"

/* A list of these ends with FIGURE_END. */
enum figure {
    FIGURE_END,
    FIGURE_SENT,
    FIGURE_OK,
    FIGURE_FAILED,
    FIGURE_CANCELLED,
    FIGURE_UNSENT,
    FIGURE_INPUT_LENGTH,
    FIGURE_TTFT_P50,
    FIGURE_TTFT_P95,
    FIGURE_TTFT_P99,
    FIGURE_TTFT_FROM_DUE_P95,
    FIGURE_TPOT_P50,
    FIGURE_ITL_P99,
    FIGURE_E2E_P95,
    FIGURE_WHOLE_P50, /* these four are the end-to-end time of answers that come whole */
    FIGURE_WHOLE_P95,
    FIGURE_WHOLE_P99,
    FIGURE_WHOLE_FROM_DUE_P95,
    FIGURE_REQUEST_RATE,
    FIGURE_GOODPUT,
    FIGURE_DOCUMENT_RATE,
    FIGURE_INPUT_RATE,
    FIGURE_OUTPUT_RATE,
    FIGURE_CACHED_SHARE,
    FIGURE_COST_PER_MILLION_OUTPUT,
    FIGURE_COST_PER_MILLION_TOKENS,
    FIGURE_COST_PER_MILLION_INPUT,
};

enum {
    MOST_LISTED_FIGURES = 32
};

struct figure_list {
    enum figure items[MOST_LISTED_FIGURES];
};

/* Tables list their figures as for generation. This gives those that the run has in their place,
 * which differ if it sends documents. */
struct figure_list figures_for(const struct summary *summary, const enum figure *figures);

/* False if no request was ever due, as in a run that never started. */
bool figures_exist(const struct summary *summary);

void figure_add_columns(struct text_table *table, const enum figure *figures);

/* With no group, each figure is unknown. */
void figure_add_cells(struct text_table *table, const enum figure *figures,
                      const struct group_summary *group);

/* Single cells. */
void figure_add_value(struct text_table *table, double value);
void figure_add_count(struct text_table *table, int64_t count);
void figure_add_percentile(struct text_table *table, const struct metric_summary *metric,
                           enum percentile percentile);

/* "met" is for an ok status that was judged by SLOs. */
void figure_add_status(struct text_table *table, enum verdict_status status, bool was_judged);

/* Whether requests started so late that their wait alone would mislead. */
bool figure_lag_shows(const struct group_summary *group);

/* What the mark on a thin percentile means. */
struct reason figure_thin_legend(void);
