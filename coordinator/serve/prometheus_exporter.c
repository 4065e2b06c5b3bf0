#include "coordinator/serve/prometheus_exporter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/histogram.h"
#include "common/json_fields.h"
#include "common/memory.h"

enum {
    MAX_SERIES = 2000,
    MAX_BOUNDS = 32,
    STATUS_COUNT = STATUS_CANCELLED + 1,
};

/* OpenTelemetry's doublings from 10 ms, and between them the round figures that SLOs use.
 * Each list ends with infinity. */
static const double SECONDS[MAX_BOUNDS] = {
    0.005, 0.01, 0.015, 0.02,  0.03, 0.04,  0.06, 0.08,  0.1,   0.16,    0.2,
    0.25,  0.32, 0.4,   0.5,   0.64, 0.8,   1,    1.28,  1.5,   2,       2.56,
    3.5,   5.12, 7.5,   10.24, 15,   20.48, 30,   40.96, 81.92, INFINITY};
static const double TOKENS[MAX_BOUNDS] = {1,    4,     16,    64,     256,     1024,
                                          4096, 16384, 65536, 262144, 1048576, INFINITY};

enum measure {
    FIRST_CHUNK,
    PER_CHUNK,
    DURATION,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    MEASURE_COUNT,
};

static const struct {
    const char *name;
    const char *help; /* NULL if the family has begun above */
    const char *own_label;
    const double *bounds;
} FAMILIES[MEASURE_COUNT] = {
    {"gen_ai_client_operation_time_to_first_chunk_seconds", "TTFT of successful requests.", "",
     SECONDS},
    {"gen_ai_client_operation_time_per_output_chunk_seconds", "Gaps between token events.", "",
     SECONDS},
    {"gen_ai_client_operation_duration_seconds", "From the start to the last token.", "", SECONDS},
    {"gen_ai_client_token_usage", "Tokens of successful requests.", ",gen_ai_token_type=\"input\"",
     TOKENS},
    {"gen_ai_client_token_usage", NULL, ",gen_ai_token_type=\"output\"", TOKENS},
};

struct buckets {
    int64_t counts[MAX_BOUNDS];
    double sum;
};

struct sweep_steps {
    char test[NAME_BYTES];
    char target[NAME_BYTES];
    char region[NAME_BYTES];
    int64_t requests[STATUS_COUNT];
    struct buckets measures[MEASURE_COUNT];
};

struct exporter {
    struct sweep_steps *series;
    size_t count;
    size_t capacity;
    size_t last_used;
    int64_t left_out;
};

struct exporter *exporter_new(void)
{
    return memory_new(1, sizeof(struct exporter));
}

struct exporter *exporter_copy(const struct exporter *original)
{
    struct exporter *copy = exporter_new();
    *copy = *original;
    copy->capacity = copy->count;
    copy->series = memory_new(copy->count, sizeof *copy->series);
    for (size_t i = 0; i < copy->count; i++)
        copy->series[i] = original->series[i];
    return copy;
}

void exporter_free(struct exporter *exporter)
{
    if (exporter)
        free(exporter->series);
    free(exporter);
}

static struct sweep_steps *series_of(struct exporter *exporter, const char *test,
                                     const struct record *record)
{
    for (size_t i = 0; i < exporter->count; i++) {
        size_t place = (exporter->last_used + i) % exporter->count;
        struct sweep_steps *series = &exporter->series[place];
        if (text_equals(series->region, record->region) &&
            text_equals(series->target, record->target) && text_equals(series->test, test)) {
            exporter->last_used = place;
            return series;
        }
    }
    if (exporter->count == MAX_SERIES)
        return NULL;
    exporter->series = memory_grow(exporter->series, &exporter->capacity, exporter->count + 1,
                                   sizeof *exporter->series);
    struct sweep_steps *series = &exporter->series[exporter->count++];
    *series = (struct sweep_steps){0};
    text_clean(series->test, NAME_BYTES, test);
    text_clean(series->target, NAME_BYTES, record->target);
    text_clean(series->region, NAME_BYTES, record->region);
    return series;
}

static void count_in(struct sweep_steps *series, enum measure measure, double value, int64_t count)
{
    size_t bucket = 0;
    while (value > FAMILIES[measure].bounds[bucket])
        bucket++;
    series->measures[measure].counts[bucket] += count;
}

static void observe(struct sweep_steps *series, enum measure measure, int64_t value, double unit)
{
    if (value == UNKNOWN)
        return;
    count_in(series, measure, (double)value / unit, 1);
    series->measures[measure].sum += (double)value / unit;
}

static void observe_gaps(struct sweep_steps *series, const struct record *record)
{
    struct histogram gaps = {0};
    histogram_merge_encoded(&gaps, buffer_span(&record->gaps));
    for (size_t i = 0; i < gaps.length; i++)
        count_in(series, PER_CHUNK, (double)histogram_bucket_value(&gaps.buckets[i]) / 1e6,
                 gaps.buckets[i].count);
    series->measures[PER_CHUNK].sum += (double)(record->e2e_us - record->ttft_us) / 1e6;
    histogram_fini(&gaps);
}

static void add_record(struct sweep_steps *series, const struct record *record)
{
    int status = text_index(REQUEST_STATUS_NAMES, record->status);
    series->requests[status < 0 ? STATUS_MALFORMED : status]++;
    if (status != STATUS_OK)
        return;
    observe(series, FIRST_CHUNK, record->ttft_us, 1e6);
    observe(series, DURATION, record->e2e_us, 1e6);
    observe(series, INPUT_TOKENS, record->input_tokens, 1);
    observe(series, OUTPUT_TOKENS, record->output_tokens, 1);
    observe_gaps(series, record);
}

