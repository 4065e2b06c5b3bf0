#include "coordinator/report/figure_cells.h"
#include "common/plan/documents.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/statistics/confidence_interval.h"

static const double VISIBLE_LAG_SHARE = 0.1;
static const double VISIBLE_LAG_MS = 10;

static const struct table_column COLUMNS[] = {
    [FIGURE_SENT] = {.heading = "sent"},
    [FIGURE_OK] = {.heading = "ok"},
    [FIGURE_FAILED] = {.heading = "failed"},
    [FIGURE_CANCELLED] = {.heading = "cancelled"},
    [FIGURE_UNSENT] = {.heading = "unsent"},
    [FIGURE_INPUT_LENGTH] = {.heading = "input\ntokens"},
    [FIGURE_TTFT_P50] = {.heading = "TTFT\np50"},
    [FIGURE_TTFT_P95] = {.heading = "TTFT\np95"},
    [FIGURE_TTFT_P99] = {.heading = "TTFT\np99", .is_optional = true},
    [FIGURE_TTFT_FROM_DUE_P95] = {.heading = "from due\np95"},
    [FIGURE_TPOT_P50] = {.heading = "TPOT\np50"},
    [FIGURE_ITL_P99] = {.heading = "ITL\np99"},
    [FIGURE_E2E_P95] = {.heading = "E2E\np95", .is_optional = true},
    [FIGURE_WHOLE_P50] = {.heading = "E2E\np50"},
    [FIGURE_WHOLE_P95] = {.heading = "E2E\np95"},
    [FIGURE_WHOLE_P99] = {.heading = "E2E\np99", .is_optional = true},
    [FIGURE_WHOLE_FROM_DUE_P95] = {.heading = "from due\np95"},
    [FIGURE_DOCUMENT_RATE] = {.heading = "inputs/s"},
    [FIGURE_COST_PER_MILLION_INPUT] = {.heading = "cost per\n1M input"},
    [FIGURE_REQUEST_RATE] = {.heading = "req/s", .is_optional = true},
    [FIGURE_GOODPUT] = {.heading = "goodput\nreq/s", .is_optional = true},
    [FIGURE_INPUT_RATE] = {.heading = "input\ntokens/s", .is_optional = true},
    [FIGURE_OUTPUT_RATE] = {.heading = "output\ntokens/s"},
    [FIGURE_CACHED_SHARE] = {.heading = "cached\n%", .is_optional = true},
    [FIGURE_COST_PER_MILLION_OUTPUT] = {.heading = "cost per\n1M output"},
    [FIGURE_COST_PER_MILLION_TOKENS] = {.heading = "cost per\n1M tokens", .is_optional = true},
};

/* FIGURE_END for one that has no counterpart. */
static enum figure figure_for_documents(enum figure figure)
{
    switch (figure) {
    case FIGURE_TTFT_P50:
        return FIGURE_WHOLE_P50;
    case FIGURE_TTFT_P95:
        return FIGURE_WHOLE_P95;
    case FIGURE_TTFT_P99:
        return FIGURE_WHOLE_P99;
    case FIGURE_TTFT_FROM_DUE_P95:
        return FIGURE_WHOLE_FROM_DUE_P95;
    case FIGURE_OUTPUT_RATE:
        return FIGURE_DOCUMENT_RATE;
    case FIGURE_COST_PER_MILLION_OUTPUT:
        return FIGURE_COST_PER_MILLION_INPUT;
    case FIGURE_TPOT_P50:
    case FIGURE_ITL_P99:
    case FIGURE_E2E_P95:
    case FIGURE_INPUT_RATE: /* it follows the rate of documents */
    case FIGURE_COST_PER_MILLION_TOKENS:
        return FIGURE_END;
    default:
        return figure;
    }
}

