#include "coordinator/analysis/history_cell.h"

#include <math.h>

#include "coordinator/spec/prices.h"

static void add_cost(struct cell *cell, double cost, const char *currency)
{
    if (!cell->has_price)
        g_strlcpy(cell->currency, currency, sizeof cell->currency);
    cell->has_several_currencies |= !currencies_match(cell->currency, currency);
    cell->has_price = true;
    cell->least_cost += cost;
}

bool cell_add_part(struct cell *cell, const struct rollup_series *series,
                   const struct rollup_part *part)
{
    request_counts_merge(&cell->requests, &part->requests);
    if (!isnan(part->least_cost))
        add_cost(cell, part->least_cost, series->currency);
    cell->has_unknown_cost |= part->requests.sent > 0 && !series->cost_is_known;
    return sketch_merge_encoded(&cell->sketch, part->sketch);
}

void cell_add_verdict(struct cell *cell, const struct rollup_series *series)
{
    cell->runs[series->status]++;
    cell->runs_with_slo += series->counts_for_slo;
    cell->runs_within_slo += series->counts_for_slo && series->status == VERDICT_OK;
}

void cell_merge(struct cell *cell, struct cell *other)
{
    request_counts_merge(&cell->requests, &other->requests);
    sketch_merge(&cell->sketch, &other->sketch);
    samples_add_all(&cell->samples, &other->samples);
    for (size_t status = 0; status < VERDICT_STATUS_COUNT; status++)
        cell->runs[status] += other->runs[status];
    cell->runs_with_slo += other->runs_with_slo;
    cell->runs_within_slo += other->runs_within_slo;
    cell->skipped_slots += other->skipped_slots;
    if (other->has_price)
        add_cost(cell, other->least_cost, other->currency);
    cell->has_several_currencies |= other->has_several_currencies;
    cell->has_unknown_cost |= other->has_unknown_cost;
}

void cell_fini(struct cell *cell)
{
    samples_fini(&cell->samples);
    sketch_fini(&cell->sketch);
}

/* One failure in a year of requests must not be rounded away. */
static double reported_percent(double percent)
{
    double rounded = reported_figure(percent);
    return rounded == 0 || rounded == 100 ? percent : rounded;
}

static double percentile_of(struct cell *cell, const struct metric *metric, double percent)
{
    if (cell->samples.count > 0)
        return reported_figure(samples_percentile(&cell->samples, percent));
    return reported_figure(sketch_percentile(&cell->sketch, metric, percent));
}

static double mean_of(const struct cell *cell, const struct metric *metric)
{
    if (cell->samples.count > 0)
        return reported_figure(samples_mean(&cell->samples));
    return reported_figure(sketch_mean(&cell->sketch, metric));
}

static bool is_thin(int64_t count, const struct slo_rule *subject)
{
    double tail_percent = fmin(subject->percent, 100 - subject->percent);
    return subject->subject == SLO_PERCENTILE && tail_percent > 0 && count > 0 &&
           (double)count * tail_percent < 100 - 1e-6;
}

static void summarize_metric(struct cell_summary *summary, struct cell *cell,
                             const struct slo_rule *subject)
{
    const struct metric *metric = subject->metric;
    bool pools_gaps = !metric->value;
    summary->median = percentile_of(cell, metric, 50);
    summary->value = subject->subject == SLO_MEAN ? mean_of(cell, metric)
                                                  : percentile_of(cell, metric, subject->percent);
    summary->count = pools_gaps ? cell->requests.ok : cell->sketch.count;
    summary->is_thin = is_thin(cell->sketch.count, subject);
}

static double slo_percent_of(const struct cell *cell)
{
    if (cell->runs_with_slo == 0)
        return NAN;
    return reported_percent(100 * (double)cell->runs_within_slo / (double)cell->runs_with_slo);
}

static void summarize_cost(struct cell_summary *summary, const struct cell *cell)
{
    bool has_sum = cell->has_price && !cell->has_several_currencies;
    summary->has_several_currencies = cell->has_several_currencies;
    summary->least_cost = has_sum ? cell->least_cost : NAN;
    summary->cost = cell->has_unknown_cost ? NAN : summary->least_cost;
    g_strlcpy(summary->currency, has_sum ? cell->currency : "", sizeof summary->currency);
}

struct cell_summary cell_summarize(struct cell *cell, const struct slo_rule *subject)
{
    struct cell_summary summary = {
        .median = NAN,
        .wanted = requests_wanted(&cell->requests),
        .missed = requests_missed(&cell->requests),
        .missed_percent = reported_percent(requests_missed_percent(&cell->requests)),
        .slo_percent = slo_percent_of(cell),
        .skipped_slots = cell->skipped_slots,
    };
    summarize_cost(&summary, cell);
    for (size_t status = 0; status < VERDICT_STATUS_COUNT; status++)
        summary.runs[status] = cell->runs[status];
    if (subject->metric) {
        summarize_metric(&summary, cell, subject);
    } else if (subject->subject == SLO_BAD_ANSWERS) {
        summary.value = reported_percent(requests_bad_percent(&cell->requests));
        summary.count = cell->requests.checked;
    } else {
        summary.value = summary.missed_percent;
        summary.count = summary.wanted;
    }
    return summary;
}

int64_t cell_summary_runs(const struct cell_summary *cell)
{
    int64_t count = 0;
    for (size_t status = 0; status < VERDICT_STATUS_COUNT; status++)
        count += cell->runs[status];
    return count;
}

/* An older `serve` gives only the first two. */
bool cell_summary_is_empty(const struct cell_summary *cell)
{
    return cell->count + cell->missed + cell->wanted + cell->skipped_slots +
               cell_summary_runs(cell) ==
           0;
}