void exporter_add(struct exporter *exporter, const char *test, const struct record_list *records)
{
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = &records->items[i];
        if (record->warmup == 1)
            continue;
        struct sweep_steps *series = series_of(exporter, test, record);
        if (series)
            add_record(series, record);
        else
            exporter->left_out++;
    }
}

/* Names hold no line break, but a run's may hold these two. */
static void append_label(struct buffer *labels, const char *name, const char *value)
{
    buffer_format(labels, "%s%s=\"", labels->length ? "," : "", name);
    for (; *value; value++)
        buffer_format(labels, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    buffer_append_byte(labels, '"');
}

static struct buffer labels_of(const struct sweep_steps *series)
{
    struct buffer labels = {0};
    append_label(&labels, "test", series->test);
    append_label(&labels, "target", series->target);
    append_label(&labels, "region", series->region);
    return labels;
}

static void print_family(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_histogram(FILE *out, const struct sweep_steps *series, enum measure measure)
{
    const char *name = FAMILIES[measure].name;
    const double *bounds = FAMILIES[measure].bounds;
    const int64_t *counts = series->measures[measure].counts;
    struct buffer labels = labels_of(series);
    long long count = 0;
    buffer_append_text(&labels, FAMILIES[measure].own_label);
    size_t bucket = 0;
    for (; isfinite(bounds[bucket]); bucket++) {
        count += counts[bucket];
        fprintf(out, "%s_bucket{%s,le=\"%.10g\"} %lld\n", name, labels.data, bounds[bucket], count);
    }
    count += counts[bucket];
    fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %lld\n", name, labels.data, count);
    fprintf(out, "%s_sum{%s} %.15g\n", name, labels.data, series->measures[measure].sum);
    fprintf(out, "%s_count{%s} %lld\n", name, labels.data, count);
    buffer_fini(&labels);
}

static void print_requests(FILE *out, const struct exporter *exporter)
{
    print_family(out, "ttfleet_requests_total", "counter", "Requests that ended, by status.");
    for (size_t i = 0; i < exporter->count; i++) {
        struct buffer labels = labels_of(&exporter->series[i]);
        for (size_t status = 0; status < STATUS_COUNT; status++)
            fprintf(out, "ttfleet_requests_total{%s,status=\"%s\"} %lld\n", labels.data,
                    REQUEST_STATUS_NAMES[status], (long long)exporter->series[i].requests[status]);
        buffer_fini(&labels);
    }
    print_family(out, "ttfleet_requests_left_out_total", "counter",
                 "Requests past the limit of series.");
    fprintf(out, "ttfleet_requests_left_out_total %lld\n", (long long)exporter->left_out);
}

struct gauge {
    const char *name;
    const char *help;
    const char *label;
    const char *label_key;
    const char *value_key; /* NULL counts the items */
    double unit;
    bool takes_the_most; /* of the items with one label, and not their sum */
};

static const struct gauge AGENT_GAUGES[] = {
    {
        .name = "ttfleet_agents",
        .help = "Agents that are connected.",
        .label = "region",
        .label_key = "region",
    },
    {
        .name = "ttfleet_requests_in_flight",
        .help = "Requests that are open.",
        .label = "region",
        .label_key = "region",
        .value_key = "in_flight",
        .unit = 1,
    },
    {
        .name = "ttfleet_clock_error_seconds",
        .help = "The widest error of an agent's clock.",
        .label = "region",
        .label_key = "region",
        .value_key = "clock_error_ms",
        .unit = 1000,
        .takes_the_most = true,
    },
};

static const struct gauge SCHEDULE_GAUGE = {
    .name = "ttfleet_schedule_misses_slo",
    .help = "1 while a schedule misses its SLO.",
    .label = "schedule",
    .label_key = "name",
    .value_key = "misses_slo",
    .unit = 1,
};

static double value_of(const json_t *item, const struct gauge *gauge)
{
    if (!gauge->value_key || field_flag(item, gauge->value_key))
        return 1;
    return field_number(item, gauge->value_key) / gauge->unit;
}

static void print_gauge(FILE *out, const struct gauge *gauge, const json_t *items)
{
    json_t *totals = json_object();
    size_t i = 0;
    const char *key = NULL;
    json_t *item = NULL;
    json_array_foreach (items, i, item) {
        key = field_text(item, gauge->label_key);
        double total = field_number(totals, key);
        field_set_number(totals, key,
                         gauge->takes_the_most ? fmax(total, value_of(item, gauge))
                                               : total + value_of(item, gauge));
    }
    print_family(out, gauge->name, "gauge", gauge->help);
    json_object_foreach (totals, key, item) {
        struct buffer labels = {0};
        append_label(&labels, gauge->label, key);
        fprintf(out, "%s{%s} %.15g\n", gauge->name, labels.data, json_number_value(item));
        buffer_fini(&labels);
    }
    json_decref(totals);
}

void exporter_print(FILE *out, const struct exporter *exporter, const json_t *agents,
                    const json_t *schedules)
{
    for (enum measure measure = FIRST_CHUNK; measure < MEASURE_COUNT; measure++) {
        if (FAMILIES[measure].help)
            print_family(out, FAMILIES[measure].name, "histogram", FAMILIES[measure].help);
        for (size_t i = 0; i < exporter->count; i++)
            print_histogram(out, &exporter->series[i], measure);
    }
    print_requests(out, exporter);
    for (size_t i = 0; i < ARRAY_LENGTH(AGENT_GAUGES); i++)
        print_gauge(out, &AGENT_GAUGES[i], agents);
    print_gauge(out, &SCHEDULE_GAUGE, schedules);
}
