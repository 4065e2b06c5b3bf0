#include "coordinator/serve/prometheus_exporter.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/histogram.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_SERIES = 2000,
    MAX_BOUNDS = 32,
    STATUS_COUNT = STATUS_CANCELLED + 1,
};

/* The buckets' upper bounds: OpenTelemetry's, which double from 10 ms, and between them the round
 * figures that SLOs use. Each list ends with infinity. */
static const double SECOND_BOUNDS[MAX_BOUNDS] = {
    0.005, 0.01, 0.015, 0.02,  0.03, 0.04,  0.06, 0.08,  0.1,   0.16,    0.2,
    0.25,  0.32, 0.4,   0.5,   0.64, 0.8,   1,    1.28,  1.5,   2,       2.56,
    3.5,   5.12, 7.5,   10.24, 15,   20.48, 30,   40.96, 81.92, INFINITY};
static const double TOKEN_BOUNDS[MAX_BOUNDS] = {1,    4,     16,    64,     256,     1024,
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
    const char *help; /* NULL if it continues the family of the row above */
    const char *extra_label;
    const double *bounds;
} FAMILIES[MEASURE_COUNT] = {
    {"gen_ai_client_operation_time_to_first_chunk_seconds", "TTFT of successful requests.", "",
     SECOND_BOUNDS},
    {"gen_ai_client_operation_time_per_output_chunk_seconds", "Gaps between token events.", "",
     SECOND_BOUNDS},
    {"gen_ai_client_operation_duration_seconds", "From the start to the last token.", "",
     SECOND_BOUNDS},
    {"gen_ai_client_token_usage", "Tokens of successful requests.", ",gen_ai_token_type=\"input\"",
     TOKEN_BOUNDS},
    {"gen_ai_client_token_usage", NULL, ",gen_ai_token_type=\"output\"", TOKEN_BOUNDS},
};

struct buckets {
    int64_t counts[MAX_BOUNDS];
    double sum;
};

/* The counts for one set of labels. */
struct request_series {
    char run_name[NAME_BYTES];
    char target[NAME_BYTES];
    char region[NAME_BYTES];
    int64_t requests[STATUS_COUNT];
    struct buckets measures[MEASURE_COUNT];
};

struct exporter {
    struct request_series *series;
    size_t count;
    size_t capacity;
    size_t last_used; /* where a search starts, since the records of a batch are alike */
    int64_t left_out; /* requests that would have needed more than MAX_SERIES */
};

struct exporter *exporter_new(void)
{
    return memory_new(1, sizeof(struct exporter));
}

void exporter_free(struct exporter *exporter)
{
    if (exporter)
        free(exporter->series);
    free(exporter);
}

/* NULL if there is no room for another. */
static struct request_series *find_or_add_series(struct exporter *exporter, const char *run_name,
                                                 const struct record *record)
{
    for (size_t i = 0; i < exporter->count; i++) {
        size_t index = (exporter->last_used + i) % exporter->count;
        struct request_series *series = &exporter->series[index];
        if (text_equals(series->region, record->region) &&
            text_equals(series->target, record->target) &&
            text_equals(series->run_name, run_name)) {
            exporter->last_used = index;
            return series;
        }
    }
    if (exporter->count == MAX_SERIES)
        return NULL;
    exporter->series = memory_grow(exporter->series, &exporter->capacity, exporter->count + 1,
                                   sizeof *exporter->series);
    struct request_series *series = &exporter->series[exporter->count++];
    *series = (struct request_series){0};
    text_clean(series->run_name, NAME_BYTES, run_name);
    text_clean(series->target, NAME_BYTES, record->target);
    text_clean(series->region, NAME_BYTES, record->region);
    return series;
}

static void add_to_bucket(struct request_series *series, enum measure measure, double value,
                          int64_t count)
{
    size_t bucket = 0;
    while (value > FAMILIES[measure].bounds[bucket])
        bucket++;
    series->measures[measure].counts[bucket] += count;
}

static void observe(struct request_series *series, enum measure measure, int64_t value, double unit)
{
    if (value == UNKNOWN)
        return;
    add_to_bucket(series, measure, (double)value / unit, 1);
    series->measures[measure].sum += (double)value / unit;
}

static void observe_gaps(struct request_series *series, const struct record *record)
{
    struct histogram gaps = {0};
    histogram_merge_encoded(&gaps, buffer_span(&record->gaps));
    for (size_t i = 0; i < gaps.length; i++)
        add_to_bucket(series, PER_CHUNK, (double)histogram_bucket_value(&gaps.buckets[i]) / 1e6,
                      gaps.buckets[i].count);
    series->measures[PER_CHUNK].sum += (double)(record->e2e_us - record->ttft_us) / 1e6;
    histogram_fini(&gaps);
}

static void add_record(struct request_series *series, const struct record *record)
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

void exporter_add(struct exporter *exporter, const char *run_name,
                  const struct record_list *records)
{
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = &records->items[i];
        if (record->warmup == 1)
            continue;
        struct request_series *series = find_or_add_series(exporter, run_name, record);
        if (series)
            add_record(series, record);
        else
            exporter->left_out++;
    }
}

enum region_gauge {
    REGION_AGENTS,
    REGION_IN_FLIGHT,
    REGION_CLOCK_ERROR_S,
    REGION_GAUGE_COUNT,
};

static const struct {
    const char *name;
    const char *help;
} REGION_GAUGES[REGION_GAUGE_COUNT] = {
    [REGION_AGENTS] = {"ttfleet_agents", "Agents that are connected."},
    [REGION_IN_FLIGHT] = {"ttfleet_requests_in_flight", "Requests that are open."},
    [REGION_CLOCK_ERROR_S] = {"ttfleet_clock_error_seconds",
                              "The widest error of an agent's clock."},
};

