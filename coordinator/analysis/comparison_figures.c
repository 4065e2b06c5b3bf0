#include "coordinator/analysis/comparison_figures.h"

const struct figure FIGURES[FIGURE_COUNT] = {
    [FIGURE_OUTPUT_RATE] = {.key = "output_tokens_per_s",
                            .title = "Output tokens/s",
                            .phrase = "output tokens/s",
                            .kind = FIGURE_IS_THROUGHPUT},
    [FIGURE_OUTPUT_RATE_PER_GPU] = {.key = "output_tokens_per_s_per_gpu",
                                    .title = "Output tokens/s per GPU",
                                    .phrase = "output tokens/s per GPU",
                                    .kind = FIGURE_IS_THROUGHPUT,
                                    .is_per_gpu = true},
    [FIGURE_DOCUMENT_RATE] = {.key = "inputs_per_s",
                              .title = "Inputs/s",
                              .phrase = "inputs/s",
                              .kind = FIGURE_IS_THROUGHPUT},
    [FIGURE_DOCUMENT_RATE_PER_GPU] = {.key = "inputs_per_s_per_gpu",
                                      .title = "Inputs/s per GPU",
                                      .phrase = "inputs/s per GPU",
                                      .kind = FIGURE_IS_THROUGHPUT,
                                      .is_per_gpu = true},
    [FIGURE_TOTAL_RATE] = {.key = "total_tokens_per_s",
                           .title = "Tokens/s, in and out",
                           .phrase = "total tokens/s",
                           .kind = FIGURE_IS_THROUGHPUT},
    [FIGURE_TOTAL_RATE_PER_GPU] = {.key = "total_tokens_per_s_per_gpu",
                                   .title = "Tokens/s per GPU, in and out",
                                   .phrase = "total tokens/s per GPU",
                                   .kind = FIGURE_IS_THROUGHPUT,
                                   .is_per_gpu = true},
    [FIGURE_REQUEST_RATE] = {.key = "requests_per_s",
                             .title = "Requests/s",
                             .phrase = "requests/s",
                             .kind = FIGURE_IS_THROUGHPUT},
    [FIGURE_GOODPUT] = {.key = "goodput_per_s",
                        .title = "Goodput (requests/s)",
                        .phrase = "goodput",
                        .kind = FIGURE_IS_THROUGHPUT},
    [FIGURE_USER_SPEED] = {.key = "tokens_per_s_p50",
                           .title = "Tokens/s per user p50",
                           .phrase = "tokens/s per user",
                           .kind = FIGURE_IS_SPEED,
                           .metric = METRIC_TOKENS_PER_S,
                           .percentile = PERCENTILE_50},
    [FIGURE_TTFT_P50] = {.key = "ttft_p50_ms",
                         .title = "TTFT p50 (ms)",
                         .phrase = "TTFT p50",
                         .kind = FIGURE_IS_LATENCY,
                         .metric = METRIC_TTFT,
                         .percentile = PERCENTILE_50},
    [FIGURE_TTFT_P95] = {.key = "ttft_p95_ms",
                         .title = "TTFT p95 (ms)",
                         .phrase = "TTFT p95",
                         .kind = FIGURE_IS_LATENCY,
                         .metric = METRIC_TTFT,
                         .percentile = PERCENTILE_95},
    [FIGURE_TPOT_P50] = {.key = "tpot_p50_ms",
                         .title = "TPOT p50 (ms)",
                         .phrase = "TPOT p50",
                         .kind = FIGURE_IS_LATENCY,
                         .metric = METRIC_TPOT,
                         .percentile = PERCENTILE_50},
    [FIGURE_TPOT_P95] = {.key = "tpot_p95_ms",
                         .title = "TPOT p95 (ms)",
                         .phrase = "TPOT p95",
                         .kind = FIGURE_IS_LATENCY,
                         .metric = METRIC_TPOT,
                         .percentile = PERCENTILE_95},
    [FIGURE_E2E_P50] = {.key = "e2e_p50_ms",
                        .title = "E2E p50 (ms)",
                        .phrase = "E2E p50",
                        .kind = FIGURE_IS_LATENCY,
                        .metric = METRIC_E2E,
                        .percentile = PERCENTILE_50},
    [FIGURE_E2E_P95] = {.key = "e2e_p95_ms",
                        .title = "E2E p95 (ms)",
                        .phrase = "E2E p95",
                        .kind = FIGURE_IS_LATENCY,
                        .metric = METRIC_E2E,
                        .percentile = PERCENTILE_95},
    [FIGURE_ERRORS] = {.key = "errors_percent",
                       .title = "Failed or unsent (%)",
                       .phrase = "failed or unsent requests",
                       .kind = FIGURE_IS_ERRORS},
    [FIGURE_COST_PER_REQUEST] = {.key = "cost_per_request",
                                 .title = "Cost per request",
                                 .phrase = "cost per request",
                                 .kind = FIGURE_IS_COST},
    [FIGURE_COST_PER_MILLION_OUTPUT] = {.key = "cost_per_million_output",
                                        .title = "Cost per 1M output tokens",
                                        .phrase = "cost per million output tokens",
                                        .kind = FIGURE_IS_COST},
    [FIGURE_COST_PER_MILLION_TOKENS] = {.key = "cost_per_million_tokens",
                                        .title = "Cost per 1M tokens",
                                        .phrase = "cost per million tokens",
                                        .kind = FIGURE_IS_COST},
};

const struct figure *figure_with_key(const char *key)
{
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        if (text_equals(FIGURES[i].key, key))
            return &FIGURES[i];
    }
    return NULL;
}

enum figure_id figure_for_kind(enum figure_id figure, bool sends_documents)
{
    if (!sends_documents)
        return figure;
    switch (figure) {
    case FIGURE_OUTPUT_RATE:
        return FIGURE_DOCUMENT_RATE;
    case FIGURE_OUTPUT_RATE_PER_GPU:
        return FIGURE_DOCUMENT_RATE_PER_GPU;
    case FIGURE_TTFT_P95:
        return FIGURE_E2E_P95;
    case FIGURE_TPOT_P50:
        return FIGURE_E2E_P50;
    case FIGURE_COST_PER_MILLION_OUTPUT:
        return FIGURE_COST_PER_MILLION_TOKENS;
    default:
        return figure;
    }
}

bool figure_counts_tokens(enum figure_id figure)
{
    return figure == FIGURE_OUTPUT_RATE || figure == FIGURE_OUTPUT_RATE_PER_GPU ||
           figure == FIGURE_USER_SPEED || figure == FIGURE_TPOT_P50 || figure == FIGURE_TPOT_P95;
}

bool figure_is_percentile(const struct figure *figure)
{
    return figure->kind == FIGURE_IS_SPEED || figure->kind == FIGURE_IS_LATENCY;
}

bool figure_is_better_higher(const struct figure *figure)
{
    return figure->kind == FIGURE_IS_THROUGHPUT || figure->kind == FIGURE_IS_SPEED;
}

struct label figure_label(const struct figure *figure, double value)
{
    bool is_cost = figure && figure->kind == FIGURE_IS_COST;
    return is_cost ? label_money(value, NULL) : label_value(value);
}
