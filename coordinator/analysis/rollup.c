#include "coordinator/analysis/rollup.h"

#include <assert.h>
#include <string.h>

static_assert((int)METRIC_COUNT <= (int)MAX_ROLLUP_METRICS, "the store must keep every metric");

void rollup_init(struct rollup *rollup)
{
    *rollup = (struct rollup){
        .series = g_array_new(false, false, sizeof(struct rollup_series)),
        .parts = g_array_new(false, false, sizeof(struct rollup_part)),
    };
}

void rollup_fini(struct rollup *rollup)
{
    g_array_unref(rollup->series);
    g_array_unref(rollup->parts);
}

/* Bounded, so that no time from a broken agent can overflow. */
int64_t rollup_due_us(int64_t origin_us, const struct record *record)
{
    return origin_us + least(record->due_us, INT64_C(1) << 60);
}

static void put_integer(struct buffer *out, int64_t value)
{
    buffer_append_varint(out, (uint64_t)value);
}

static void put_real(struct buffer *out, double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits = GUINT64_TO_LE(bits);
    buffer_append(out, &bits, sizeof bits);
}

static void put_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

static void put_series(struct buffer *out, const struct rollup_series *series)
{
    put_text(out, series->target);
    put_text(out, series->url);
    put_text(out, series->model);
    put_text(out, series->region);
    put_text(out, series->currency);
    put_integer(out, series->cost_is_known);
    put_integer(out, series->has_verdict);
    put_integer(out, series->counts_for_slo);
    put_integer(out, series->status);
    put_text(out, series->cause);
}

static void put_part(struct buffer *out, const struct rollup_part *part, int64_t origin_us)
{
    put_integer(out, (int64_t)part->series);
    put_integer(out, part->due.from_us - origin_us);
    put_integer(out, window_length_us(part->due));
    put_integer(out, part->requests.sent);
    put_integer(out, part->requests.ok);
    put_integer(out, part->requests.cancelled);
    put_integer(out, part->requests.unsent);
    put_integer(out, part->requests.checked);
    put_integer(out, part->requests.bad);
    put_real(out, part->least_cost);
}

void rollup_encode_counts(const struct rollup *rollup, struct buffer *counts)
{
    put_integer(counts, rollup->origin_us);
    put_integer(counts, (int64_t)rollup->workload);
    put_integer(counts, rollup->flags);
    put_integer(counts, rollup->series->len);
    for (size_t i = 0; i < rollup->series->len; i++)
        put_series(counts, rollup_series_at(rollup, i));
    for (size_t i = 0; i < rollup->parts->len; i++)
        put_part(counts, rollup_part_at(rollup, i), rollup->origin_us);
}

void rollup_encode_sketch(const struct sketch *sketch, struct buffer *sketches)
{
    struct buffer encoded = {0};
    sketch_encode(sketch, &encoded);
    put_integer(sketches, (int64_t)encoded.length);
    buffer_append(sketches, buffer_text(&encoded), encoded.length);
    buffer_fini(&encoded);
}

int rollup_metric_number(const struct metric *metric)
{
    return metric ? (int)(metric - METRICS) : NO_ROLLUP_METRIC;
}

/* Once it is broken, what it gives is harmless but means nothing. */
struct decoder {
    struct span rest;
    bool is_broken;
};

static int64_t take_integer(struct decoder *decoder)
{
    uint64_t value = 0;
    decoder->is_broken |= !span_take_varint(&decoder->rest, &value);
    return (int64_t)value;
}

static struct span take_bytes(struct decoder *decoder, size_t length)
{
    decoder->is_broken |= length > decoder->rest.length;
    struct span bytes = {decoder->rest.data, decoder->is_broken ? 0 : length};
    decoder->rest = span_after(decoder->rest, bytes.length);
    return bytes;
}

static double take_real(struct decoder *decoder)
{
    uint64_t bits = 0;
    double value = 0;
    struct span bytes = take_bytes(decoder, sizeof bits);
    memcpy(&bits, bytes.data, bytes.length);
    bits = GUINT64_FROM_LE(bits);
    memcpy(&value, &bits, sizeof value);
    return value;
}

static const char *take_text(struct decoder *decoder)
{
    struct span text = take_bytes(decoder, strnlen(decoder->rest.data, decoder->rest.length) + 1);
    return decoder->is_broken ? "" : text.data;
}

static struct rollup_series take_series(struct decoder *decoder)
{
    struct rollup_series series;
    series.target = take_text(decoder);
    series.url = take_text(decoder);
    series.model = take_text(decoder);
    series.region = take_text(decoder);
    series.currency = take_text(decoder);
    series.cost_is_known = take_integer(decoder) != 0;
    series.has_verdict = take_integer(decoder) != 0;
    series.counts_for_slo = take_integer(decoder) != 0;
    series.status = (enum verdict_status)take_integer(decoder);
    series.cause = take_text(decoder);
    decoder->is_broken |= (unsigned)series.status > VERDICT_DOWN;
    return series;
}

static struct rollup_part take_part(struct decoder *decoder, int64_t origin_us)
{
    struct rollup_part part = {0};
    part.series = (size_t)take_integer(decoder);
    part.due.from_us = origin_us + take_integer(decoder);
    part.due.to_us = part.due.from_us + take_integer(decoder);
    part.requests.sent = take_integer(decoder);
    part.requests.ok = take_integer(decoder);
    part.requests.cancelled = take_integer(decoder);
    part.requests.unsent = take_integer(decoder);
    part.requests.checked = take_integer(decoder);
    part.requests.bad = take_integer(decoder);
    part.least_cost = take_real(decoder);
    return part;
}

bool rollup_decode(struct rollup *rollup, const struct encoded_rollup *encoded,
                   const struct metric *metric)
{
    struct decoder counts = {.rest = buffer_span(&encoded->counts)};
    struct decoder sketches = {0};
    if (metric)
        sketches.rest = buffer_span(&encoded->sketches[rollup_metric_number(metric)]);
    g_array_set_size(rollup->series, 0);
    g_array_set_size(rollup->parts, 0);
    rollup->origin_us = take_integer(&counts);
    rollup->workload = (uint64_t)take_integer(&counts);
    rollup->flags = (unsigned)take_integer(&counts);
    for (int64_t left = take_integer(&counts); left > 0 && !counts.is_broken; left--) {
        struct rollup_series series = take_series(&counts);
        g_array_append_val(rollup->series, series);
    }
    while (counts.rest.length > 0 && !counts.is_broken) {
        struct rollup_part part = take_part(&counts, rollup->origin_us);
        if (metric)
            part.sketch = take_bytes(&sketches, (size_t)take_integer(&sketches));
        counts.is_broken |= part.series >= rollup->series->len;
        g_array_append_val(rollup->parts, part);
    }
    return !counts.is_broken && !sketches.is_broken;
}
