#include "coordinator/analysis/cache_expiry.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/analysis/idle_bins.h"
#include "coordinator/statistics/rate_drop.h"
#include "coordinator/statistics/samples.h"

/* A conversation's own cacheable tokens must be more than a cache's blocks and the error of an
 * estimated length can hide. */
static const double FEWEST_OWN_TOKENS = 32;
static const double LEAST_OWN_SHARE = 0.05;

/* A request counts as a miss by its TTFT if that is this far above the fast ones of its kind. */
static const double FAST_PERCENTILE = 10;
static const double SLOW_FACTOR = 1.3;
static const double SLOW_MARGIN_MS = 20;

enum {
    FEWEST_OF_A_KIND = 6,
    LENGTH_CLASSES_PER_DOUBLING = 4,
    CLASS_LIMIT = 256,
};

static bool has_own_prefix(struct prompt_tokens prompt, int64_t shared_tokens)
{
    double own_tokens = prompt.cacheable - (double)shared_tokens;
    return own_tokens >= fmax(FEWEST_OWN_TOKENS, LEAST_OWN_SHARE * prompt.cacheable);
}

enum cache_outcome cache_outcome_of(struct prompt_tokens prompt, int64_t shared_tokens)
{
    if (!has_own_prefix(prompt, shared_tokens))
        return CACHE_OUTCOME_UNKNOWN;
    double halfway = ((double)shared_tokens + prompt.cacheable) / 2;
    return prompt.cached >= halfway ? CACHE_OUTCOME_HIT : CACHE_OUTCOME_MISS;
}

static struct trial trial_of(const struct idle_request *request, bool is_hit)
{
    return (struct trial){
        .position = (double)request->idle_us,
        .cluster = request->conversation,
        .bin = request->bin,
        .is_hit = is_hit,
    };
}

static struct cache_expiry find_expiry(const struct trial *trials, size_t count)
{
    if (!rate_drop_exists(trials, count, DROP_WITHIN_OR_BETWEEN_CLUSTERS))
        return (struct cache_expiry){0};
    struct rate_drop drop = rate_drop_locate(trials, count);
    return (struct cache_expiry){
        .is_found = true,
        .kept_s = (double)idle_rounded_down_us(llround(drop.last_before)) / 1e6,
        .forgotten_s = (double)idle_rounded_up_us(llround(drop.first_after)) / 1e6,
        .before = {drop.before.hits, drop.before.trials},
        .after = {drop.after.hits, drop.after.trials},
    };
}

struct cache_expiry cache_expiry_by_counts(struct idle_requests requests, int64_t shared_tokens)
{
    struct trial *trials = memory_new(requests.count, sizeof *trials);
    size_t count = 0;
    for (size_t i = 0; i < requests.count; i++) {
        enum cache_outcome outcome = cache_outcome_of(requests.items[i].prompt, shared_tokens);
        if (outcome != CACHE_OUTCOME_UNKNOWN)
            trials[count++] = trial_of(&requests.items[i], outcome == CACHE_OUTCOME_HIT);
    }
    struct cache_expiry expiry = find_expiry(trials, count);
    free(trials);
    return expiry;
}

/* Requests of one kind come from one region, and have about as many tokens in all and as many new
 * ones. So whatever their pause, they take a like time unless the cache makes a difference. */
struct kind {
    int64_t key; /* first, so that a kind is its own key */
    struct samples ttfts_ms;
};

static void kind_free(void *argument)
{
    struct kind *kind = argument;
    samples_fini(&kind->ttfts_ms);
    free(kind);
}

static struct kind *kind_of(GHashTable *kinds, const struct idle_request *request)
{
    double tokens = request->prompt.input;
    int64_t length_class = llround(LENGTH_CLASSES_PER_DOUBLING * log2(1 + tokens));
    int64_t new_class = llround(log2(FEWEST_OWN_TOKENS + tokens - request->prompt.cacheable));
    int64_t key = ((int64_t)request->region * CLASS_LIMIT + length_class) * CLASS_LIMIT + new_class;
    struct kind *kind = g_hash_table_lookup(kinds, &key);
    if (kind)
        return kind;
    kind = memory_new(1, sizeof *kind);
    kind->key = key;
    g_hash_table_add(kinds, kind);
    return kind;
}

static bool can_go_by_ttft(const struct idle_request *request, int64_t shared_tokens)
{
    return has_own_prefix(request->prompt, shared_tokens) && request->prompt.input > 0 &&
           !isnan(request->server_ttft_ms);
}

static bool is_fast(const struct idle_request *request, struct kind *kind)
{
    double fast_ms = samples_percentile(&kind->ttfts_ms, FAST_PERCENTILE);
    return request->server_ttft_ms < SLOW_FACTOR * fast_ms + SLOW_MARGIN_MS;
}

/* The drop must also show among requests of one kind, since longer pauses may come with longer
 * prompts. */
static struct cache_expiry compare_with_kinds(struct idle_requests requests, int64_t shared_tokens,
                                              GHashTable *kinds)
{
    struct trial *by_conversation = memory_new(requests.count, sizeof *by_conversation);
    struct trial *by_kind = memory_new(requests.count, sizeof *by_kind);
    size_t count = 0;
    for (size_t i = 0; i < requests.count; i++) {
        const struct idle_request *request = &requests.items[i];
        struct kind *kind = can_go_by_ttft(request, shared_tokens) ? kind_of(kinds, request) : NULL;
        if (!kind || kind->ttfts_ms.count < FEWEST_OF_A_KIND)
            continue;
        by_conversation[count] = trial_of(request, is_fast(request, kind));
        by_kind[count] = by_conversation[count];
        by_kind[count++].cluster = kind->key;
    }
    struct cache_expiry expiry = {0};
    if (rate_drop_exists(by_kind, count, DROP_WITHIN_CLUSTERS))
        expiry = find_expiry(by_conversation, count);
    free(by_conversation);
    free(by_kind);
    return expiry;
}

struct cache_expiry cache_expiry_by_ttft(struct idle_requests requests, int64_t shared_tokens)
{
    GHashTable *kinds = g_hash_table_new_full(g_int64_hash, g_int64_equal, kind_free, NULL);
    for (size_t i = 0; i < requests.count; i++) {
        const struct idle_request *request = &requests.items[i];
        if (can_go_by_ttft(request, shared_tokens))
            samples_add(&kind_of(kinds, request)->ttfts_ms, request->server_ttft_ms, UNTIMED);
    }
    struct cache_expiry expiry = compare_with_kinds(requests, shared_tokens, kinds);
    expiry.goes_by_ttft = true;
    g_hash_table_unref(kinds);
    return expiry;
}
