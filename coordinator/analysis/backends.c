#include "coordinator/analysis/backends.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/analysis/backend_name.h"
#include "coordinator/statistics/flight_log.h"
#include "coordinator/statistics/metric.h"
#include "coordinator/statistics/peer_comparison.h"
#include "coordinator/statistics/significance.h"

const char *const BACKEND_COLUMNS[] = {"backend",
                                       "agent",
                                       "stage",
                                       "part",
                                       "turn",
                                       "warmup",
                                       "start_us",
                                       "status",
                                       "http_status",
                                       "ttft_us",
                                       "tpot_us",
                                       "asked_input_tokens",
                                       "input_tokens",
                                       "cached_tokens",
                                       "reused",
                                       "e2e_us",
                                       "failed_after_us",
                                       NULL};

/* The chance of naming any backend where all are equal, shared among the backends and measures. */
static const double FALSE_ALARM_CHANCE = 0.03;

/* Low, since a backend that has stopped soon gives strong evidence. */
static const double FALSE_STOP_CHANCE = 1e-4;

/* A time must be shown to be over this ratio, whatever its estimate. */
static const double LEAST_PROVEN_RATIO = 1.05;

/* With as many requests in flight as the others had, a slow backend is still this much slower. */
static const double LEAST_RATIO_AT_EQUAL_LOAD = 1.15;

/* A difference matters from this ratio and this gap, in milliseconds or as a share. */
static const struct {
    double ratio;
    double gap;
} LEAST_DIFFERENCES[BACKEND_MEASURE_COUNT] = {
    [BACKEND_TTFT] = {1.25, 10},
    [BACKEND_E2E] = {1.25, 10},
    [BACKEND_TPOT] = {1.25, 1},
    [BACKEND_FAILURES] = {2, 0.01},
};

enum {
    MOST_WARMUP_FLIGHTS = 10 * 1000, /* of each backend */
    LOAD_LEVELS_PER_DOUBLING = 8,
    LENGTH_CLASSES_PER_DOUBLING = 4,
    FIXED_COST_TOKENS = 64, /* prompts much shorter than this all take about as long */
};

struct backend {
    char name[NAME_BYTES];
    int64_t retried;
    int64_t last_answer_us; /* when its last success ended, or 0 */
    int64_t last_failure_us;
    struct flight_log flights;
};

struct backends {
    struct backend items[MAX_BACKENDS];
    size_t count;
    GHashTable *by_name;
    GArray *samples[BACKEND_MEASURE_COUNT]; /* of struct peer_sample */
    struct backend_summary summary;
};

struct backends *backends_new(void)
{
    struct backends *backends = memory_new(1, sizeof *backends);
    backends->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t measure = 0; measure < BACKEND_MEASURE_COUNT; measure++)
        backends->samples[measure] = g_array_new(false, false, sizeof(struct peer_sample));
    return backends;
}

void backends_free(struct backends *backends)
{
    for (size_t measure = 0; measure < BACKEND_MEASURE_COUNT; measure++)
        g_array_unref(backends->samples[measure]);
    for (size_t i = 0; i < backends->count; i++)
        flight_log_fini(&backends->items[i].flights);
    g_hash_table_unref(backends->by_name);
    free(backends);
}

/* NULL for a new name past the limit. */
static struct backend *backend_named(struct backends *backends, const char *name)
{
    if (backends->count == 1 && text_equals(backends->items[0].name, name))
        return &backends->items[0];
    struct backend *backend = g_hash_table_lookup(backends->by_name, name);
    if (backend || backends->count == MAX_BACKENDS)
        return backend;
    backend = &backends->items[backends->count++];
    g_strlcpy(backend->name, name, sizeof backend->name);
    g_hash_table_insert(backends->by_name, backend->name, backend);
    return backend;
}

/* A step of the FNV-1a hash, on a whole number at once. */
static uint64_t with_trait(uint64_t stratum, int64_t trait)
{
    return (stratum ^ (uint64_t)trait) * 0x100000001B3U;
}

static int64_t length_class(int64_t tokens)
{
    double length = (double)greatest(0, tokens) + FIXED_COST_TOKENS;
    return (int64_t)(LENGTH_CLASSES_PER_DOUBLING * log2(length));
}