struct figure_list figures_for(const struct summary *summary, const enum figure *figures)
{
    bool sends_documents = plan_sends_documents(&summary->plan);
    struct figure_list list = {0};
    size_t count = 0;
    for (; *figures != FIGURE_END; figures++) {
        enum figure figure = sends_documents ? figure_for_documents(*figures) : *figures;
        g_assert(count + 2 < MOST_LISTED_FIGURES);
        if (figure != FIGURE_END)
            list.items[count++] = figure;
        if (figure == FIGURE_DOCUMENT_RATE)
            list.items[count++] = FIGURE_INPUT_RATE;
    }
    return list;
}

static bool has_any(struct request_counts requests)
{
    return requests.sent > 0 || requests.unsent > 0;
}

bool figures_exist(const struct summary *summary)
{
    return has_any(summary_count_requests(summary));
}

void figure_add_columns(struct text_table *table, const enum figure *figures)
{
    for (; *figures != FIGURE_END; figures++)
        text_table_add_column(table, COLUMNS[*figures]);
}

void figure_add_value(struct text_table *table, double value)
{
    text_table_add_cell(
        table, (struct table_cell){label_value(value).text, .is_trivial = !isfinite(value)});
}

void figure_add_count(struct text_table *table, int64_t count)
{
    text_table_add_cell(table, (struct table_cell){.text = label_count((double)count).text});
}

/* A count that is usually zero. */
static void add_exceptions(struct text_table *table, int64_t count, enum terminal_style style)
{
    text_table_add_cell(table, (struct table_cell){label_count((double)count).text,
                                                   count > 0 ? style : STYLE_PLAIN,
                                                   .is_trivial = count == 0});
}

static void add_money(struct text_table *table, double amount, const char *currency)
{
    text_table_add_cell(table, (struct table_cell){label_money(amount, currency).text,
                                                   .is_trivial = isnan(amount)});
}

static struct table_cell percentile_cell(const struct metric_summary *metric,
                                         enum percentile percentile, struct label *text)
{
    double value = metric->percentiles[percentile];
    bool is_extreme = percentile == PERCENTILE_MIN || percentile == PERCENTILE_MAX;
    bool has_too_few = metric->count < interval_samples_needed(PERCENTILES[percentile].percent);
    *text = label_value(value);
    return (struct table_cell){text->text, .is_thin = !isnan(value) && !is_extreme && has_too_few,
                               .is_trivial = isnan(value)};
}

void figure_add_percentile(struct text_table *table, const struct metric_summary *metric,
                           enum percentile percentile)
{
    struct label text;
    text_table_add_cell(table, percentile_cell(metric, percentile, &text));
}

bool figure_lag_shows(const struct group_summary *group)
{
    double wait_ms = group_wait(group, false)->percentiles[PERCENTILE_95];
    double lag_ms = group_wait(group, true)->percentiles[PERCENTILE_95] - wait_ms;
    return lag_ms > fmax(VISIBLE_LAG_MS, VISIBLE_LAG_SHARE * wait_ms);
}

static void add_wait_from_due(struct text_table *table, const struct group_summary *group)
{
    struct label text;
    struct table_cell cell = percentile_cell(group_wait(group, true), PERCENTILE_95, &text);
    cell.is_trivial = !figure_lag_shows(group);
    text_table_add_cell(table, cell);
}

static void add_latency(struct text_table *table, enum figure figure,
                        const struct group_summary *group)
{
    static const struct {
        enum metric_id metric;
        enum percentile percentile;
    } latencies[] = {
        [FIGURE_TTFT_P50] = {METRIC_TTFT, PERCENTILE_50},
        [FIGURE_TTFT_P95] = {METRIC_TTFT, PERCENTILE_95},
        [FIGURE_TTFT_P99] = {METRIC_TTFT, PERCENTILE_99},
        [FIGURE_TPOT_P50] = {METRIC_TPOT, PERCENTILE_50},
        [FIGURE_ITL_P99] = {METRIC_ITL, PERCENTILE_99},
        [FIGURE_E2E_P95] = {METRIC_E2E, PERCENTILE_95},
        [FIGURE_WHOLE_P50] = {METRIC_E2E, PERCENTILE_50},
        [FIGURE_WHOLE_P95] = {METRIC_E2E, PERCENTILE_95},
        [FIGURE_WHOLE_P99] = {METRIC_E2E, PERCENTILE_99},
    };
    g_assert(figure >= FIGURE_TTFT_P50 && figure <= FIGURE_WHOLE_P99);
    figure_add_percentile(table, &group->metrics[latencies[figure].metric],
                          latencies[figure].percentile);
}

