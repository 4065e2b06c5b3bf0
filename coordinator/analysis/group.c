#include "coordinator/analysis/group.h"

#include <math.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/trends.h"
#include "coordinator/statistics/confidence_interval.h"
#include "coordinator/statistics/figure.h"

static const struct {
    const char *key;
    double percent;
} PERCENTILES[] = {{"min", 0},  {"p5", 5},   {"p50", 50},    {"p90", 90},
                   {"p95", 95}, {"p99", 99}, {"p999", 99.9}, {"max", 100}};

void group_drop_samples(struct group *group)
{
    for (size_t i = 0; i < METRIC_COUNT; i++)
        samples_fini(&group->samples[i]);
    observations_fini(&group->observations);
}

void group_fini(struct group *group)
{
    json_decref(group->errors);
    json_decref(group->error_examples);
    histogram_fini(&group->gaps);
    group_drop_samples(group);
}

int64_t group_failed(const struct group *group)
{
    return group->requests - group->ok - group->cancelled;
}

static void count_errors(struct group *group, const char *status, int64_t count)
{
    if (!group->errors) {
        group->errors = json_object();
        group->error_examples = json_object();
    }
    field_set_integer(group->errors, status, field_integer(group->errors, status) + count);
}

static void add_example(struct group *group, const char *cause, int64_t count, const char *message)
{
    json_t *example = field_object(group->error_examples, cause);
    field_set_integer(example, "count", field_integer(example, "count") + count);
    if (!field_is_set(example, "message"))
        field_set_text(example, "message", message);
}

static void add_failure(struct group *group, const struct record *record)
{
    char cause[NAME_BYTES];
    if (record_has_status(record, STATUS_HTTP))
        snprintf(cause, sizeof cause, "http %lld", (long long)record->http_status);
    else
        snprintf(cause, sizeof cause, "%s", record->status);
    count_errors(group, record->status, 1);
    add_example(group, cause, 1, record->error);
}

static void add_success(struct group *group, const struct record *record)
{
    group->ok++;
    group->new_connections += record->reused == 0;
    group->counted_by_chunks += text_equals(record->token_source, "chunks");
    histogram_merge_encoded(&group->gaps, buffer_span(&record->gaps));
    group->gap_sum_us += record->e2e_us - record->ttft_us;
    group->longest_gap_us = greatest(group->longest_gap_us, record->itl_max_us);
}

/* A user who hung up still got the tokens before that; a failed answer is of no use. */
static bool has_delivered(const struct record *record)
{
    return !record_failed(record) && record->e2e_us != UNKNOWN;
}

void group_count(struct group *group, const struct record *record)
{
    if (group->requests == 0 || record->start_us < group->first_start_us)
        group->first_start_us = record->start_us;
    group->requests++;
    group->input_tokens += greatest(0, record->input_tokens);
    group->cached_tokens += greatest(0, record->cached_tokens);
    group->output_tokens += greatest(0, record->output_tokens);
    if (has_delivered(record)) {
        group->delivered_tokens += greatest(0, record->output_tokens);
        group->last_token_us = greatest(group->last_token_us, record->start_us + record->e2e_us);
    }
    if (record_has_status(record, STATUS_OK))
        add_success(group, record);
    else if (record_has_status(record, STATUS_CANCELLED))
        group->cancelled++;
    else
        add_failure(group, record);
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

static void add_all_failures(struct group *group, const struct group *other)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (other->errors, key, value)
        count_errors(group, key, json_integer_value(value));
    json_object_foreach (other->error_examples, key, value)
        add_example(group, key, field_integer(value, "count"), field_text(value, "message"));
}

