#include "coordinator/report/group_tables.h"

#include <math.h>

#include "common/label.h"
#include "common/memory.h"
#include "common/plan/documents.h"
#include "coordinator/report/figure_cells.h"
#include "coordinator/report/group_rows.h"

enum {
    PERCENTILES_PER_ROW = 5
};

struct printer {
    FILE *out;
    const struct summary *summary;
    GArray *regions; /* of struct group_row */
    bool has_marked;
};

/* Prints the table, and ends it. */
static void print_table(struct printer *printer, struct text_table *table)
{
    text_table_print(printer->out, table);
    printer->has_marked |= text_table_has_marks(table);
    text_table_fini(table);
}

static void add_columns(struct text_table *table, const char *const *headings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_table_add_column(table, (struct table_column){.heading = headings[i]});
}

/* Gives the region's group. */
static const struct group_summary *start_region(struct text_table *table,
                                                const struct printer *printer, size_t index)
{
    const struct group_row *row = &g_array_index(printer->regions, struct group_row, index);
    group_rows_start(table, printer->summary, row);
    return row->group;
}

/* The slow tail of a time is its high end, and that of a speed its low end. */
static const enum percentile *percentiles_shown_for(enum metric_id metric)
{
    static const enum percentile of_times[PERCENTILES_PER_ROW] = {
        PERCENTILE_50, PERCENTILE_90, PERCENTILE_95, PERCENTILE_99, PERCENTILE_MAX};
    static const enum percentile of_speeds[PERCENTILES_PER_ROW] = {
        PERCENTILE_MIN, PERCENTILE_5, PERCENTILE_50, PERCENTILE_95, PERCENTILE_MAX};
    return METRICS[metric].unit == UNIT_PER_SECOND ? of_speeds : of_times;
}

void group_tables_add_statistic_columns(struct text_table *table, enum metric_id metric)
{
    text_table_add_column(table, (struct table_column){.heading = "samples"});
    text_table_add_column(table, (struct table_column){.heading = "mean"});
    for (size_t i = 0; i < PERCENTILES_PER_ROW; i++)
        add_columns(table, &PERCENTILES[percentiles_shown_for(metric)[i]].name, 1);
}

void group_tables_add_statistics(struct text_table *table, const struct group_summary *group,
                                 enum metric_id metric)
{
    figure_add_count(table, group->metrics[metric].count);
    figure_add_value(table, group->metrics[metric].mean);
    for (size_t i = 0; i < PERCENTILES_PER_ROW; i++)
        figure_add_percentile(table, &group->metrics[metric], percentiles_shown_for(metric)[i]);
}

static void print_metric_table(struct printer *printer, enum metric_id metric)
{
    struct reason title;
    reason_set(&title, "%s%s", METRICS[metric].title,
               METRICS[metric].unit == UNIT_MILLISECONDS ? " (ms)" : "");
    struct text_table table = {.title = title.text, .is_regular = true};
    group_tables_add_statistic_columns(&table, metric);
    for (size_t i = 0; i < printer->regions->len; i++) {
        const struct group_summary *group = start_region(&table, printer, i);
        group_tables_add_statistics(&table, group, metric);
    }
    print_table(printer, &table);
}

static bool have_same_figures(const struct metric_summary *left, const struct metric_summary *right)
{
    bool same = left->count == right->count && left->mean == right->mean &&
                left->stddev == right->stddev && left->sum == right->sum;
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        same &= left->percentiles[i] == right->percentiles[i];
    return same;
}

bool group_tables_shows(const struct summary *summary, enum metric_id metric)
{
    if (METRICS[metric].unit == UNIT_TOKENS || metric == METRIC_LAG)
        return false;
    bool is_from_due = metric == METRIC_TTFT_FROM_DUE || metric == METRIC_E2E_FROM_DUE;
    if (is_from_due && !summary->plan.open_loop)
        return false;
    for (size_t i = 0; i < summary->target_count; i++) {
        const struct metric_summary *metrics = summary->targets[i].all.metrics;
        bool repeats_ttft =
            metric == METRIC_TTFA && have_same_figures(&metrics[metric], &metrics[METRIC_TTFT]);
        if (metrics[metric].count > 0 && !repeats_ttft)
            return true;
    }
    return false;
}