/* Requests are alike only from one agent, since each has its own way to the backends. An address is
 * not compared with a name: beside providers, it is the gateway's own, and beside addresses, a name
 * is that of an nginx upstream with no server left. */
static uint64_t stratum_of_request(const struct record *record, const struct backend *backend,
                                   int64_t prompt_tokens)
{
    uint64_t stratum = g_str_hash(record->agent);
    stratum = with_trait(stratum, backend_is_address(backend->name));
    stratum = with_trait(stratum, record->stage);
    stratum = with_trait(stratum, g_str_hash(record->part));
    stratum = with_trait(stratum, record->turn > 1);
    return with_trait(stratum, length_class(prompt_tokens));
}

/* Only a success has the server's counts of tokens, so failures cannot be matched by them. */
static uint64_t stratum_of_answer(const struct record *record, const struct backend *backend)
{
    int64_t tokens =
        record->input_tokens == UNKNOWN ? record->asked_input_tokens : record->input_tokens;
    uint64_t stratum = stratum_of_request(record, backend, tokens);
    stratum = with_trait(stratum, length_class(tokens - greatest(0, record->cached_tokens)));
    return with_trait(stratum, record->reused != 0);
}

static void add_time(GArray *samples, struct peer_sample sample, int64_t time_us)
{
    sample.value = (float)time_us / 1000;
    if (time_us > 0)
        g_array_append_val(samples, sample);
}

/* A retried request failed at the backend that got it first, and its times belong to neither. */
static void add_samples(struct backends *backends, const struct backend *backend,
                        const struct record *record, bool was_retried)
{
    bool has_failed = was_retried || record_failed(record);
    if (!has_failed && !record_has_status(record, STATUS_OK))
        return;
    struct peer_sample sample = {
        .stratum = stratum_of_request(record, backend, record->asked_input_tokens),
        .at_us = record->start_us,
        .value = has_failed ? 1 : 0,
        .peer = (uint16_t)(backend - backends->items),
    };
    g_array_append_val(backends->samples[BACKEND_FAILURES], sample);
    if (has_failed)
        return;
    sample.stratum = stratum_of_answer(record, backend);
    add_time(backends->samples[BACKEND_TTFT], sample, record->ttft_us);
    add_time(backends->samples[BACKEND_TPOT], sample, record->tpot_us);
    if (record_has_whole_answer(record))
        add_time(backends->samples[BACKEND_E2E], sample, record->e2e_us);
}

static void add_flight(struct backend *backend, const struct record *record, bool is_kept)
{
    bool is_early_warmup = record->warmup == 1 && backend->flights.count < MOST_WARMUP_FLIGHTS;
    if (is_kept || is_early_warmup)
        flight_log_add(&backend->flights, (struct window){record->start_us, record_end_us(record)});
}

/* A retried request is taken to have failed at once, since its end is that of another backend. */
static void note_outcome(struct backend *backend, const struct record *record, bool was_retried)
{
    backend->retried += was_retried;
    if (was_retried)
        backend->last_failure_us = greatest(backend->last_failure_us, record->start_us);
    else if (record_failed(record))
        backend->last_failure_us = greatest(backend->last_failure_us, record_end_us(record));
    else if (record_has_status(record, STATUS_OK))
        backend->last_answer_us = greatest(backend->last_answer_us, record_end_us(record));
}

void backends_add(struct backends *backends, const struct record *record, bool is_kept)
{
    char first_tried[NAME_BYTES];
    bool was_retried = backend_was_retried(record->backend, first_tried);
    const char *name = was_retried ? first_tried : record->backend;
    struct backend *backend = name[0] ? backend_named(backends, name) : NULL;
    if (backend && !was_retried)
        add_flight(backend, record, is_kept);
    if (record->warmup == 1)
        return;
    backends->summary.responses += record->http_status > 0;
    backends->summary.unnamed_responses += record->http_status > 0 && !name[0];
    backends->summary.requests_over_limit += name[0] && !backend;
    if (!backend)
        return;
    note_outcome(backend, record, was_retried);
    if (is_kept)
        add_samples(backends, backend, record, was_retried);
}

