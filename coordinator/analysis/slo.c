#include "coordinator/analysis/slo.h"

#include <math.h>

const char *const SLO_COLUMNS[] = {"status", "due_us", "lag_us", "failed_check", NULL};

bool slo_rules_of_plan(struct slo_rules *rules, const struct plan *plan, struct error *error)
{
    const json_t *texts = json_object_get(plan->document, "slo");
    rules->count = MIN(json_array_size(texts), (size_t)MAX_SLO_RULES);
    for (size_t i = 0; i < rules->count; i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        if (!slo_parse(&rules->items[i], text ? text : "", error))
            return false;
    }
    return true;
}

const char *slo_unit(const struct slo_rule *rule)
{
    static const char *const units[] = {
        [UNIT_MILLISECONDS] = "ms", [UNIT_PER_SECOND] = "/s", [UNIT_TOKENS] = ""};
    if (rule->metric)
        return units[rule->metric->unit];
    return slo_is_on_share(rule) ? "%" : "/s";
}

static void add_infinitely_slow(const struct slo_rule *rule, struct samples *samples, int64_t at_us)
{
    if (rule->metric->unit != UNIT_TOKENS)
        samples_add(samples, rule->metric->unit == UNIT_PER_SECOND ? -INFINITY : INFINITY, at_us);
}

void slo_observe(const struct slo_rule *rule, struct samples *samples, const struct record *record,
                 bool open_loop, int64_t at_us)
{
    const struct metric *metric = rule->metric;
    if (!metric || !metric->value || record_has_status(record, STATUS_CANCELLED))
        return;
    double value = metric->value(record);
    if (record_failed(record) || (isnan(value) && metric->waits_for_start))
        add_infinitely_slow(rule, samples, at_us);
    else if (open_loop && metric->waits_for_start)
        samples_add(samples, value + (double)record->lag_us / 1000, at_us);
    else if (!isnan(value))
        samples_add(samples, value, at_us);
}

void slo_observe_unsent(const struct slo_rule *rule, struct samples *samples, int64_t count)
{
    for (int64_t i = 0; rule->metric && i < count; i++)
        add_infinitely_slow(rule, samples, INT64_MAX);
}

static bool is_within(const struct slo_rule *rule, double value)
{
    bool within = rule->wants_less ? value < rule->bound : value > rule->bound;
    return isfinite(value) && (within || (rule->allows_equal && value == rule->bound));
}

bool slo_bounds_requests(const struct slo_rule *rule)
{
    if (rule->subject == SLO_BAD_ANSWERS)
        return true;
    return rule->metric && rule->metric->unit != UNIT_TOKENS && !slo_is_against_usual(rule);
}

struct slo_rule slo_with_usual(const struct slo_rule *rule, double usual)
{
    struct slo_rule resolved = *rule;
    resolved.bound = reported_figure(rule->usual_factor * usual);
    return resolved;
}

/* The rule's statistic, over the gaps between the tokens of this one request. */
static double own_gap_ms(const struct slo_rule *rule, const struct record *record)
{
    struct histogram gaps = {0};
    histogram_merge_encoded(&gaps, buffer_span(&record->gaps));
    double gap_us = NAN;
    if (gaps.total > 0 && rule->subject == SLO_MEAN)
        gap_us = (double)(record->e2e_us - record->ttft_us) / (double)gaps.total;
    else if (gaps.total > 0)
        gap_us = (double)histogram_value_at(&gaps, nearest_rank(gaps.total, rule->percent));
    histogram_fini(&gaps);
    return gap_us / 1000;
}

bool slo_admits(const struct slo_rule *rule, const struct record *record, bool open_loop)
{
    if (rule->subject == SLO_BAD_ANSWERS)
        return !record->check[0];
    const struct metric *metric = rule->metric;
    double value = metric->value ? metric->value(record) : own_gap_ms(rule, record);
    if (open_loop && metric->waits_for_start)
        value += (double)record->lag_us / 1000;
    return isnan(value) ? !metric->waits_for_start : is_within(rule, rounded_to_thousandths(value));
}

bool slo_rules_admit(const struct slo_rules *rules, const struct record *record, bool open_loop)
{
    if (!record_has_status(record, STATUS_OK))
        return false;
    for (size_t i = 0; i < rules->count; i++) {
        const struct slo_rule *rule = &rules->items[i];
        if (slo_bounds_requests(rule) && !slo_admits(rule, record, open_loop))
            return false;
    }
    return true;
}

/* A missed request counts as many infinite gaps as the average successful one has finite gaps. */
static double measure_gaps(const struct slo_rule *rule, const struct group *group)
{
    int64_t finite = token_gaps_count(&group->gaps);
    int64_t missed = requests_missed(&group->requests);
    if (finite == 0)
        return NAN;
    if (rule->subject == SLO_MEAN)
        return missed ? INFINITY : token_gaps_mean_us(&group->gaps) / 1000;
    int64_t infinite = (int64_t)ceil((double)missed * (double)finite / (double)group->requests.ok);
    int64_t rank = nearest_rank(finite + infinite, rule->percent);
    return rank > finite ? INFINITY : token_gaps_value_at_ms(&group->gaps, rank);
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

static double measure_metric(const struct slo_rule *rule, struct samples *samples,
                             const struct group *group)
{
    if (!rule->metric->value)
        return rounded_to_thousandths(measure_gaps(rule, group));
    return rounded_to_thousandths(measure_samples(rule, samples, group->requests.unsent));
}

static double measure(const struct slo_rule *rule, struct samples *samples,
                      const struct group *group, const struct group_summary *summary)
{
    if (requests_wanted(&group->requests) == 0)
        return NAN;
    if (rule->subject == SLO_ERRORS)
        return requests_missed_percent(&group->requests);
    if (rule->subject == SLO_BAD_ANSWERS)
        return requests_bad_percent(&group->requests);
    if (rule->subject == SLO_THROUGHPUT)
        return rule->throughput == THROUGHPUT_REQUESTS ? summary->requests_per_s
                                                       : summary->output_tokens_per_s;
    return measure_metric(rule, samples, group);
}

struct slo_measurement slo_judge(const struct slo_rule *rule, struct samples *samples,
                                 const struct group *group, const struct group_summary *summary)
{
    double value = measure(rule, samples, group, summary);
    return (struct slo_measurement){value, is_within(rule, value)};
}

struct judged_requests {
    struct slo_rule rule;
    struct samples *samples;
    const struct group *group;
};

static double measure_at(void *argument, double percent)
{
    struct judged_requests *judged = argument;
    judged->rule.percent = percent;
    return measure_metric(&judged->rule, judged->samples, judged->group);
}

struct curve slo_curve(const struct slo_rule *rule, struct samples *samples,
                       const struct group *group, struct arena *arena)
{
    bool is_on_ttft =
        rule->metric == &METRICS[METRIC_TTFT] || rule->metric == &METRICS[METRIC_TTFT_FROM_DUE];
    if (rule->subject != SLO_PERCENTILE || (is_on_ttft && rule->every_us == 0))
        return (struct curve){0};
    return curve_of(measure_at, &(struct judged_requests){*rule, samples, group}, arena);
}
