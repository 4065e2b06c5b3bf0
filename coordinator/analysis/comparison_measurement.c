#include "coordinator/analysis/comparison_measurement.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/analysis/comparison_blocks.h"
#include "coordinator/analysis/group_cost.h"
#include "coordinator/analysis/lead_rules.h"
#include "coordinator/analysis/slo.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/spec/prices.h"
#include "coordinator/store/records.h"
#include "coordinator/store/run_timing.h"

enum {
    MOST_UNSENT_SAMPLES = 1000 * 1000
};

/* As a share of all requests. */
static const double MOST_EXTRA_FAILURES = 0.01;

/* The metrics of which FIGURES takes percentiles. */
static const enum metric_id SAMPLED_METRICS[] = {METRIC_TTFT, METRIC_TPOT, METRIC_E2E,
                                                 METRIC_TOKENS_PER_S};

struct region_reader {
    struct downsampler downsampler;
    struct samples samples[METRIC_COUNT];
    struct samples *gate_samples; /* one for each gate */
};

struct target_reader {
    const struct target *planned;
    const struct target_summary *summary;
    struct downsampler downsampler;
    struct samples samples[METRIC_COUNT];
    struct time_blocks blocks;
    struct region_reader *regions; /* in the summary's order */
};

struct record_reader {
    const struct summary *summary;
    const struct measurement_settings *settings;
    struct slo_rules rules;
    struct target_reader targets[MAX_TARGETS];
};

static void add_samples(struct samples samples[METRIC_COUNT], const struct record *record,
                        bool counts_from_due, int64_t at_us)
{
    if (!record_has_status(record, STATUS_OK))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(SAMPLED_METRICS); i++) {
        const struct metric *metric = &METRICS[SAMPLED_METRICS[i]];
        double value = metric->value(record);
        if (counts_from_due && metric->waits_for_start)
            value += (double)greatest(0, record->lag_us) / 1000;
        if (!isnan(value))
            samples_add(&samples[SAMPLED_METRICS[i]], value, at_us);
    }
}

static int64_t time_if_kept(struct downsampler *downsampler, const struct record *record)
{
    return downsampler_keeps_next(downsampler) ? record->due_us : UNTIMED;
}

static void add_to_region(struct region_reader *region, const struct record *record,
                          const struct measurement_settings *settings)
{
    int64_t at_us = time_if_kept(&region->downsampler, record);
    add_samples(region->samples, record, false, at_us);
    for (size_t i = 0; i < settings->gates->count; i++)
        slo_observe(&settings->gates->items[i].subject, &region->gate_samples[i], record,
                    settings->counts_from_due, at_us);
}

static void add_record(void *argument, const struct record *record)
{
    struct record_reader *reader = argument;
    const struct target_summary *summary = summary_find_target(reader->summary, record->target);
    if (!summary)
        return;
    struct target_reader *target = &reader->targets[summary - reader->summary->targets];
    bool is_good = slo_rules_admit(&reader->rules, record, reader->summary->plan.open_loop);
    time_blocks_add(&target->blocks, record, is_good);
    const struct group_list *regions = &summary->groups[BY_REGION];
    const struct group_summary *region = group_list_find(regions, record->region);
    if (!region || record->warmup == 1)
        return;
    add_samples(target->samples, record, reader->settings->counts_from_due,
                time_if_kept(&target->downsampler, record));
    add_to_region(&target->regions[region - regions->items], record, reader->settings);
}

static struct region_reader make_region_reader(const struct group_summary *region,
                                               const struct gate_rules *gates, int64_t all_requests)
{
    struct region_reader reader = {
        .downsampler = downsampler_for_part(region->requests.sent, all_requests),
        .gate_samples = memory_new(gates->count, sizeof *reader.gate_samples),
    };
    int64_t unsent = least(region->requests.unsent, MOST_UNSENT_SAMPLES);
    for (size_t i = 0; i < gates->count; i++)
        slo_observe_unsent(&gates->items[i].subject, &reader.gate_samples[i], unsent);
    return reader;
}

