/* coordinator/analysis/comparison_figures.h: the one table of the figures by which runs are
 * compared. Each is of one target, over all its regions. */
#pragma once

#include "common/label.h"
#include "coordinator/analysis/group_summary.h"

/* In the order of the reports. */
enum figure_id {
    FIGURE_OUTPUT_RATE,
    FIGURE_OUTPUT_RATE_PER_GPU,
    FIGURE_DOCUMENT_RATE,
    FIGURE_DOCUMENT_RATE_PER_GPU,
    FIGURE_TOTAL_RATE,
    FIGURE_TOTAL_RATE_PER_GPU,
    FIGURE_REQUEST_RATE,
    FIGURE_GOODPUT,
    FIGURE_USER_SPEED,
    FIGURE_TTFT_P50,
    FIGURE_TTFT_P95,
    FIGURE_TPOT_P50,
    FIGURE_TPOT_P95,
    FIGURE_E2E_P50,
    FIGURE_E2E_P95,
    FIGURE_ERRORS,
    FIGURE_COST_PER_REQUEST,
    FIGURE_COST_PER_MILLION_OUTPUT,
    FIGURE_COST_PER_MILLION_TOKENS,
    FIGURE_COUNT,
};

enum figure_kind {
    FIGURE_IS_THROUGHPUT,
    FIGURE_IS_SPEED, /* of one request */
    FIGURE_IS_LATENCY,
    FIGURE_IS_ERRORS, /* in percent; its change is in points */
    FIGURE_IS_COST,
};

struct figure {
    const char *key;    /* in the JSON, and in a gate */
    const char *title;  /* in a table */
    const char *phrase; /* in a sentence */
    enum figure_kind kind;
    bool is_per_gpu;

    /* For a speed or a latency. */
    enum metric_id metric;
    enum percentile percentile;
};

extern const struct figure FIGURES[FIGURE_COUNT];

/* NULL if no figure has that key. */
const struct figure *figure_with_key(const char *key);

/* The figure itself, or else what takes its place for embeddings and rerank. */
enum figure_id figure_for_kind(enum figure_id figure, bool sends_documents);

/* Whether it would count events instead, from a server that gives no token counts. */
bool figure_counts_tokens(enum figure_id figure);

bool figure_is_percentile(const struct figure *figure);
bool figure_is_better_higher(const struct figure *figure);

/* The number alone, with no unit or currency. `figure` may be NULL. */
struct label figure_label(const struct figure *figure, double value);
