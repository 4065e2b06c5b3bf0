#include "coordinator/analysis/idle_times.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/random.h"
#include "coordinator/analysis/cache_expiry.h"
#include "coordinator/analysis/idle_bins.h"
#include "coordinator/analysis/sample_summary.h"

enum {
    MOST_REQUESTS_KEPT = 256 * 1024
};

/* Not the most, since a few conversations of a trace may repeat a whole other one. */
static const double SHARED_PERCENTILE = 90;

/* A longer pause, which only a damaged record has, counts as this. */
static const int64_t LONGEST_IDLE_US = INT64_MAX / MICROSECOND_NS / 2;

struct idle_times {
    struct idle_requests requests;
    size_t capacity;
    int64_t one_in; /* a power of two; a request is kept if that divides its draw */
    struct random random;
    int64_t least_shared_tokens;
    struct samples shared_tokens; /* of each request that carried on nothing */
    bool has_cached_counts;
};

struct idle_times *idle_times_new(int64_t shared_tokens)
{
    struct idle_times *times = memory_new(1, sizeof *times);
    times->one_in = 1;
    times->least_shared_tokens = shared_tokens;
    return times;
}

void idle_times_free(struct idle_times *times)
{
    free(times->requests.items);
    samples_fini(&times->shared_tokens);
    free(times);
}

/* The server's count also shows what other agents sent, and a prompt that a gateway adds. */
void idle_times_note_opening(struct idle_times *times, const struct record *record)
{
    if (record->idle_us != UNKNOWN)
        return;
    struct prompt_tokens prompt = prompt_tokens_of(record);
    double shared = fmaxf(prompt.cacheable, prompt.cached);
    if (!isnan(shared))
        samples_add(&times->shared_tokens, round(shared), UNTIMED);
}

/* Those from the warm-up have no number. To take several for one only weakens the evidence. */
static int64_t conversation_of(const struct record *record)
{
    if (record->conversation != UNKNOWN)
        return record->conversation;
    return -1 - (int64_t)(g_str_hash(record->agent) ^ g_str_hash(record->conversation_name));
}

static float server_ttft_ms(const struct record *record)
{
    const int64_t parts[] = {record->dns_us, record->connect_us, record->tls_us, record->upload_us};
    int64_t rest_us = record->ttft_us;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        rest_us = greatest(0, rest_us - greatest(0, parts[i]));
    return record->ttft_us == UNKNOWN ? NAN : (float)rest_us / 1000;
}

static void keep_half(struct idle_times *times)
{
    struct idle_requests *requests = &times->requests;
    size_t kept = 0;
    times->one_in *= 2;
    for (size_t i = 0; i < requests->count; i++) {
        if (requests->items[i].draw % times->one_in == 0)
            requests->items[kept++] = requests->items[i];
    }
    requests->count = kept;
}

void idle_times_add(struct idle_times *times, const struct record *record)
{
    times->has_cached_counts |= record->cached_tokens != UNKNOWN;
    if (record->idle_us < 0)
        return;
    uint32_t draw = (uint32_t)random_bits(&times->random);
    if (draw % times->one_in != 0)
        return;
    struct idle_requests *requests = &times->requests;
    requests->items = memory_grow(requests->items, &times->capacity, requests->count + 1,
                                  sizeof *requests->items);
    requests->items[requests->count++] = (struct idle_request){
        .idle_us = least(record->idle_us, LONGEST_IDLE_US),
        .conversation = conversation_of(record),
        .draw = draw,
        .region = g_str_hash(record->region),
        .prompt = prompt_tokens_of(record),
        .ttft_ms = record->ttft_us == UNKNOWN ? NAN : (float)record->ttft_us / 1000,
        .server_ttft_ms = server_ttft_ms(record),
    };
    if (requests->count == MOST_REQUESTS_KEPT)
        keep_half(times);
}

static void name_row(struct idle_row *row, struct idle_requests bin, struct arena *arena)
{
    int64_t from_us = idle_rounded_down_us(bin.items[0].idle_us);
    int64_t to_us = idle_rounded_up_us(bin.items[bin.count - 1].idle_us);
    struct label from = label_duration(from_us * MICROSECOND_NS);
    struct label to = label_duration(to_us * MICROSECOND_NS);
    row->from_s = (double)from_us / 1e6;
    row->to_s = (double)to_us / 1e6;
    row->name = from_us == to_us ? arena_copy_text(arena, from.text)
                                 : arena_format(arena, "%s to %s", from.text, to.text);
}

static void add_cache_figures(struct idle_row *row, struct idle_requests bin,
                              bool has_cached_counts, int64_t shared_tokens)
{
    struct cache_totals totals = {.has_cached_counts = has_cached_counts};
    int64_t hits = 0;
    for (size_t i = 0; i < bin.count; i++) {
        enum cache_outcome outcome = has_cached_counts
                                         ? cache_outcome_of(bin.items[i].prompt, shared_tokens)
                                         : CACHE_OUTCOME_UNKNOWN;
        cache_totals_add(&totals, bin.items[i].prompt);
        row->judged += outcome != CACHE_OUTCOME_UNKNOWN;
        hits += outcome == CACHE_OUTCOME_HIT;
    }
    struct cache_use use = cache_totals_summarize(&totals);
    row->cacheable_share = use.cacheable_share;
    row->cached_share = use.cached_share;
    row->hit_share = reported_share((double)hits, (double)row->judged);
}

static void add_length_and_ttft(struct idle_row *row, struct idle_requests bin)
{
    struct samples lengths = {0};
    struct samples ttfts_ms = {0};
    for (size_t i = 0; i < bin.count; i++) {
        if (!isnan(bin.items[i].prompt.input))
            samples_add(&lengths, bin.items[i].prompt.input, UNTIMED);
        if (!isnan(bin.items[i].ttft_ms))
            samples_add(&ttfts_ms, bin.items[i].ttft_ms, UNTIMED);
    }
    row->mean_input_tokens = reported_figure(samples_mean(&lengths));
    row->ttft = sample_summary_of(&ttfts_ms);
    samples_fini(&lengths);
    samples_fini(&ttfts_ms);
}

static struct idle_requests bin_from(struct idle_requests requests, size_t first)
{
    struct idle_requests bin = {&requests.items[first], 1};
    while (first + bin.count < requests.count && bin.items[bin.count].bin == bin.items[0].bin)
        bin.count++;
    return bin;
}

struct idle_summary idle_times_summarize(struct idle_times *times, struct arena *arena)
{
    if (times->requests.count == 0)
        return (struct idle_summary){0};
    double seen_shared = samples_percentile(&times->shared_tokens, SHARED_PERCENTILE);
    struct idle_summary summary = {
        .row_count = idle_bins_assign(times->requests),
        .one_in = times->one_in,
        .shared_tokens = llround(fmax((double)times->least_shared_tokens, seen_shared)),
    };
    summary.rows = arena_allocate(arena, summary.row_count, sizeof *summary.rows);
    size_t first = 0;
    for (size_t i = 0; i < summary.row_count; i++) {
        struct idle_row *row = &summary.rows[i];
        struct idle_requests bin = bin_from(times->requests, first);
        row->requests = (int64_t)bin.count;
        name_row(row, bin, arena);
        add_cache_figures(row, bin, times->has_cached_counts, summary.shared_tokens);
        add_length_and_ttft(row, bin);
        first += bin.count;
    }
    summary.expiry = times->has_cached_counts
                         ? cache_expiry_by_counts(times->requests, summary.shared_tokens)
                         : cache_expiry_by_ttft(times->requests, summary.shared_tokens);
    return summary;
}