static void target_reader_init(struct record_reader *reader, size_t index)
{
    struct target_reader *target = &reader->targets[index];
    const struct target_summary *summary = &reader->summary->targets[index];
    const struct group_list *regions = &summary->groups[BY_REGION];
    int64_t all_requests = summary_count_requests(reader->summary).sent;
    target->planned = &reader->summary->plan.targets[index];
    target->summary = summary;
    target->downsampler = downsampler_for_part(summary->all.requests.sent, all_requests);
    target->regions = memory_new(regions->count, sizeof *target->regions);
    for (size_t i = 0; i < regions->count; i++)
        target->regions[i] =
            make_region_reader(&regions->items[i], reader->settings->gates, all_requests);
}

static void free_samples(struct samples *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        samples_fini(&samples[i]);
}

static void target_reader_fini(struct target_reader *target, size_t gate_count)
{
    for (size_t i = 0; i < target->summary->groups[BY_REGION].count; i++) {
        free_samples(target->regions[i].samples, METRIC_COUNT);
        free_samples(target->regions[i].gate_samples, gate_count);
        free(target->regions[i].gate_samples);
    }
    free(target->regions);
    free_samples(target->samples, METRIC_COUNT);
}

/* The blocks begin when the target's first measured request was due. */
static bool lay_out_blocks(struct record_reader *reader, size_t index, sqlite3 *database,
                           struct error *error)
{
    struct target_reader *target = &reader->targets[index];
    GHashTable *starts = run_timing_read_agent_starts(database, reader->summary->run.id,
                                                      target->summary->name, error);
    if (!starts)
        return false;
    GList *times = g_hash_table_get_values(starts);
    int64_t from_us = times ? INT64_MAX : 0;
    for (const GList *time = times; time; time = time->next)
        from_us = least(from_us, *(const int64_t *)time->data);
    g_list_free(times);
    g_hash_table_unref(starts);
    target->blocks = time_blocks_make(&target->summary->all, from_us);
    return true;
}

static void measure_percentiles(struct interval figures[FIGURE_COUNT],
                                struct samples samples[METRIC_COUNT])
{
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        if (figure_is_percentile(&FIGURES[i]))
            figures[i] = interval_of_percentile(&samples[FIGURES[i].metric],
                                                PERCENTILES[FIGURES[i].percentile].percent);
    }
}

static void measure_throughput(struct interval figures[FIGURE_COUNT],
                               const struct target_reader *target)
{
    const struct time_blocks *blocks = &target->blocks;
    const struct group_summary *all = &target->summary->all;
    double gpus = target->planned->gpus > 0 ? (double)target->planned->gpus : NAN;
    double output = all->output_tokens_per_s;
    double inputs = all->sends_documents ? all->inputs_per_s : NAN;
    double total = (all->sends_documents ? 0 : output) + all->input_tokens_per_s;
    figures[FIGURE_OUTPUT_RATE] = time_blocks_rate(blocks, AMOUNT_OUTPUT_TOKENS, output);
    figures[FIGURE_OUTPUT_RATE_PER_GPU] =
        time_blocks_rate(blocks, AMOUNT_OUTPUT_TOKENS, output / gpus);
    figures[FIGURE_DOCUMENT_RATE] = time_blocks_rate(blocks, AMOUNT_INPUTS, inputs);
    figures[FIGURE_DOCUMENT_RATE_PER_GPU] = time_blocks_rate(blocks, AMOUNT_INPUTS, inputs / gpus);
    figures[FIGURE_TOTAL_RATE] = time_blocks_rate(blocks, AMOUNT_ALL_TOKENS, total);
    figures[FIGURE_TOTAL_RATE_PER_GPU] = time_blocks_rate(blocks, AMOUNT_ALL_TOKENS, total / gpus);
    figures[FIGURE_REQUEST_RATE] = time_blocks_rate(blocks, AMOUNT_REQUESTS, all->requests_per_s);
    figures[FIGURE_GOODPUT] = time_blocks_rate(blocks, AMOUNT_GOOD_REQUESTS, all->goodput_per_s);
}