void group_add_all(struct group *group, struct group *other)
{
    group->first_start_us = group->requests ? least(group->first_start_us, other->first_start_us)
                                            : other->first_start_us;
    group->last_token_us = greatest(group->last_token_us, other->last_token_us);
    group->longest_gap_us = greatest(group->longest_gap_us, other->longest_gap_us);
    group->requests += other->requests;
    group->ok += other->ok;
    group->cancelled += other->cancelled;
    group->gap_sum_us += other->gap_sum_us;
    group->input_tokens += other->input_tokens;
    group->cached_tokens += other->cached_tokens;
    group->output_tokens += other->output_tokens;
    group->delivered_tokens += other->delivered_tokens;
    group->counted_by_chunks += other->counted_by_chunks;
    group->new_connections += other->new_connections;
    add_all_failures(group, other);
    histogram_merge(&group->gaps, &other->gaps);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        samples_add_all(&group->samples[i], &other->samples[i]);
}

bool group_observe(struct group *group, const struct record *record)
{
    if (record->warmup != 1 && record_has_status(record, STATUS_OK))
        symptoms_add(&group->symptoms, record);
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

static double seconds_of(struct window window)
{
    return (double)(window.to_us - window.from_us) / 1e6;
}

static bool ends_within(const struct record *record, struct window window)
{
    int64_t last_us = record->start_us + record->e2e_us;
    return last_us >= window.from_us && last_us < window.to_us;
}

void group_add_delivery(struct group *group, const struct record *record, struct window window)
{
    group->window_s = fmax(group->window_s, seconds_of(window));
    if (!has_delivered(record) || seconds_of(window) <= 0)
        return;
    if (record_has_status(record, STATUS_OK) && ends_within(record, window))
        group->requests_per_s += 1 / seconds_of(window);
    group->output_tokens_per_s +=
        (tokens_before(record, window.to_us) - tokens_before(record, window.from_us)) /
        seconds_of(window);
}

void group_add_good(struct group *group, const struct record *record, struct window window)
{
    group->good += record->warmup != 1;
    if (ends_within(record, window))
        group->good_per_s += 1 / seconds_of(window);
}

static json_t *samples_to_json(struct samples *samples)
{
    json_t *statistics = json_pack("{sI}", "count", (json_int_t)samples->count);
    figure_set(statistics, "mean", samples_mean(samples));
    for (size_t i = 0; i < ARRAY_LENGTH(PERCENTILES); i++)
        figure_set(statistics, PERCENTILES[i].key,
                   samples_percentile(samples, PERCENTILES[i].percent));
    struct interval interval = interval_of_percentile(samples, 95);
    json_object_set_new(statistics, "p95_ci",
                        interval.quality == INTERVAL_GIVEN
                            ? json_pack("[ff]", rounded_to_thousandths(interval.low),
                                        rounded_to_thousandths(interval.high))
                            : json_null());
    figure_set(statistics, "stddev", samples_deviation(samples));
    field_set_integer(statistics, "sum", llround(samples->sum));
    return statistics;
}

static double deviation_of_gaps(const struct group *group)
{
    double mean_us = (double)group->gap_sum_us / (double)group->gaps.total;
    double squares = 0;
    for (size_t i = 0; i < group->gaps.length; i++) {
        const struct histogram_bucket *bucket = &group->gaps.buckets[i];
        squares += (double)bucket->count * pow((double)histogram_bucket_value(bucket) - mean_us, 2);
    }
    return round(sqrt(squares / (double)group->gaps.total)) / 1000;
}

double gaps_percentile_ms(const struct histogram *gaps, int64_t longest_us, double percent)
{
    if (gaps->total == 0)
        return NAN;
    int64_t rank = nearest_rank(gaps->total, percent);
    int64_t gap_us = rank == gaps->total ? longest_us : histogram_value_at(gaps, rank);
    return (double)least(gap_us, longest_us) / 1000;
}

/* The mean and the maximum are exact; the rest is within a bucket. */
static json_t *gaps_to_json(const struct group *group)
{
    int64_t count = group->gaps.total;
    json_t *statistics = json_pack("{sI}", "count", (json_int_t)count);
    field_set_number(statistics, "mean",
                     count ? round((double)group->gap_sum_us / (double)count) / 1000 : NAN);
    for (size_t i = 0; i < ARRAY_LENGTH(PERCENTILES); i++)
        field_set_number(
            statistics, PERCENTILES[i].key,
            gaps_percentile_ms(&group->gaps, group->longest_gap_us, PERCENTILES[i].percent));
    json_object_set_new(statistics, "p95_ci", json_null());
    field_set_number(statistics, "stddev", count ? deviation_of_gaps(group) : NAN);
    return statistics;
}

static void write_outcomes(json_t *fields, const struct group *group)
{
    field_set_integer(fields, "requests", group->requests);
    field_set_integer(fields, "ok", group->ok);
    field_set_integer(fields, "cancelled", group->cancelled);
    field_set_integer(fields, "unsent", group->unsent);
    json_object_update(field_object(fields, "errors"), group->errors);
    json_object_update(field_object(fields, "error_examples"), group->error_examples);
}

static void write_throughput(json_t *fields, const struct group *group, bool timed)
{
    double requests_per_s = group->requests_per_s;
    double good_per_s = group->good_per_s;
    double tokens_per_s = group->output_tokens_per_s;
    double seconds = (double)(group->last_token_us - group->first_start_us) / 1e6;
    if (!timed && seconds > 0) {
        requests_per_s = (double)group->ok / seconds;
        good_per_s = (double)group->good / seconds;
        tokens_per_s = (double)group->delivered_tokens / seconds;
    }
    field_set_number(fields, "duration_s", timed ? group->window_s : fmax(0, seconds));
    field_set_number(fields, "goodput_per_s", round(good_per_s * 1e6) / 1e6);
    field_set_number(fields, "requests_per_s", round(requests_per_s * 1e6) / 1e6);
    figure_set(fields, "output_tokens_per_s", tokens_per_s);
}

static void write_totals(json_t *fields, const struct group *group, const struct price *price)
{
    json_t *totals = field_object(fields, "total_tokens");
    field_set_integer(totals, "input", group->input_tokens);
    field_set_integer(totals, "cached", group->cached_tokens);
    field_set_integer(totals, "output", group->output_tokens);
    field_set_integer(fields, "new_connections", group->new_connections);
    field_set_integer(fields, "counted_by_chunks", group->counted_by_chunks);
    field_set_number(fields, "cost",
                     price ? price_cost(price, (double)group->input_tokens,
                                        (double)group->cached_tokens, (double)group->output_tokens)
                           : NAN);
}

/* [percent, TTFT] in steps of two, and closer in the tail. */
static json_t *ttft_curve(struct samples *ttft)
{
    json_t *curve = json_array();
    for (int tenths = 0; ttft->count > 0 && tenths <= 1000; tenths += tenths < 960 ? 20 : 5)
        json_array_append_new(
            curve, json_pack("[ff]", tenths / 10.0, samples_percentile(ttft, tenths / 10.0)));
    return curve;
}

static void write_analysis(json_t *fields, struct group *group)
{
    observations_order(&group->observations);
    group->breakdown = breakdown_of(&group->observations);
    json_object_set_new(fields, "ttft_breakdown", breakdown_to_json(&group->breakdown));
    json_object_set_new(fields, "ttft_curve",
                        ttft_curve(&group->samples[metric_named("ttft") - METRICS]));
    json_object_set_new(fields, "symptoms", symptoms_to_json(&group->symptoms));
    trends_write(fields, &group->observations, &group->breakdown);
}

json_t *group_to_json(struct group *group, bool timed, const struct price *price)
{
    json_t *fields = json_object();
    write_outcomes(fields, group);
    write_throughput(fields, group, timed);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        json_object_set_new(fields, METRICS[i].key,
                            METRICS[i].value ? samples_to_json(&group->samples[i])
                                             : gaps_to_json(group));
    write_totals(fields, group, price);
    if (group->is_analysed)
        write_analysis(fields, group);
    return fields;
}
