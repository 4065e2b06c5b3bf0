#include "coordinator/serve/prometheus_exporter.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/histogram.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/serve/prometheus_text.h"
#include "coordinator/statistics/request_counts.h"
#include "coordinator/store/recent_cells.h"
#include "coordinator/store/store.h"
#include "coordinator/time/zone.h"

enum {
    MAX_LABEL_SETS = 2000,
    MAX_BOUNDS = 32,
    STATUS_COUNT = STATUS_CANCELLED + 1,
};

static const int64_t RECENT_US = 7 * SECOND_US * DAY_S;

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

/* A counter with no labels of its own. */
struct plain_counter {
    const char *name;
    const char *help;
    size_t offset; /* in struct request_counts */
};

static const struct plain_counter PLAIN_COUNTERS[] = {
    {"ttfleet_requests_unsent_total", "Requests that were due and never started.",
     offsetof(struct request_counts, unsent)},
    {"ttfleet_answers_checked_total", "Successful answers that a check applied to.",
     offsetof(struct request_counts, checked)},
    {"ttfleet_answers_bad_total", "Checked answers that failed a check.",
     offsetof(struct request_counts, bad)},
};

struct buckets {
    int64_t counts[MAX_BOUNDS];
    double sum;
};

/* The counts for one set of labels. */
struct request_series {
    char *labels; /* as they are printed */
    bool is_scheduled;
    uint64_t last_use; /* the exporter's `uses` when it last counted something */
    int64_t requests[STATUS_COUNT];
    struct request_counts counts;
    struct buckets measures[MEASURE_COUNT];
};

struct exporter {
    GPtrArray *series;     /* of struct request_series, in order of first appearance */
    GHashTable *by_labels; /* the same, by their `labels` */
    uint64_t uses;
    int64_t left_out; /* requests that would have needed more than MAX_LABEL_SETS */
};

static void free_series(void *argument)
{
    struct request_series *series = argument;
    free(series->labels);
    free(series);
}

struct exporter *exporter_new(void)
{
    struct exporter *exporter = memory_new(1, sizeof *exporter);
    exporter->series = g_ptr_array_new_with_free_func(free_series);
    exporter->by_labels = g_hash_table_new(g_str_hash, g_str_equal);
    return exporter;
}

void exporter_free(struct exporter *exporter)
{
    if (!exporter)
        return;
    g_hash_table_unref(exporter->by_labels);
    g_ptr_array_unref(exporter->series);
    free(exporter);
}

/* Adds a copy of `model`. */
static struct request_series *add_series(struct exporter *exporter,
                                         const struct request_series *model)
{
    struct request_series *series = memory_new(1, sizeof *series);
    *series = *model;
    series->labels = memory_copy_text(model->labels);
    g_ptr_array_add(exporter->series, series);
    g_hash_table_insert(exporter->by_labels, series->labels, series);
    return series;
}

/* NULL if it is new, and there is no room for another. */
static struct request_series *find_or_add_series(struct exporter *exporter, struct label_set set)
{
    struct buffer labels = {0};
    prometheus_add_label(&labels, "test", set.run_name);
    prometheus_add_label(&labels, "target", set.target);
    prometheus_add_label(&labels, "region", set.region);
    struct request_series *series = g_hash_table_lookup(exporter->by_labels, labels.data);
    if (!series && exporter->series->len < MAX_LABEL_SETS)
        series = add_series(exporter, &(struct request_series){.labels = labels.data});
    buffer_fini(&labels);
    return series;
}

static void declare(void *exporter, const char *run_name, const char *target, const char *region)
{
    find_or_add_series(exporter, (struct label_set){run_name, target, region});
}

void exporter_declare_recent(struct exporter *exporter, const char *store_path)
{
    struct error error;
    int64_t since_us = clock_wall_us() - RECENT_US;
    sqlite3 *database = store_open(store_path, STORE_TO_READ, &error);
    if (!database ||
        !recent_cells_visit(database, since_us, MAX_LABEL_SETS / 2, declare, exporter, &error))
        log_line("/metrics starts without the series of recent runs: %s", error.text);
    store_close(database);
}

/* False if every series is a schedule's. */
static bool drop_idlest_unscheduled(struct exporter *exporter)
{
    struct request_series *idlest = NULL;
    for (guint i = 0; i < exporter->series->len; i++) {
        struct request_series *series = exporter->series->pdata[i];
        if (!series->is_scheduled && (!idlest || series->last_use < idlest->last_use))
            idlest = series;
    }
    if (!idlest)
        return false;
    g_hash_table_remove(exporter->by_labels, idlest->labels);
    g_ptr_array_remove(exporter->series, idlest);
    return true;
}

/* False if there is no room for it. */
static bool mark_scheduled(struct exporter *exporter, struct label_set labels)
{
    struct request_series *series = find_or_add_series(exporter, labels);
    if (series)
        series->is_scheduled = true;
    return series != NULL;
}