struct schedule_gauge {
    char name[NAME_BYTES];
    bool misses_slo;
};

struct metrics_page {
    struct exporter requests;
    GHashTable *regions; /* name -> a double for each enum region_gauge */
    GArray *schedules;   /* of struct schedule_gauge */
};

struct metrics_page *metrics_page_new(const struct exporter *exporter)
{
    struct metrics_page *page = memory_new(1, sizeof *page);
    page->requests = *exporter;
    page->requests.capacity = exporter->count;
    page->requests.series = memory_new(exporter->count, sizeof *exporter->series);
    for (size_t i = 0; i < exporter->count; i++)
        page->requests.series[i] = exporter->series[i];
    page->regions = g_hash_table_new_full(g_str_hash, g_str_equal, free, free);
    page->schedules = g_array_new(false, false, sizeof(struct schedule_gauge));
    return page;
}

void metrics_page_free(struct metrics_page *page)
{
    if (!page)
        return;
    free(page->requests.series);
    g_hash_table_unref(page->regions);
    g_array_unref(page->schedules);
    free(page);
}

void metrics_page_add_agent(struct metrics_page *page, const char *region, int64_t in_flight,
                            double clock_error_s)
{
    double *gauges = g_hash_table_lookup(page->regions, region);
    if (!gauges) {
        gauges = memory_new(REGION_GAUGE_COUNT, sizeof *gauges);
        g_hash_table_insert(page->regions, memory_copy_text(region), gauges);
    }
    gauges[REGION_AGENTS]++;
    gauges[REGION_IN_FLIGHT] += (double)in_flight;
    gauges[REGION_CLOCK_ERROR_S] = fmax(gauges[REGION_CLOCK_ERROR_S], clock_error_s);
}

void metrics_page_add_schedule(struct metrics_page *page, const char *name, bool misses_slo)
{
    struct schedule_gauge gauge = {.misses_slo = misses_slo};
    snprintf(gauge.name, sizeof gauge.name, "%s", name);
    g_array_append_val(page->schedules, gauge);
}

/* No name holds a line break, but a run's may hold a quote or a backslash. */
static void append_label(struct buffer *labels, const char *name, const char *value)
{
    buffer_format(labels, "%s%s=\"", labels->length ? "," : "", name);
    for (; *value; value++)
        buffer_format(labels, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    buffer_append_byte(labels, '"');
}

static struct buffer labels_of(const struct request_series *series)
{
    struct buffer labels = {0};
    append_label(&labels, "test", series->run_name);
    append_label(&labels, "target", series->target);
    append_label(&labels, "region", series->region);
    return labels;
}

static void print_family_header(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_histogram(FILE *out, const struct request_series *series, enum measure measure)
{
    const char *name = FAMILIES[measure].name;
    const double *bounds = FAMILIES[measure].bounds;
    const int64_t *counts = series->measures[measure].counts;
    struct buffer labels = labels_of(series);
    long long count = 0;
    buffer_append_text(&labels, FAMILIES[measure].extra_label);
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
    print_family_header(out, "ttfleet_requests_total", "counter",
                        "Requests that ended, by status.");
    for (size_t i = 0; i < exporter->count; i++) {
        struct buffer labels = labels_of(&exporter->series[i]);
        for (size_t status = 0; status < STATUS_COUNT; status++)
            fprintf(out, "ttfleet_requests_total{%s,status=\"%s\"} %lld\n", labels.data,
                    REQUEST_STATUS_NAMES[status], (long long)exporter->series[i].requests[status]);
        buffer_fini(&labels);
    }
    print_family_header(out, "ttfleet_requests_left_out_total", "counter",
                        "Requests past the limit of series.");
    fprintf(out, "ttfleet_requests_left_out_total %lld\n", (long long)exporter->left_out);
}

static void print_gauge(FILE *out, const char *name, const char *label, const char *label_value,
                        double value)
{
    struct buffer labels = {0};
    append_label(&labels, label, label_value);
    fprintf(out, "%s{%s} %.15g\n", name, labels.data, value);
    buffer_fini(&labels);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void print_region_gauges(FILE *out, GHashTable *regions)
{
    GList *names = g_list_sort(g_hash_table_get_keys(regions), compare_names);
    for (size_t gauge = 0; gauge < REGION_GAUGE_COUNT; gauge++) {
        print_family_header(out, REGION_GAUGES[gauge].name, "gauge", REGION_GAUGES[gauge].help);
        for (const GList *name = names; name; name = name->next) {
            const double *values = g_hash_table_lookup(regions, name->data);
            print_gauge(out, REGION_GAUGES[gauge].name, "region", name->data, values[gauge]);
        }
    }
    g_list_free(names);
}

static void print_schedule_gauges(FILE *out, const GArray *schedules)
{
    static const char NAME[] = "ttfleet_schedule_misses_slo";
    print_family_header(out, NAME, "gauge", "1 while a schedule misses its SLO.");
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule_gauge *gauge = &g_array_index(schedules, struct schedule_gauge, i);
        print_gauge(out, NAME, "schedule", gauge->name, gauge->misses_slo ? 1 : 0);
    }
}

void metrics_page_print(const struct metrics_page *page, FILE *out)
{
    const struct exporter *requests = &page->requests;
    for (enum measure measure = FIRST_CHUNK; measure < MEASURE_COUNT; measure++) {
        if (FAMILIES[measure].help)
            print_family_header(out, FAMILIES[measure].name, "histogram", FAMILIES[measure].help);
        for (size_t i = 0; i < requests->count; i++)
            print_histogram(out, &requests->series[i], measure);
    }
    print_requests(out, requests);
    print_region_gauges(out, page->regions);
    print_schedule_gauges(out, page->schedules);
}
