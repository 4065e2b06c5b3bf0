#include "coordinator/analysis/observations.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/analysis/request_phases.h"
#include "coordinator/statistics/metric.h"

enum {
    MOST_FLIGHTS_KEPT = 100 * 1000,
    MOST_UNSAMPLED_KEPT = 1000,
    FEWEST_MOMENTS = 128 * 1024,
    MOMENTS_PER_ITEM = 8
};

const char *const OBSERVATION_COLUMNS[] = {"warmup",
                                           "status",
                                           "start_us",
                                           "failed_after_us",
                                           "ttft_us",
                                           "e2e_us",
                                           "tpot_us",
                                           "input_tokens",
                                           "cached_tokens",
                                           "server_queue_us",
                                           "server_prefill_us",
                                           "reused",
                                           "dns_us",
                                           "connect_us",
                                           "tls_us",
                                           "own_setup_us",
                                           "upload_us",
                                           "rtt_us",
                                           "checked",
                                           "failed_check",
                                           NULL};

static float milliseconds(int64_t microseconds)
{
    return microseconds == UNKNOWN ? NAN : (float)microseconds / 1000;
}

/* Connection set-up, the prompt's upload, and one round trip. */
static int64_t network_us(const struct record *record)
{
    const int64_t parts[] = {record->dns_us, record->connect_us, record->tls_us, record->upload_us,
                             record->rtt_us};
    int64_t sum = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        sum += greatest(0, parts[i]);
    return least(sum, record_wait_us(record));
}

/* NAN where the record does not say. */
static float own_setup_ms(const struct record *record)
{
    return record->reused == 1 ? 0 : milliseconds(request_own_setup_us(record));
}

static struct observation observe(const struct record *record)
{
    return (struct observation){
        .start_ms = (double)record->start_us / 1000,
        .ttft_ms = milliseconds(record_wait_us(record)),
        .e2e_ms = milliseconds(record->e2e_us),
        .tpot_ms = milliseconds(record->tpot_us),
        .network_ms = milliseconds(network_us(record)),
        .server_queue_ms = milliseconds(record->server_queue_us),
        .server_prefill_ms = milliseconds(record->server_prefill_us),
        .uncached_tokens =
            record->input_tokens == UNKNOWN
                ? NAN
                : (float)greatest(0, record->input_tokens - greatest(0, record->cached_tokens)),
        .ok = record_has_status(record, STATUS_OK),
        .failed = record_failed(record),
        .checked = record->checked == 1,
        .bad = record->check[0] != '\0',
        .reused = record->reused != 0,
    };
}

static void add_to(struct mean *mean, double value)
{
    if (!isnan(value)) {
        mean->sum += value;
        mean->count++;
    }
}

static void add_up(struct observed_sums *sums, const struct observation *request)
{
    add_to(&sums->ttft, request->ttft_ms);
    add_to(&sums->e2e, request->e2e_ms);
    add_to(request->reused ? &sums->network_when_reused : &sums->network_when_new,
           request->network_ms);
    if (request->network_ms > sums->longest_network)
        sums->longest_network = request->network_ms;
    add_to(&sums->tokens, request->uncached_tokens);
    add_to(&sums->queue, request->server_queue_ms);
    add_to(&sums->prefill, request->server_prefill_ms);
}

void observations_expect(struct observations *observations, int64_t own_requests,
                         int64_t all_requests)
{
    observations->downsampler = downsampler_for_part(own_requests, all_requests);
    if (own_requests <= MOST_FLIGHTS_KEPT)
        return;
    int64_t items = own_requests / observations_weight(observations);
    observations->in_flight_counts.most_moments =
        (size_t)greatest(FEWEST_MOMENTS, MOMENTS_PER_ITEM * items);
}

static bool keeps_each_flight(const struct observations *observations)
{
    return observations->in_flight_counts.most_moments == 0;
}

double observation_answered_ms(const struct observation *observation)
{
    return observation->start_ms + observation->ttft_ms;
}

static void add_success(struct observations *observations, const struct observation *request)
{
    struct observation *first = &observations->first_answered;
    add_up(&observations->sums, request);
    if (!first->ok || observation_answered_ms(request) < observation_answered_ms(first))
        *first = *request;
}