/* Those that exist are marked first, so that none of them gives way to another. */
void exporter_declare_scheduled(struct exporter *exporter, const GArray *label_sets)
{
    for (guint i = 0; i < exporter->series->len; i++) {
        struct request_series *series = exporter->series->pdata[i];
        series->is_scheduled = false;
    }
    bool all_fit = true;
    for (guint i = 0; i < label_sets->len; i++)
        all_fit &= mark_scheduled(exporter, g_array_index(label_sets, struct label_set, i));
    for (guint i = 0; !all_fit && i < label_sets->len; i++) {
        struct label_set labels = g_array_index(label_sets, struct label_set, i);
        if (mark_scheduled(exporter, labels))
            continue;
        if (!drop_idlest_unscheduled(exporter))
            return;
        mark_scheduled(exporter, labels);
    }
}

/* For counting that many requests. NULL if there is no room, and they are then left out. */
static struct request_series *use_series(struct exporter *exporter, struct label_set labels,
                                         int64_t count)
{
    struct request_series *series = find_or_add_series(exporter, labels);
    if (series)
        series->last_use = ++exporter->uses;
    else
        exporter->left_out += count;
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
    request_counts_add(&series->counts, record);
    if (status != STATUS_OK)
        return;
    observe(series, FIRST_CHUNK, record->ttft_us, 1e6);
    observe(series, DURATION, record->e2e_us, 1e6);
    observe(series, INPUT_TOKENS, record->input_tokens, 1);
    observe(series, OUTPUT_TOKENS, record->output_tokens, 1);
    if (record->ttft_us != UNKNOWN)
        observe_gaps(series, record);
}

static bool are_of_same_series(const struct record *one, const struct record *other)
{
    return text_equals(one->target, other->target) && text_equals(one->region, other->region);
}

void exporter_add(struct exporter *exporter, const char *run_name,
                  const struct record_list *records)
{
    struct request_series *series = NULL;
    const struct record *previous = NULL;
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = &records->items[i];
        if (record->warmup == 1)
            continue;
        struct label_set labels = {run_name, record->target, record->region};
        if (!series || !are_of_same_series(record, previous))
            series = use_series(exporter, labels, 1);
        previous = record;
        if (series)
            add_record(series, record);
    }
}

void exporter_add_unsent(struct exporter *exporter, struct label_set labels, int64_t count)
{
    struct request_series *series = use_series(exporter, labels, count);
    if (series)
        series->counts.unsent += count;
}

struct exporter *exporter_copy(const struct exporter *exporter)
{
    struct exporter *copy = exporter_new();
    for (guint i = 0; i < exporter->series->len; i++)
        add_series(copy, exporter->series->pdata[i]);
    copy->left_out = exporter->left_out;
    return copy;
}

/* A page may be tens of megabytes, so it is printed as it is made. */
static void print_family(FILE *out, const char *name, const char *type, const char *help)
{
    struct buffer text = {0};
    prometheus_add_family(&text, name, type, help);
    fputs(text.data, out);
    buffer_fini(&text);
}

static void print_histogram(FILE *out, const struct request_series *series, enum measure measure)
{
    const char *name = FAMILIES[measure].name;
    const double *bounds = FAMILIES[measure].bounds;
    const int64_t *counts = series->measures[measure].counts;
    struct buffer labels = {0};
    long long count = 0;
    buffer_format(&labels, "%s%s", series->labels, FAMILIES[measure].extra_label);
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

static void print_plain_counter(FILE *out, const struct exporter *exporter,
                                const struct plain_counter *counter)
{
    print_family(out, counter->name, "counter", counter->help);
    for (guint i = 0; i < exporter->series->len; i++) {
        const struct request_series *series = exporter->series->pdata[i];
        fprintf(out, "%s{%s} %lld\n", counter->name, series->labels,
                (long long)G_STRUCT_MEMBER(int64_t, &series->counts, counter->offset));
    }
}

static void print_counters(FILE *out, const struct exporter *exporter)
{
    print_family(out, "ttfleet_requests_total", "counter", "Requests that ended, by status.");
    for (guint i = 0; i < exporter->series->len; i++) {
        const struct request_series *series = exporter->series->pdata[i];
        for (size_t status = 0; status < STATUS_COUNT; status++)
            fprintf(out, "ttfleet_requests_total{%s,status=\"%s\"} %lld\n", series->labels,
                    REQUEST_STATUS_NAMES[status], (long long)series->requests[status]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(PLAIN_COUNTERS); i++)
        print_plain_counter(out, exporter, &PLAIN_COUNTERS[i]);
    print_family(out, "ttfleet_requests_left_out_total", "counter",
                 "Requests past the limit of series.");
    fprintf(out, "ttfleet_requests_left_out_total %lld\n", (long long)exporter->left_out);
}

void exporter_print(const struct exporter *exporter, FILE *out)
{
    for (enum measure measure = FIRST_CHUNK; measure < MEASURE_COUNT; measure++) {
        if (FAMILIES[measure].help)
            print_family(out, FAMILIES[measure].name, "histogram", FAMILIES[measure].help);
        for (guint i = 0; i < exporter->series->len; i++)
            print_histogram(out, exporter->series->pdata[i], measure);
    }
    print_counters(out, exporter);
}