static void compare(struct backends *backends, enum backend_measure measure,
                    struct peer_difference *differences)
{
    GArray *array = backends->samples[measure];
    struct peer_sample *samples = (struct peer_sample *)(void *)array->data;
    if (measure == BACKEND_FAILURES)
        peers_compare_failures(samples, array->len, differences, backends->count);
    else
        peers_compare_times(samples, array->len, LEAST_PROVEN_RATIO, differences, backends->count);
}

/* Matches each sample with those that found about as many requests at their own backends. */
static void compare_at_equal_load(struct backends *backends, enum backend_measure measure,
                                  double *ratios)
{
    GArray *array = backends->samples[measure];
    struct peer_sample *samples = (struct peer_sample *)(void *)array->data;
    for (size_t i = 0; i < array->len; i++) {
        struct flight_log *flights = &backends->items[samples[i].peer].flights;
        double found = (double)greatest(0, flight_log_count_at(flights, samples[i].at_us));
        samples[i].level = (uint8_t)fmin(UINT8_MAX, LOAD_LEVELS_PER_DOUBLING * log2(1 + found));
    }
    peers_compare_levels(samples, array->len, ratios, backends->count);
}

static bool stands_out(const struct peer_difference *difference, enum backend_measure measure,
                       size_t backend_count)
{
    double test_count = (double)(backend_count * BACKEND_MEASURE_COUNT);
    return difference->chance <= FALSE_ALARM_CHANCE / test_count &&
           difference->own >= LEAST_DIFFERENCES[measure].ratio * difference->others &&
           difference->own >= LEAST_DIFFERENCES[measure].gap + difference->others;
}

/* Adds the difference to the backend's entry, which it makes if need be. */
static void note_outlier(struct backend_outliers *outliers, const char *name,
                         enum backend_measure measure, const struct peer_difference *difference,
                         struct arena *arena)
{
    size_t index = 0;
    while (index < outliers->count && !text_equals(outliers->items[index].name, name))
        index++;
    if (index == outliers->count) {
        struct backend_outlier outlier = {.name = arena_copy_text(arena, name)};
        for (size_t i = 0; i < BACKEND_MEASURE_COUNT; i++)
            outlier.differences[i] = (struct backend_difference){NAN, NAN};
        outliers->items = arena_grow(arena, outliers->items, outliers->count, sizeof outlier);
        outliers->items[outliers->count++] = outlier;
    }
    outliers->items[index].differences[measure] =
        (struct backend_difference){difference->own, difference->others};
}

/* Equal backends can keep unequal queues for a whole run, as when round-robin spreads an odd number
 * of users. So a time that stands out is compared once more, at equal load. */
static void find_outliers(struct backends *backends, enum backend_measure measure,
                          struct arena *arena)
{
    struct peer_difference differences[MAX_BACKENDS];
    double ratios_at_equal_load[MAX_BACKENDS];
    bool is_time = measure != BACKEND_FAILURES;
    bool knows_equal_load = false;
    compare(backends, measure, differences);
    for (size_t i = 0; i < backends->count; i++) {
        if (!stands_out(&differences[i], measure, backends->count))
            continue;
        if (is_time && !knows_equal_load) {
            compare_at_equal_load(backends, measure, ratios_at_equal_load);
            knows_equal_load = true;
        }
        bool is_from_load = is_time && ratios_at_equal_load[i] < LEAST_RATIO_AT_EQUAL_LOAD;
        note_outlier(is_from_load ? &backends->summary.overloaded : &backends->summary.slow,
                     backends->items[i].name, measure, &differences[i], arena);
    }
}

static int compare_outliers(const void *left, const void *right)
{
    return backend_compare_names(((const struct backend_outlier *)left)->name,
                                 ((const struct backend_outlier *)right)->name);
}

static void sort_outliers(struct backend_outliers *outliers)
{
    if (outliers->count > 1)
        qsort(outliers->items, outliers->count, sizeof *outliers->items, compare_outliers);
}