static void measure_token_cost(struct interval figures[FIGURE_COUNT],
                               const struct group_summary *all)
{
    figures[FIGURE_COST_PER_REQUEST] =
        interval_within(all->cost_per_request, all->cost_per_request_bounds);
    figures[FIGURE_COST_PER_MILLION_OUTPUT] =
        interval_within(all->cost_per_million_output, all->cost_per_million_output_bounds);
    figures[FIGURE_COST_PER_MILLION_TOKENS] =
        interval_within(all->cost_per_million_tokens, all->cost_per_million_tokens_bounds);
}

static struct interval inverse_of(struct interval rate, double cost)
{
    return (struct interval){rate.quality, cost, cost * rate.value / rate.high,
                             cost * rate.value / rate.low};
}

/* Such a cost only restates a throughput, so it is just as certain. */
static void measure_hourly_cost(struct interval figures[FIGURE_COUNT],
                                const struct group_summary *all)
{
    figures[FIGURE_COST_PER_REQUEST] =
        inverse_of(figures[FIGURE_REQUEST_RATE], all->cost_per_request);
    figures[FIGURE_COST_PER_MILLION_OUTPUT] =
        inverse_of(figures[FIGURE_OUTPUT_RATE], all->cost_per_million_output);
    figures[FIGURE_COST_PER_MILLION_TOKENS] =
        inverse_of(figures[FIGURE_TOTAL_RATE], all->cost_per_million_tokens);
}

/* A target that was sent nothing has no throughput, rather than one of zero. */
static void measure_figures(struct interval figures[FIGURE_COUNT], struct target_reader *target)
{
    const struct group_summary *all = &target->summary->all;
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        figures[i] = interval_without_bounds(NAN);
    figures[FIGURE_ERRORS].value = requests_missed_percent(&all->requests);
    if (all->requests.sent == 0)
        return;
    measure_percentiles(figures, target->samples);
    measure_throughput(figures, target);
    if (target->planned->price_per_hour > 0)
        measure_hourly_cost(figures, all);
    else
        measure_token_cost(figures, all);
}

static void measure_region(struct region_measurement *region, struct region_reader *reader,
                           const struct measurement_settings *settings)
{
    const struct gate_rules *gates = settings->gates;
    measure_percentiles(region->latencies, reader->samples);
    region->gates = arena_allocate(settings->arena, gates->count, sizeof *region->gates);
    for (size_t i = 0; i < gates->count; i++) {
        const struct slo_rule *subject = &gates->items[i].subject;
        if (subject->metric)
            region->gates[i] = interval_of_percentile(&reader->gate_samples[i], subject->percent);
    }
}

static struct measurement measure_target(struct target_reader *target,
                                         const struct sweep_step *step,
                                         const struct measurement_settings *settings)
{
    const struct group_list *regions = &target->summary->groups[BY_REGION];
    struct measurement measurement = {
        .summary = step->summary,
        .planned = target->planned,
        .all = &target->summary->all,
        .step = step->value,
        .is_conclusive = step->is_conclusive,
        .lost_much_time = target_lost_much_time(target->summary, &step->summary->plan),
        .status = verdict_status_of(&step->summary->verdict, target->summary->name, NULL),
        .regions = arena_allocate(settings->arena, regions->count, sizeof *measurement.regions),
        .region_count = regions->count,
    };
    measure_figures(measurement.figures, target);
    for (size_t i = 0; i < regions->count; i++) {
        measurement.regions[i].group = &regions->items[i];
        measure_region(&measurement.regions[i], &target->regions[i], settings);
    }
    return measurement;
}

static bool read_records(struct record_reader *reader, sqlite3 *database, struct error *error)
{
    const struct summary *summary = reader->summary;
    for (size_t i = 0; i < summary->target_count; i++) {
        if (!lay_out_blocks(reader, i, database, error))
            return false;
    }
    return slo_rules_of_plan(&reader->rules, &summary->plan, error) &&
           records_visit(database, summary->run.id, RECORDS_IN_ANY_ORDER, add_record, reader,
                         error);
}