static void add_flight(struct observations *observations, const struct record *record)
{
    struct window flight = {record->start_us,
                            greatest(record->start_us + 1, record_end_us(record))};
    if (!keeps_each_flight(observations)) {
        in_flight_counts_add(&observations->in_flight_counts, flight);
        return;
    }
    samples_add(&observations->starts, (double)flight.from_us / 1000, UNTIMED);
    samples_add(&observations->ends, (double)flight.to_us / 1000, UNTIMED);
}

static void add_unsampled(struct observations *observations, const struct observation *request)
{
    if (!request->ok || observations->unsampled_count == MOST_UNSAMPLED_KEPT)
        return;
    observations->first_unsampled =
        memory_grow(observations->first_unsampled, &observations->unsampled_capacity,
                    observations->unsampled_count + 1, sizeof *request);
    observations->first_unsampled[observations->unsampled_count++] = *request;
}

bool observations_add(struct observations *observations, const struct record *record)
{
    add_flight(observations, record);
    struct observation request = observe(record);
    bool is_measured = record->warmup != 1;
    if (is_measured && request.ok) {
        add_success(observations, &request);
        add_to(&observations->sums.own_setup, own_setup_ms(record));
    }
    if (!is_measured || !downsampler_keeps_next(&observations->downsampler)) {
        add_unsampled(observations, &request);
        return false;
    }
    observations->items = memory_grow(observations->items, &observations->capacity,
                                      observations->count + 1, sizeof request);
    observations->items[observations->count++] = request;
    return true;
}

int64_t observations_weight(const struct observations *observations)
{
    return greatest(1, observations->downsampler.stride);
}

void observations_fini(struct observations *observations)
{
    samples_fini(&observations->starts);
    samples_fini(&observations->ends);
    in_flight_counts_fini(&observations->in_flight_counts);
    free(observations->first_unsampled);
    free(observations->items);
    *observations = (struct observations){0};
}

static int compare_starts(const void *left, const void *right)
{
    double first = ((const struct observation *)left)->start_ms;
    double second = ((const struct observation *)right)->start_ms;
    return (first > second) - (first < second);
}

/* How many of the times are at or before `time_ms`. The first `known` of them already are. */
static int64_t count_until(struct samples *times, int64_t known, double time_ms)
{
    while (known < (int64_t)times->count && samples_value_at(times, known + 1) <= time_ms)
        known++;
    return known;
}

static void count_each_start(struct observations *observations)
{
    int64_t started = 0;
    int64_t ended = 0;
    for (size_t i = 0; i < observations->count; i++) {
        struct observation *item = &observations->items[i];
        started = count_until(&observations->starts, started, item->start_ms);
        ended = count_until(&observations->ends, ended, item->start_ms);
        item->in_flight = (int32_t)(started - ended);
    }
}

static void count_near_each_start(struct observations *observations)
{
    in_flight_counts_finish(&observations->in_flight_counts);
    for (size_t i = 0; i < observations->count; i++) {
        struct observation *item = &observations->items[i];
        int64_t start_us = llround(item->start_ms * 1000);
        item->in_flight =
            (int32_t)greatest(1, in_flight_counts_at(&observations->in_flight_counts, start_us));
    }
}

/* How many of the times are before `time_ms`. */
static int64_t count_before(struct samples *times, double time_ms)
{
    int64_t low = 0;
    int64_t high = (int64_t)times->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (samples_value_at(times, middle + 1) < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where only counts at moments are kept, that at its start stands in. */
int64_t observations_in_flight_at_answer(struct observations *observations,
                                         const struct observation *request)
{
    if (!keeps_each_flight(observations) || isnan(request->ttft_ms))
        return greatest(1, request->in_flight);
    /* A little early, since an answer of one token ends at that very time. */
    double at_ms = observation_answered_ms(request) - (double)request->ttft_ms / 100;
    return greatest(1, count_before(&observations->starts, at_ms) -
                           count_before(&observations->ends, at_ms));
}

void observations_order(struct observations *observations)
{
    if (observations->count > 1)
        qsort(observations->items, observations->count, sizeof *observations->items,
              compare_starts);
    if (keeps_each_flight(observations))
        count_each_start(observations);
    else
        count_near_each_start(observations);
}
