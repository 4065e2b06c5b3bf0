#include "coordinator/analysis/history_cell.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/statistics/figure.h"

static bool pools_gaps(const struct slo_rule *subject)
{
    return subject->metric && !subject->metric->value;
}

void cell_add(struct cell *cell, const struct slo_rule *subject, const struct record *record)
{
    cell->failed += record_failed(record);
    if (!record_has_status(record, STATUS_OK))
        return;
    cell->ok++;
    if (pools_gaps(subject)) {
        histogram_merge_encoded(&cell->gaps, buffer_span(&record->gaps));
        cell->gap_sum_us += record->e2e_us - record->ttft_us;
        cell->longest_gap_us = greatest(cell->longest_gap_us, record->itl_max_us);
    } else if (subject->metric && !isnan(subject->metric->value(record))) {
        samples_add(&cell->samples, subject->metric->value(record), UNTIMED);
    }
}

static double value_of(struct cell *cell, const struct slo_rule *subject)
{
    if (subject->subject == SLO_ERRORS)
        return 100.0 * (double)cell->failed / (double)(cell->ok + cell->failed);
    if (pools_gaps(subject) && subject->subject == SLO_MEAN)
        return (double)cell->gap_sum_us / (double)cell->gaps.total / 1000;
    if (pools_gaps(subject))
        return gaps_percentile_ms(&cell->gaps, cell->longest_gap_us, subject->percent);
    return subject->subject == SLO_MEAN ? samples_mean(&cell->samples)
                                        : samples_percentile(&cell->samples, subject->percent);
}

static int64_t count_of(const struct cell *cell, const struct slo_rule *subject)
{
    if (subject->subject == SLO_ERRORS)
        return cell->ok + cell->failed;
    return pools_gaps(subject) ? cell->ok : (int64_t)cell->samples.count;
}

/* Too few for the percentile to be anything but the most extreme of them. */
static bool is_thin(int64_t count, const struct slo_rule *subject)
{
    double tail_percent = fmin(subject->percent, 100 - subject->percent);
    return subject->subject == SLO_PERCENTILE && tail_percent > 0 && count > 0 &&
           (double)count * tail_percent < 100 - 1e-6;
}

json_t *cell_to_json(struct cell *cell, const struct slo_rule *subject)
{
    json_t *fields = json_object();
    figure_set(fields, "value", value_of(cell, subject));
    field_set_integer(fields, "count", count_of(cell, subject));
    field_set_integer(fields, "failed", cell->failed);
    int64_t samples = pools_gaps(subject) ? cell->gaps.total : count_of(cell, subject);
    field_set_flag(fields, "is_thin", is_thin(samples, subject));
    return fields;
}

void cell_fini(struct cell *cell)
{
    samples_fini(&cell->samples);
    histogram_fini(&cell->gaps);
}
