#include "coordinator/report/main_tables.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/report/figure_cells.h"
#include "coordinator/report/group_rows.h"
#include "coordinator/report/group_tables.h"

static const enum figure REGION_FIGURES[] = {
    FIGURE_OK,
    FIGURE_FAILED,
    FIGURE_UNSENT,
    FIGURE_TTFT_P50,
    FIGURE_TTFT_P95,
    FIGURE_TTFT_P99,
    FIGURE_TTFT_FROM_DUE_P95,
    FIGURE_TPOT_P50,
    FIGURE_E2E_P95,
    FIGURE_REQUEST_RATE,
    FIGURE_OUTPUT_RATE,
    FIGURE_END,
};

static const enum figure BACKEND_FIGURES[] = {
    FIGURE_OK,       FIGURE_FAILED,  FIGURE_TTFT_P50,    FIGURE_TTFT_P95,
    FIGURE_TPOT_P50, FIGURE_E2E_P95, FIGURE_OUTPUT_RATE, FIGURE_END,
};

static void add_region(struct text_table *table, const struct summary *summary,
                       const struct group_row *row)
{
    const char *target = row->target->name;
    const char *region = row->group == &row->target->all ? NULL : row->group->name;
    group_rows_start(table, summary, row);
    figure_add_cells(table, figures_for(summary, REGION_FIGURES).items, row->group);
    if (region)
        figure_add_status(table, verdict_status_of(&summary->verdict, target, region),
                          summary->has_slo_rules &&
                              !summary_first_lacking_past(summary, target, region));
    else
        text_table_add_cell(table, (struct table_cell){"", .is_trivial = true});
}

struct text_table main_table_of_regions(const struct summary *summary)
{
    struct text_table table = {.title = "Region (ms)"};
    if (!figures_exist(summary))
        return table;
    figure_add_columns(&table, figures_for(summary, REGION_FIGURES).items);
    text_table_add_column(&table, (struct table_column){.heading = "verdict"});
    GArray *rows = group_rows_list(summary, BY_REGION);
    for (size_t i = 0; i < rows->len; i++)
        add_region(&table, summary, &g_array_index(rows, struct group_row, i));
    g_array_unref(rows);
    return table;
}

static bool is_main_latency(const struct summary *summary, const struct group_summary *group,
                            enum metric_id metric)
{
    if (metric == metric_of_wait(group->sends_documents, true) && !figure_lag_shows(group))
        return false;
    return METRICS[metric].unit == UNIT_MILLISECONDS && group_tables_shows(summary, metric);
}

struct text_table main_table_of_latencies(const struct summary *summary,
                                          const struct group_summary *group)
{
    struct text_table table = {.title = "Latency (ms)"};
    group_tables_add_statistic_columns(&table, METRIC_TTFT);
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        if (!is_main_latency(summary, group, metric))
            continue;
        text_table_add_row(&table, METRICS[metric].title);
        group_tables_add_statistics(&table, group, metric);
    }
    return table;
}

static int compare_descending(double left, double right)
{
    return (left < right) - (left > right);
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct group_summary *first = ((const struct group_row *)left)->group;
    const struct group_summary *second = ((const struct group_row *)right)->group;
    int by_failures = compare_descending(requests_missed_percent(&first->requests),
                                         requests_missed_percent(&second->requests));
    if (by_failures != 0)
        return by_failures;
    return compare_descending(group_wait(first, false)->percentiles[PERCENTILE_50],
                              group_wait(second, false)->percentiles[PERCENTILE_50]);
}

struct text_table main_table_of_backends(const struct summary *summary, size_t most)
{
    struct text_table table = {.title = "Backend (ms)"};
    GArray *rows = group_rows_list(summary, BY_BACKEND);
    if (rows->len > most)
        g_array_sort(rows, compare_worst_first);
    figure_add_columns(&table, figures_for(summary, BACKEND_FIGURES).items);
    for (size_t i = 0; i < rows->len && i < most; i++) {
        const struct group_row *row = &g_array_index(rows, struct group_row, i);
        group_rows_start(&table, summary, row);
        figure_add_cells(&table, figures_for(summary, BACKEND_FIGURES).items, row->group);
    }
    if (rows->len > most) {
        struct reason note;
        reason_set(&note, "and %zu more that fail less or are faster", rows->len - most);
        text_table_add_note(&table, note.text);
    }
    g_array_unref(rows);
    return table;
}