static void add_figure(struct text_table *table, enum figure figure,
                       const struct group_summary *group)
{
    switch (figure) {
    case FIGURE_SENT:
        figure_add_count(table, group->requests.sent);
        break;
    case FIGURE_OK:
        figure_add_count(table, group->requests.ok);
        break;
    case FIGURE_FAILED:
        add_exceptions(table, requests_failed(&group->requests), STYLE_BAD);
        break;
    case FIGURE_CANCELLED:
        add_exceptions(table, group->requests.cancelled, STYLE_PLAIN);
        break;
    case FIGURE_UNSENT:
        add_exceptions(table, group->requests.unsent, STYLE_BAD);
        break;
    case FIGURE_INPUT_LENGTH:
        figure_add_value(table, group->metrics[METRIC_INPUT_TOKENS].mean);
        break;
    case FIGURE_TTFT_FROM_DUE_P95:
    case FIGURE_WHOLE_FROM_DUE_P95:
        add_wait_from_due(table, group);
        break;
    case FIGURE_REQUEST_RATE:
        figure_add_value(table, group->requests_per_s);
        break;
    case FIGURE_GOODPUT:
        figure_add_value(table, group->goodput_per_s);
        break;
    case FIGURE_DOCUMENT_RATE:
        figure_add_value(table, group->inputs_per_s);
        break;
    case FIGURE_INPUT_RATE:
        figure_add_value(table, group->input_tokens_per_s);
        break;
    case FIGURE_OUTPUT_RATE:
        figure_add_value(table, group->output_tokens_per_s);
        break;
    case FIGURE_CACHED_SHARE:
        figure_add_value(table, 100 * group->cached_share);
        break;
    case FIGURE_COST_PER_MILLION_OUTPUT:
        add_money(table, group->cost_per_million_output, group->currency);
        break;
    case FIGURE_COST_PER_MILLION_TOKENS:
    case FIGURE_COST_PER_MILLION_INPUT: /* of a run whose tokens are all input */
        add_money(table, group->cost_per_million_tokens, group->currency);
        break;
    default:
        add_latency(table, figure, group);
    }
}

void figure_add_cells(struct text_table *table, const enum figure *figures,
                      const struct group_summary *group)
{
    bool was_measured = group && has_any(group->requests);
    for (; *figures != FIGURE_END; figures++) {
        if (was_measured)
            add_figure(table, *figures, group);
        else
            figure_add_value(table, NAN);
    }
}

void figure_add_status(struct text_table *table, enum verdict_status status, bool was_judged)
{
    static const struct table_cell cells[] = {
        [VERDICT_OK] = {.text = "met", .style = STYLE_GOOD},
        [VERDICT_NO_DATA] = {.text = "no data", .style = STYLE_WARNING},
        [VERDICT_MISSED] = {.text = "MISSED", .style = STYLE_BAD},
        [VERDICT_DOWN] = {.text = "DOWN", .style = STYLE_BAD},
    };
    static const struct table_cell not_judged = {"ok", .is_trivial = true};
    text_table_add_cell(table, status == VERDICT_OK && !was_judged ? not_judged : cells[status]);
}

struct reason figure_thin_legend(void)
{
    struct reason legend;
    reason_set(&legend,
               "Too few samples to rely on: p50 needs %lld, p90 %lld, p95 %lld and p99 %lld.",
               (long long)interval_samples_needed(50), (long long)interval_samples_needed(90),
               (long long)interval_samples_needed(95), (long long)interval_samples_needed(99));
    return legend;
}
