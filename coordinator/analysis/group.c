#include "coordinator/analysis/group.h"
#include "common/plan/documents.h"

#include <math.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/analysis/group_cost.h"
#include "coordinator/analysis/symptoms.h"
#include "coordinator/analysis/trends.h"
#include "coordinator/statistics/confidence_interval.h"

const char *const GROUP_COLUMNS[] = {"warmup",
                                     "due_us",
                                     "start_us",
                                     "status",
                                     "http_status",
                                     "error",
                                     "ttft_us",
                                     "e2e_us",
                                     "input_tokens",
                                     "cached_tokens",
                                     "output_tokens",
                                     "token_source",
                                     "reused",
                                     "cache_write_tokens",
                                     "model",
                                     "conversation",
                                     "inputs",
                                     "checked",
                                     "failed_check",
                                     "checks",
                                     NULL};

static void free_samples(struct group *group)
{
    for (size_t i = 0; i < METRIC_COUNT; i++)
        samples_fini(&group->samples[i]);
    observations_fini(&group->observations);
}

void group_fini(struct group *group)
{
    failure_counts_fini(&group->failures);
    model_counts_fini(&group->models);
    availability_fini(&group->availability);
    token_gaps_fini(&group->gaps);
    cost_blocks_free(group->cost_blocks);
    free_samples(group);
}

static void count_success(struct group *group, const struct record *record)
{
    group->delivered_inputs += greatest(0, record->inputs);
    group->new_connections += record->reused == 0;
    group->counted_by_chunks += text_equals(record->token_source, "chunks");
    token_gaps_add(&group->gaps, record);
}

/* A user who hung up still got the tokens before that; a failed answer is of no use. */
static bool has_delivered(const struct record *record)
{
    return !record_failed(record) && record->e2e_us != UNKNOWN;
}

static void count_tokens(struct group *group, const struct record *record)
{
    token_totals_add(&group->tokens, record);
    group->has_cached_counts |= record->cached_tokens != UNKNOWN;
    if (record_wait_us(record) == UNKNOWN)
        return;
    group->answered++;
    group->uncounted +=
        record->input_tokens == UNKNOWN || !text_equals(record->token_source, "usage");
}

void group_count(struct group *group, const struct record *record)
{
    if (group->requests.sent == 0 || record->start_us < group->first_start_us)
        group->first_start_us = record->start_us;
    request_counts_add(&group->requests, record);
    count_tokens(group, record);
    if (has_delivered(record)) {
        group->delivered_tokens += greatest(0, record->output_tokens);
        group->last_token_us = greatest(group->last_token_us, record->start_us + record->e2e_us);
    }
    if (record_has_status(record, STATUS_OK))
        count_success(group, record);
    else if (record_failed(record))
        failure_counts_add(&group->failures, record);
}

void group_add(struct group *group, const struct record *record, bool is_kept)
{
    group_count(group, record);
    if (!record_has_status(record, STATUS_OK))
        return;
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        double value = METRICS[i].value ? METRICS[i].value(record) : NAN;
        if (!isnan(value))
            samples_add(&group->samples[i], value, is_kept ? record->due_us : UNTIMED);
    }
}

void group_merge(struct group *group, struct group *other)
{
    if (group->requests.sent == 0 || other->first_start_us < group->first_start_us)
        group->first_start_us = other->first_start_us;
    group->last_token_us = greatest(group->last_token_us, other->last_token_us);
    request_counts_merge(&group->requests, &other->requests);
    group->tokens.input += other->tokens.input;
    group->tokens.cached += other->tokens.cached;
    group->tokens.cache_written += other->tokens.cache_written;
    group->tokens.output += other->tokens.output;
    group->has_cached_counts |= other->has_cached_counts;
    group->answered += other->answered;
    group->uncounted += other->uncounted;
    group->delivered_tokens += other->delivered_tokens;
    group->delivered_inputs += other->delivered_inputs;
    group->counted_by_chunks += other->counted_by_chunks;
    group->new_connections += other->new_connections;
    failure_counts_merge(&group->failures, &other->failures);
    token_gaps_merge(&group->gaps, &other->gaps);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        samples_add_all(&group->samples[i], &other->samples[i]);
}

static struct cost_blocks *cost_blocks_of(struct group *group)
{
    if (!group->cost_blocks)
        group->cost_blocks = cost_blocks_new();
    return group->cost_blocks;
}

bool group_observe(struct group *group, const struct record *record)
{
    if (record->warmup != 1)
        cost_blocks_add_tokens(cost_blocks_of(group), record);
    if (record->warmup != 1 && record_has_status(record, STATUS_OK)) {
        symptoms_add(&group->symptoms, record);
        model_counts_add(&group->models, record);
    }
    return observations_add(&group->observations, record);
}