struct measurement *measurements_read(sqlite3 *database, const struct sweep_step *step,
                                      const struct measurement_settings *settings,
                                      struct error *error)
{
    size_t count = step->summary->target_count;
    struct record_reader *reader = memory_new(1, sizeof *reader);
    reader->summary = step->summary;
    reader->settings = settings;
    for (size_t i = 0; i < count; i++)
        target_reader_init(reader, i);
    struct measurement *measurements = NULL;
    if (read_records(reader, database, error))
        measurements = arena_allocate(settings->arena, count, sizeof *measurements);
    for (size_t i = 0; i < count; i++) {
        if (measurements)
            measurements[i] = measure_target(&reader->targets[i], step, settings);
        target_reader_fini(&reader->targets[i], settings->gates->count);
    }
    free(reader);
    return measurements;
}

const struct region_measurement *measurement_region(const struct measurement *measurement,
                                                    const char *name)
{
    for (size_t i = 0; i < measurement->region_count; i++) {
        if (text_equals(measurement->regions[i].group->name, name))
            return &measurement->regions[i];
    }
    return NULL;
}

bool measurement_passed(const struct measurement *measurement)
{
    return measurement->is_conclusive && measurement->status == VERDICT_OK;
}

/* "ttft p95 < 1s" and "ttft p95 < 1000ms" are one rule. */
static bool are_one_rule(const struct slo_rule *one, const struct slo_rule *other)
{
    bool same_bound = slo_is_against_usual(one) ? one->usual_factor == other->usual_factor
                                                : one->bound == other->bound;
    return same_bound && one->subject == other->subject && one->metric == other->metric &&
           one->throughput == other->throughput && one->percent == other->percent &&
           one->wants_less == other->wants_less && one->every_us == other->every_us;
}

static bool includes_rules(const struct slo_rules *rules, const struct slo_rules *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        bool is_found = false;
        for (size_t rule = 0; rule < rules->count; rule++)
            is_found |= are_one_rule(&rules->items[rule], &wanted->items[i]);
        if (!is_found)
            return false;
    }
    return true;
}

bool measurements_share_slo(const struct measurement *one, const struct measurement *other)
{
    struct slo_rules own = {0};
    struct slo_rules others = {0};
    struct error unused;
    return slo_rules_of_plan(&own, &one->summary->plan, &unused) &&
           slo_rules_of_plan(&others, &other->summary->plan, &unused) &&
           includes_rules(&own, &others) && includes_rules(&others, &own);
}

bool measurements_have_token_counts(const struct measurement *one, const struct measurement *other)
{
    return group_has_output_counts(one->all) && group_has_output_counts(other->all);
}

const char *measurements_mismatch(const struct measurement *before, const struct measurement *after,
                                  enum figure_id figure)
{
    if (isnan(before->figures[figure].value) || isnan(after->figures[figure].value))
        return NULL;
    if (FIGURES[figure].kind == FIGURE_IS_COST &&
        !currencies_match(before->planned->currency, after->planned->currency))
        return "the currencies differ";
    if (figure == FIGURE_GOODPUT && !measurements_share_slo(before, after))
        return "the SLOs differ";
    if (figure_counts_tokens(figure) && !measurements_have_token_counts(before, after))
        return "a server gave no token counts";
    return NULL;
}

static struct proportion missed_requests(const struct measurement *measurement)
{
    const struct request_counts *requests = &measurement->all->requests;
    return (struct proportion){requests_missed(requests), requests_wanted(requests)};
}

struct interval measurements_change(const struct measurement *before,
                                    const struct measurement *after, enum figure_id figure)
{
    if (measurements_mismatch(before, after, figure))
        return interval_without_bounds(NAN);
    if (figure == FIGURE_ERRORS)
        return interval_of_share_difference(missed_requests(before), missed_requests(after));
    return interval_of_change(before->figures[figure], after->figures[figure]);
}

bool measurement_fails_more(const struct measurement *one, const struct measurement *other)
{
    return measurements_change(other, one, FIGURE_ERRORS).value > MOST_EXTRA_FAILURES;
}

bool measurement_has_more_bad_answers(const struct measurement *one,
                                      const struct measurement *other)
{
    return requests_bad_percent(&one->all->requests) >
           fmax(0, requests_bad_percent(&other->all->requests)) + 1;
}

bool measurement_serves_fewer(const struct measurement *one, const struct measurement *other)
{
    return measurement_fails_more(one, other) || (one->lost_much_time && !other->lost_much_time);
}
