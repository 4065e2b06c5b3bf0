#include "coordinator/statistics/observations.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/statistics/samples.h"

static float milliseconds(int64_t microseconds)
{
    return microseconds == UNKNOWN ? NAN : (float)microseconds / 1000;
}

/* Setting the connection up, handing over the prompt, and one round trip for it and the answer. */
static int64_t network_us(const struct record *record)
{
    const int64_t parts[] = {record->dns_us, record->connect_us, record->tls_us, record->upload_us,
                             record->rtt_us};
    int64_t sum = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        sum += greatest(0, parts[i]);
    return least(sum, record->ttft_us);
}

void observations_add(struct observations *observations, const struct record *record)
{
    observations->items = memory_grow(observations->items, &observations->capacity,
                                      observations->count + 1, sizeof *observations->items);
    observations->items[observations->count++] = (struct observation){
        .start_ms = (double)record->start_us / 1000,
        .ttft_ms = milliseconds(record->ttft_us),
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
        .reused = record->reused != 0,
    };
}

void observations_fini(struct observations *observations)
{
    free(observations->items);
    *observations = (struct observations){0};
}

static int compare_starts(const void *left, const void *right)
{
    double first = ((const struct observation *)left)->start_ms;
    double second = ((const struct observation *)right)->start_ms;
    return (first > second) - (first < second);
}

void observations_order(struct observations *observations)
{
    struct observation *items = observations->items;
    struct samples ends = {0};
    if (observations->count > 1)
        qsort(items, observations->count, sizeof *items, compare_starts);
    for (size_t i = 0; i < observations->count; i++)
        samples_add(&ends, items[i].start_ms + (isnan(items[i].e2e_ms) ? 0 : items[i].e2e_ms), 0);
    size_t ended = 0;
    for (size_t i = 0; i < observations->count; i++) {
        while (ended < i && samples_value_at(&ends, (int64_t)ended + 1) <= items[i].start_ms)
            ended++;
        items[i].in_flight = (int32_t)(i + 1 - ended);
    }
    samples_fini(&ends);
}