/* A record keeps no time for each token, so those after the first are spread evenly. */
static double tokens_before(const struct record *record, int64_t moment_us)
{
    int64_t first_us = record->start_us + record->ttft_us;
    int64_t last_us = record->start_us + record->e2e_us;
    double tokens = (double)greatest(0, record->output_tokens);
    if (moment_us <= first_us)
        return 0;
    if (moment_us > last_us)
        return tokens;
    return 1 + (tokens - 1) * (double)(moment_us - first_us) / (double)(last_us - first_us);
}

static bool ends_within(const struct record *record, struct window window)
{
    int64_t last_us = record->start_us + record->e2e_us;
    return last_us >= window.from_us && last_us < window.to_us;
}

struct delivery delivery_of(const struct record *record, struct window window, bool is_good)
{
    struct delivery delivery = {
        .record = record,
        .window = window,
        .window_s = window_length_s(window),
        .is_good = is_good,
    };
    if (is_good && ends_within(record, window))
        delivery.good_per_s = 1 / delivery.window_s;
    if (delivery.window_s <= 0 || !has_delivered(record))
        return delivery;
    bool is_ok = record_has_status(record, STATUS_OK);
    if (is_ok && ends_within(record, window)) {
        delivery.requests_per_s = 1 / delivery.window_s;
        delivery.inputs_per_s = (double)greatest(0, record->inputs) / delivery.window_s;
    }
    if (is_ok && window_contains(window, record->start_us + record_wait_us(record)))
        delivery.input_tokens_per_s = (double)greatest(0, record->input_tokens) / delivery.window_s;
    if (record_has_whole_answer(record))
        return delivery;
    delivery.output_tokens_per_s =
        (tokens_before(record, window.to_us) - tokens_before(record, window.from_us)) /
        delivery.window_s;
    return delivery;
}

/* A run of a set number of requests has no window, and is paid for while they are in flight. */
static void add_paid_time(struct group *group, const struct delivery *delivery)
{
    const struct record *record = delivery->record;
    struct window flight = {record->start_us, record->start_us + record->e2e_us};
    bool pays_for_flight = delivery->window_s == 0 && record->warmup != 1;
    cost_blocks_add_delivery(cost_blocks_of(group), record,
                             pays_for_flight ? flight : delivery->window);
}

void group_add_delivery(struct group *group, const struct delivery *delivery)
{
    if (group->has_details && has_delivered(delivery->record))
        add_paid_time(group, delivery);
    group->window_s = MAX(group->window_s, delivery->window_s);
    group->good += delivery->is_good && delivery->record->warmup != 1;
    group->good_per_s += delivery->good_per_s;
    group->requests_per_s += delivery->requests_per_s;
    group->inputs_per_s += delivery->inputs_per_s;
    group->input_tokens_per_s += delivery->input_tokens_per_s;
    group->output_tokens_per_s += delivery->output_tokens_per_s;
}

static struct bounds bounds_of_percentile(struct samples *samples, double percent)
{
    struct interval interval = interval_of_percentile(samples, percent);
    return (struct bounds){reported_figure(interval.low), reported_figure(interval.high)};
}

static struct metric_summary summarize_samples(struct samples *samples)
{
    struct metric_summary summary = {
        .count = (int64_t)samples->count,
        .mean = reported_figure(samples_mean(samples)),
        .stddev = reported_figure(samples_deviation(samples)),
        .p50_bounds = {NAN, NAN},
        .sum = llround(samples->sum),
    };
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        summary.percentiles[i] =
            reported_figure(samples_percentile(samples, PERCENTILES[i].percent));
    summary.p95_bounds = bounds_of_percentile(samples, 95);
    return summary;
}

static struct metric_summary summarize_gaps(const struct token_gaps *gaps)
{
    struct metric_summary summary = {
        .count = token_gaps_count(gaps),
        .mean = round(token_gaps_mean_us(gaps)) / 1000,
        .p50_bounds = {NAN, NAN},
        .p95_bounds = {NAN, NAN},
        .stddev = round(token_gaps_deviation_us(gaps)) / 1000,
    };
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        summary.percentiles[i] = token_gaps_percentile_ms(gaps, PERCENTILES[i].percent);
    return summary;
}

static double rounded_to_millionths(double value)
{
    return round(value * 1e6) / 1e6;
}