static void add_value_from(struct text_table *table, double value, enum figure_source source)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s%.30s", source == SOURCE_ESTIMATED ? "~" : "",
             label_value(value).text);
    text_table_add_cell(table, (struct table_cell){label.text, .is_trivial = isnan(value)});
}

static void print_breakdown_table(struct printer *printer)
{
    static const char *const headings[] = {"mean",         "network",         "queue",   "prefill",
                                           "unattributed", "prefill\nper 1k", "% of E2E"};
    bool has_ttft = !plan_sends_documents(&printer->summary->plan);
    struct text_table table = {.title = has_ttft ? "Where TTFT goes (ms)" : "Where E2E goes (ms)",
                               .is_regular = true};
    add_columns(&table, headings, ARRAY_LENGTH(headings) - (has_ttft ? 0 : 1));
    for (size_t i = 0; i < printer->regions->len; i++) {
        const struct group_summary *group = start_region(&table, printer, i);
        const struct breakdown_summary *breakdown = &group->breakdown;
        figure_add_value(&table, group_wait(group, false)->mean);
        figure_add_value(&table, breakdown->network_ms);
        add_value_from(&table, breakdown->queue_ms, breakdown->queue_source);
        add_value_from(&table, breakdown->prefill_ms, breakdown->prefill_source);
        figure_add_value(&table, breakdown->unattributed_ms);
        add_value_from(&table, breakdown->prefill_ms_per_1k_tokens, breakdown->prefill_source);
        if (has_ttft)
            figure_add_value(&table, 100 * breakdown->share_before_first_token);
    }
    print_table(printer, &table);
}

/* Prints nothing unless a new connection says how much it was. */
static void print_own_setup_table(struct printer *printer)
{
    static const char *const headings[] = {"network", "of which\nttfleet's own", "network,\nnew",
                                           "of which\nttfleet's own"};
    struct text_table table = {.title = "Own set-up time (ms)", .is_regular = true};
    bool has_any = false;
    add_columns(&table, headings, ARRAY_LENGTH(headings));
    for (size_t i = 0; i < printer->regions->len; i++) {
        const struct breakdown_summary *breakdown = &start_region(&table, printer, i)->breakdown;
        figure_add_value(&table, breakdown->network_ms);
        figure_add_value(&table, breakdown->own_setup_ms);
        figure_add_value(&table, breakdown->network_new_ms);
        figure_add_value(&table, breakdown->own_setup_new_ms);
        has_any |= !isnan(breakdown->own_setup_new_ms);
    }
    if (has_any)
        print_table(printer, &table);
    else
        text_table_fini(&table);
}

static bool has_estimate(const struct printer *printer)
{
    for (size_t i = 0; i < printer->regions->len; i++) {
        const struct breakdown_summary *breakdown =
            &g_array_index(printer->regions, struct group_row, i).group->breakdown;
        if (breakdown->queue_source == SOURCE_ESTIMATED ||
            breakdown->prefill_source == SOURCE_ESTIMATED)
            return true;
    }
    return false;
}

static bool has_breakdown_reason(const struct summary *summary, enum breakdown_reason reason)
{
    for (size_t target = 0; target < summary->target_count; target++) {
        const struct group_list *regions = &summary->targets[target].groups[BY_REGION];
        for (size_t i = 0; i < regions->count; i++) {
            if (regions->items[i].requests.ok > 0 && regions->items[i].breakdown.reason == reason)
                return true;
        }
    }
    return false;
}

static void print_breakdown_reasons(FILE *out, const struct summary *summary)
{
    static const char *const texts[BREAKDOWN_REASON_COUNT] = {
        [BREAKDOWN_FEW_REQUESTS] = "it takes 20 answers with token counts",
        [BREAKDOWN_ONE_LENGTH] =
            "it takes prompts of varied length; give prompt.tokens a distribution",
        [BREAKDOWN_STANDING_QUEUE] = "the queue was hardly ever empty, so it is unattributed",
        [BREAKDOWN_UNCHECKED] = "too few requests are known to have found the queue empty",
        [BREAKDOWN_UNREPORTED_CACHE] =
            "the prompts repeat, and the server reports no cached tokens",
    };
    for (enum breakdown_reason reason = BREAKDOWN_FEW_REQUESTS; reason < BREAKDOWN_REASON_COUNT;
         reason++) {
        if (has_breakdown_reason(summary, reason))
            fprintf(out, "  No estimate: %s.\n", texts[reason]);
    }
}

