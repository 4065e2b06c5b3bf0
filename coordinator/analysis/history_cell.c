#include "coordinator/analysis/history_cell.h"

#include <math.h>

static bool pools_gaps(const struct slo_rule *subject)
{
    return subject->metric && !subject->metric->value;
}

void cell_add(struct cell *cell, const struct slo_rule *subject, const struct record *record)
{
    request_counts_add(&cell->requests, record);
    if (!subject->metric || !record_has_status(record, STATUS_OK))
        return;
    if (pools_gaps(subject)) {
        token_gaps_add(&cell->gaps, record);
        return;
    }
    double value = subject->metric->value(record);
    if (!isnan(value))
        samples_add(&cell->samples, value, UNTIMED);
}

static double value_of(struct cell *cell, const struct slo_rule *subject)
{
    if (subject->subject == SLO_ERRORS)
        return requests_missed_percent(&cell->requests);
    if (pools_gaps(subject) && subject->subject == SLO_MEAN)
        return token_gaps_mean_us(&cell->gaps) / 1000;
    if (pools_gaps(subject))
        return token_gaps_percentile_ms(&cell->gaps, subject->percent);
    return subject->subject == SLO_MEAN ? samples_mean(&cell->samples)
                                        : samples_percentile(&cell->samples, subject->percent);
}

static int64_t count_of(const struct cell *cell, const struct slo_rule *subject)
{
    if (subject->subject == SLO_ERRORS)
        return requests_wanted(&cell->requests);
    return pools_gaps(subject) ? cell->requests.ok : (int64_t)cell->samples.count;
}

static bool is_thin(int64_t count, const struct slo_rule *subject)
{
    double tail_percent = fmin(subject->percent, 100 - subject->percent);
    return subject->subject == SLO_PERCENTILE && tail_percent > 0 && count > 0 &&
           (double)count * tail_percent < 100 - 1e-6;
}

struct cell_summary cell_summarize(struct cell *cell, const struct slo_rule *subject)
{
    int64_t count = count_of(cell, subject);
    return (struct cell_summary){
        .value = reported_figure(value_of(cell, subject)),
        .count = count,
        .missed = requests_missed(&cell->requests),
        .is_thin = is_thin(pools_gaps(subject) ? token_gaps_count(&cell->gaps) : count, subject),
    };
}

void cell_fini(struct cell *cell)
{
    samples_fini(&cell->samples);
    token_gaps_fini(&cell->gaps);
}