static void list_outliers(struct backends *backends, struct arena *arena)
{
    for (enum backend_measure measure = 0; measure < BACKEND_MEASURE_COUNT; measure++)
        find_outliers(backends, measure, arena);
    sort_outliers(&backends->summary.slow);
    sort_outliers(&backends->summary.overloaded);
}

/* A balancer soon takes a dead backend out, so its failures are too few to stand out. What shows is
 * that its share of the requests falls. */
static bool has_stopped(const struct backends *backends, size_t index)
{
    const struct backend *backend = &backends->items[index];
    if (backend->last_answer_us == 0 || backend->last_failure_us <= backend->last_answer_us)
        return false;
    const GArray *outcomes = backends->samples[BACKEND_FAILURES];
    struct proportion before = {0};
    struct proportion after = {0};
    for (size_t i = 0; i < outcomes->len; i++) {
        const struct peer_sample *outcome = &g_array_index(outcomes, struct peer_sample, i);
        struct proportion *share = outcome->at_us <= backend->last_answer_us ? &before : &after;
        share->hits += outcome->peer == index;
        share->trials++;
    }
    return after.trials > 0 && significance_of_proportion(before, after) <= FALSE_STOP_CHANCE;
}

static int compare_stops(const void *left, const void *right)
{
    const struct stopped_backend *first = left;
    const struct stopped_backend *second = right;
    if (first->last_answer_s != second->last_answer_s)
        return first->last_answer_s > second->last_answer_s ? 1 : -1;
    return backend_compare_names(first->name, second->name);
}

static void list_stopped(struct backends *backends, struct arena *arena)
{
    struct backend_summary *summary = &backends->summary;
    summary->stopped = arena_allocate(arena, backends->count, sizeof *summary->stopped);
    for (size_t i = 0; i < backends->count; i++) {
        const struct backend *backend = &backends->items[i];
        if (has_stopped(backends, i))
            summary->stopped[summary->stopped_count++] = (struct stopped_backend){
                arena_copy_text(arena, backend->name), (double)backend->last_answer_us / 1e6};
    }
    qsort(summary->stopped, summary->stopped_count, sizeof *summary->stopped, compare_stops);
}

static int compare_retries(const void *left, const void *right)
{
    const struct backend_retries *first = left;
    const struct backend_retries *second = right;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return backend_compare_names(first->name, second->name);
}

static void list_retries(struct backends *backends, struct arena *arena)
{
    struct backend_summary *summary = &backends->summary;
    summary->retries = arena_allocate(arena, backends->count, sizeof *summary->retries);
    for (size_t i = 0; i < backends->count; i++) {
        const struct backend *backend = &backends->items[i];
        if (backend->retried > 0)
            summary->retries[summary->retries_count++] =
                (struct backend_retries){arena_copy_text(arena, backend->name), backend->retried};
    }
    qsort(summary->retries, summary->retries_count, sizeof *summary->retries, compare_retries);
}

struct backend_summary backends_summarize(struct backends *backends, struct arena *arena)
{
    if (backends->count > 0)
        list_retries(backends, arena);
    if (backends->count > 1) {
        list_outliers(backends, arena);
        list_stopped(backends, arena);
    }
    if (backends->count == 1 && backends->summary.retries_count == 0)
        backends->summary.only_name = arena_copy_text(arena, backends->items[0].name);
    return backends->summary;
}

static int compare_groups(const void *left, const void *right)
{
    return backend_compare_names(((const struct group_summary *)left)->name,
                                 ((const struct group_summary *)right)->name);
}

/* The groups are in order. */
static bool names_are_of_requests(const struct group_list *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        if (text_equals(groups->items[i].name, OTHER_BACKEND_GROUP))
            return true;
        if (groups->items[i].requests.sent > 1)
            break;
    }
    return false;
}

void backends_arrange_groups(struct group_list *groups)
{
    size_t used = 0;
    for (size_t i = 0; i < groups->count; i++) {
        if (groups->items[i].requests.sent > 0)
            groups->items[used++] = groups->items[i];
    }
    groups->count = used;
    if (used > 1)
        qsort(groups->items, used, sizeof *groups->items, compare_groups);
    if (names_are_of_requests(groups))
        groups->count = 0;
}