static void print_interval_table(struct printer *printer)
{
    const char *wait = plan_sends_documents(&printer->summary->plan) ? "E2E\np95" : "TTFT\np95";
    const char *const headings[] = {wait, "95% CI\nfrom", "95% CI\nto", "network,\nnew",
                                    "network,\nreused"};
    struct text_table table = {.title = "Interval, network (ms)", .is_regular = true};
    add_columns(&table, headings, ARRAY_LENGTH(headings));
    for (size_t i = 0; i < printer->regions->len; i++) {
        const struct group_summary *group = start_region(&table, printer, i);
        const struct metric_summary *ttft = group_wait(group, false);
        figure_add_percentile(&table, ttft, PERCENTILE_95);
        figure_add_value(&table, ttft->p95_bounds.low);
        figure_add_value(&table, ttft->p95_bounds.high);
        figure_add_value(&table, group->breakdown.network_new_ms);
        figure_add_value(&table, group->breakdown.network_reused_ms);
    }
    print_table(printer, &table);
}

static void print_figures(struct printer *printer, const char *title, enum dimension dimension,
                          const enum figure *figures)
{
    struct text_table table = {.title = title, .is_regular = dimension == BY_REGION};
    GArray *rows = group_rows_list(printer->summary, dimension);
    struct figure_list shown = figures_for(printer->summary, figures);
    figure_add_columns(&table, shown.items);
    for (size_t i = 0; i < rows->len; i++) {
        const struct group_row *row = &g_array_index(rows, struct group_row, i);
        if (dimension == BY_TURN && row->target->groups[BY_TURN_RANGE].count > 0)
            continue;
        group_rows_start(&table, printer->summary, row);
        figure_add_cells(&table, shown.items, row->group);
    }
    g_array_unref(rows);
    print_table(printer, &table);
}

static void print_region_tables(struct printer *printer)
{
    static const enum figure requests[] = {FIGURE_SENT,      FIGURE_OK,     FIGURE_FAILED,
                                           FIGURE_CANCELLED, FIGURE_UNSENT, FIGURE_END};
    static const enum figure rates[] = {FIGURE_REQUEST_RATE, FIGURE_GOODPUT,      FIGURE_INPUT_RATE,
                                        FIGURE_OUTPUT_RATE,  FIGURE_CACHED_SHARE, FIGURE_END};
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        if (group_tables_shows(printer->summary, metric))
            print_metric_table(printer, metric);
    }
    print_figures(printer, "Requests", BY_REGION, requests);
    if (summary_count_requests(printer->summary).ok == 0)
        return;
    print_figures(printer, "Throughput", BY_REGION, rates);
    print_breakdown_table(printer);
    if (has_estimate(printer))
        fputs("  ~ An estimate.\n", printer->out);
    print_breakdown_reasons(printer->out, printer->summary);
    print_own_setup_table(printer);
    print_interval_table(printer);
}

static void print_other_tables(struct printer *printer)
{
    static const char *const titles[DIMENSION_COUNT] = {
        [BY_STAGE] = "By stage (ms)",     [BY_PART] = "By part (ms)",
        [BY_TURN] = "By turn (ms)",       [BY_LENGTH] = "By prompt length (ms)",
        [BY_CACHE] = "By cache (ms)",     [BY_BACKEND] = "By backend (ms)",
        [BY_TURN_RANGE] = "By turn (ms)",
    };
    static const enum figure figures[] = {
        FIGURE_OK,       FIGURE_FAILED,   FIGURE_UNSENT,  FIGURE_INPUT_LENGTH, FIGURE_TTFT_P50,
        FIGURE_TTFT_P95, FIGURE_TPOT_P50, FIGURE_ITL_P99, FIGURE_OUTPUT_RATE,  FIGURE_END,
    };
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if (titles[dimension])
            print_figures(printer, titles[dimension], dimension, figures);
    }
}

bool group_tables_print(FILE *out, const struct summary *summary)
{
    struct printer printer = {out, summary, .regions = group_rows_list(summary, BY_REGION)};
    print_region_tables(&printer);
    print_other_tables(&printer);
    g_array_unref(printer.regions);
    return printer.has_marked;
}