static bool has_input_counts(const struct group *group)
{
    int64_t counted = (int64_t)group->samples[METRIC_INPUT_TOKENS].count;
    return cost_is_known(group->requests.ok, group->requests.ok - counted);
}

static void summarize_throughput(struct group_summary *summary, const struct group *group,
                                 const struct group_settings *settings)
{
    double requests_per_s = group->requests_per_s;
    double good_per_s = group->good_per_s;
    double inputs_per_s = group->inputs_per_s;
    double tokens_per_s = group->output_tokens_per_s;
    double input_per_s = group->input_tokens_per_s;
    double seconds = (double)(group->last_token_us - group->first_start_us) / 1e6;
    if (!settings->is_timed && seconds > 0) {
        requests_per_s = (double)group->requests.ok / seconds;
        good_per_s = (double)group->good / seconds;
        inputs_per_s = (double)group->delivered_inputs / seconds;
        tokens_per_s = (double)group->delivered_tokens / seconds;
        input_per_s = group->samples[METRIC_INPUT_TOKENS].sum / seconds;
    }
    summary->duration_s = settings->is_timed ? group->window_s : fmax(0, seconds);
    summary->goodput_per_s = settings->has_goodput ? rounded_to_millionths(good_per_s) : NAN;
    summary->requests_per_s = rounded_to_millionths(requests_per_s);
    summary->inputs_per_s = summary->sends_documents ? rounded_to_millionths(inputs_per_s) : NAN;
    summary->output_tokens_per_s = summary->sends_documents ? NAN : reported_figure(tokens_per_s);
    summary->input_tokens_per_s = has_input_counts(group) ? reported_figure(input_per_s) : NAN;
}

/* Some servers leave the count out where it is 0, so one request that has it speaks for all. */
static double cached_share_of(const struct group *group)
{
    if (!group->has_cached_counts || group->tokens.input == 0)
        return NAN;
    return rounded_to_millionths(
        fmin(1, (double)group->tokens.cached / (double)group->tokens.input));
}

static double percentile_of_samples(void *samples, double percent)
{
    return samples_percentile(samples, percent);
}

static void bound_medians(struct group_summary *summary, struct group *group)
{
    const enum metric_id ranked[] = {metric_of_wait(summary->sends_documents, false),
                                     metric_of_wait(summary->sends_documents, true),
                                     METRIC_TOKENS_PER_S};
    for (size_t i = 0; i < ARRAY_LENGTH(ranked); i++)
        summary->metrics[ranked[i]].p50_bounds =
            bounds_of_percentile(&group->samples[ranked[i]], 50);
}

static void summarize_details(struct group_summary *summary, struct group *group,
                              const struct group_settings *settings, struct arena *arena)
{
    bound_medians(summary, group);
    observations_order(&group->observations);
    group->breakdown = breakdown_of(&group->observations, settings->breakdown);
    summary->breakdown = breakdown_summarize(&group->breakdown);
    enum metric_id wait = metric_of_wait(summary->sends_documents, false);
    enum metric_id wait_from_due = metric_of_wait(summary->sends_documents, true);
    summary->wait_curve = curve_of(percentile_of_samples, &group->samples[wait], arena);
    if (settings->plan->open_loop)
        summary->wait_from_due_curve =
            curve_of(percentile_of_samples, &group->samples[wait_from_due], arena);
    summary->symptoms = group->symptoms;
    summary->models = model_counts_summarize(&group->models, arena);
    summary->trends = trends_of(&group->observations, &group->breakdown);
    availability_find_outages(&group->availability, settings->plan, summary);
    summary->outages = availability_summarize(&group->availability, summary->duration_s, arena);
    summary->locked_out_users = availability_locked_out_users(&group->availability);
    summary->mean_pause_ms = 1000 * availability_mean_pause_s(&group->availability, settings->plan);
}

struct group_summary group_summarize(struct group *group, const struct group_settings *settings,
                                     struct arena *arena)
{
    struct group_summary summary = {
        .sends_documents = plan_sends_documents(settings->plan),
        .requests = group->requests,
        .failures = failure_counts_summarize(&group->failures, arena),
        .tokens = group->tokens,
        .new_connections = group->new_connections,
        .counted_by_chunks = group->counted_by_chunks,
        .has_details = group->has_details,
        .cached_share = cached_share_of(group),
    };
    summarize_throughput(&summary, group, settings);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        summary.metrics[i] =
            METRICS[i].value ? summarize_samples(&group->samples[i]) : summarize_gaps(&group->gaps);
    group_cost_summarize(&summary, group, settings);
    if (group->has_details)
        summarize_details(&summary, group, settings, arena);
    free_samples(group);
    return summary;
}
