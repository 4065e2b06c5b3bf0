#include "coordinator/statistics/slo.h"

#include <math.h>

#include "common/clock.h"
#include "common/fields.h"

const char *slo_unit(const struct slo_rule *rule)
{
    static const char *const units[] = {
        [UNIT_MILLISECONDS] = "ms", [UNIT_PER_SECOND] = "/s", [UNIT_TOKENS] = ""};
    if (rule->metric)
        return units[rule->metric->unit];
    return rule->subject == SLO_ERRORS ? "%" : "/s";
}

static void add_infinitely_slow(const struct slo_rule *rule, struct samples *samples)
{
    if (rule->metric->unit != UNIT_TOKENS)
        samples_add(samples, rule->metric->unit == UNIT_PER_SECOND ? -INFINITY : INFINITY);
}

void slo_observe(const struct slo_rule *rule, struct samples *samples, const struct record *record,
                 bool open_loop)
{
    const struct metric *metric = rule->metric;
    if (!metric || !metric->value || record_has_status(record, STATUS_CANCELLED))
        return;
    double value = metric->value(record);
    if (record_failed(record) || (isnan(value) && metric->waits_for_start))
        add_infinitely_slow(rule, samples);
    else if (open_loop && metric->waits_for_start)
        samples_add(samples, value + (double)record->lag_us / 1000);
    else if (!isnan(value))
        samples_add(samples, value);
}

/* A request that got no answer weighs as many infinite gaps as a good one has finite ones. */
static double measure_gaps(const struct slo_rule *rule, const struct group *group)
{
    int64_t good = group->gaps.total;
    int64_t unanswered = group_failed(group) + group->unsent;
    if (good == 0)
        return NAN;
    if (rule->subject == SLO_MEAN)
        return unanswered ? INFINITY : (double)group->gap_sum_us / (double)good / 1000;
    int64_t infinite = (int64_t)ceil((double)unanswered * (double)good / (double)group->ok);
    int64_t rank = nearest_rank(good + infinite, rule->percent);
    if (rank >= good)
        return rank == good ? (double)group->longest_gap_us / 1000 : INFINITY;
    return (double)least(histogram_value_at(&group->gaps, rank), group->longest_gap_us) / 1000;
}

/* Unsent requests can be millions, so they shift the rank and are not kept one by one. */
static double measure_samples(const struct slo_rule *rule, struct samples *samples, int64_t unsent)
{
    int64_t count = (int64_t)samples->count;
    if (rule->metric->unit == UNIT_TOKENS)
        unsent = 0;
    if (rule->subject == SLO_MEAN)
        return unsent ? NAN : samples_mean(samples);
    int64_t rank = nearest_rank(count + unsent, rule->percent);
    if (rule->metric->unit == UNIT_PER_SECOND)
        rank -= unsent;
    return rank >= 1 && rank <= count ? samples_value_at(samples, rank) : NAN;
}

static double measure(const struct slo_rule *rule, struct samples *samples,
                      const struct group *group, const json_t *fields)
{
    int64_t wanted = group->requests - group->cancelled + group->unsent;
    if (wanted == 0)
        return NAN;
    if (rule->subject == SLO_ERRORS)
        return 100 * (double)(wanted - group->ok) / (double)wanted;
    if (rule->subject == SLO_THROUGHPUT)
        return field_number(fields, rule->throughput_key);
    return rounded_to_thousandths(rule->metric->value
                                      ? measure_samples(rule, samples, group->unsent)
                                      : measure_gaps(rule, group));
}

struct slo_verdict slo_judge(const struct slo_rule *rule, struct samples *samples,
                             const struct group *group, const json_t *fields)
{
    double value = measure(rule, samples, group, fields);
    bool within = rule->wants_less ? value < rule->bound : value > rule->bound;
    return (struct slo_verdict){
        .value = value,
        .met = isfinite(value) && (within || (rule->allows_equal && value == rule->bound)),
    };
}
