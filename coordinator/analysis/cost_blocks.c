#include "coordinator/analysis/cost_blocks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/random.h"
#include "coordinator/analysis/group_cost.h"
#include "coordinator/statistics/ratio_interval.h"

enum {
    CONVERSATION_BLOCKS = MOST_RATIO_BLOCKS,
    FEWEST_CONVERSATION_BLOCKS = 8,
    MOST_TIME_BLOCKS = 10,
    FEWEST_SUCCESSES = 10,
    BINS = 128,
    FIRST_BIN_US = 100,
};

/* A request is spread over its own time, so shorter blocks would hide the spread. */
static const double REQUEST_TIMES_PER_BLOCK = 2;

struct delivered {
    double requests;
    double input_tokens;
    double output_tokens;
};

struct conversation_block {
    struct token_totals billed;
    struct delivered succeeded;
};

struct cost_blocks {
    struct conversation_block conversations[CONVERSATION_BLOCKS];

    /* A ring: the moment t is in bin t / bin_us % BINS. The bins widen so that the span fits. */
    struct delivered bins[BINS];
    int doublings; /* of a bin's width */
    struct window span;
};

struct block {
    double cost;
    struct delivered delivered;
};

struct cost_blocks *cost_blocks_new(void)
{
    return memory_new(1, sizeof(struct cost_blocks));
}

void cost_blocks_free(struct cost_blocks *blocks)
{
    free(blocks);
}

/* At random, since given prompts repeat with a period that could match the number of blocks. */
static size_t block_of(const struct record *record)
{
    int64_t key = record->conversation == UNKNOWN ? record->due_us : record->conversation;
    struct random random = random_for(0, RANDOM_OTHER, (uint64_t)key);
    return random_below(&random, CONVERSATION_BLOCKS);
}

void cost_blocks_add_tokens(struct cost_blocks *blocks, const struct record *record)
{
    struct conversation_block *block = &blocks->conversations[block_of(record)];
    token_totals_add(&block->billed, record);
    if (!record_has_status(record, STATUS_OK))
        return;
    block->succeeded.requests++;
    block->succeeded.input_tokens += (double)greatest(0, record->input_tokens);
    block->succeeded.output_tokens += (double)greatest(0, record->output_tokens);
}

static void add_share(struct delivered *sum, struct delivered part, double share)
{
    sum->requests += share * part.requests;
    sum->input_tokens += share * part.input_tokens;
    sum->output_tokens += share * part.output_tokens;
}

static int64_t bin_us(const struct cost_blocks *blocks)
{
    return (int64_t)FIRST_BIN_US << blocks->doublings;
}

/* A division by a constant is far faster than one by bin_us. */
static int64_t bin_at(const struct cost_blocks *blocks, int64_t moment_us)
{
    return (moment_us >> blocks->doublings) / FIRST_BIN_US;
}

static int64_t first_bin(const struct cost_blocks *blocks, struct window span)
{
    return bin_at(blocks, span.from_us);
}

static int64_t last_bin(const struct cost_blocks *blocks, struct window span)
{
    return bin_at(blocks, span.to_us - 1);
}

static double overlap_us(const struct cost_blocks *blocks, int64_t bin, struct window span)
{
    struct window whole = {bin * bin_us(blocks), (bin + 1) * bin_us(blocks)};
    return (double)window_length_us(window_overlap(whole, span));
}

static void double_bin_width(struct cost_blocks *blocks)
{
    struct delivered wider[BINS] = {0};
    for (int64_t bin = first_bin(blocks, blocks->span); bin <= last_bin(blocks, blocks->span);
         bin++)
        add_share(&wider[bin / 2 % BINS], blocks->bins[bin % BINS], 1);
    memcpy(blocks->bins, wider, sizeof wider);
    blocks->doublings++;
}

static void cover(struct cost_blocks *blocks, struct window span)
{
    if (window_length_us(blocks->span) == 0)
        blocks->span = (struct window){span.from_us, span.from_us + 1};
    struct window both = {least(blocks->span.from_us, span.from_us),
                          greatest(blocks->span.to_us, span.to_us)};
    while (last_bin(blocks, both) - first_bin(blocks, both) >= BINS)
        double_bin_width(blocks);
    blocks->span = both;
}

void cost_blocks_add_delivery(struct cost_blocks *blocks, const struct record *record,
                              struct window span)
{
    static const struct window POSSIBLE = {0, INT64_MAX / 4};
    span = window_overlap(span, POSSIBLE);
    if (window_length_us(span) == 0)
        return;
    cover(blocks, span);
    struct window own = {record->start_us, record->start_us + greatest(1, record->e2e_us)};
    struct window inside = window_overlap(own, span);
    struct delivered whole = {.output_tokens = (double)greatest(0, record->output_tokens)};
    if (record_has_status(record, STATUS_OK)) {
        whole.requests = 1;
        whole.input_tokens = (double)greatest(0, record->input_tokens);
    }
    if (window_length_us(inside) == 0)
        return;
    for (int64_t bin = first_bin(blocks, inside); bin <= last_bin(blocks, inside); bin++)
        add_share(&blocks->bins[bin % BINS], whole,
                  overlap_us(blocks, bin, inside) / (double)window_length_us(own));
}

/* Throughput counts a request only at its end, so users who move in step make it jump by a whole
 * round. The blocks do not jump, and the bounds take in both their figure and the reported one. */
static struct bounds bounds_of(double reported, const struct ratio_block *blocks, size_t count)
{
    struct ratio_block total = {0};
    for (size_t i = 0; i < count; i++) {
        total.numerator += blocks[i].numerator;
        total.denominator += blocks[i].denominator;
    }
    if (reported == 0 || isnan(reported))
        return (struct bounds){reported, reported};
    struct interval interval =
        interval_of_ratio(total.numerator / total.denominator, blocks, count);
    if (interval.quality != INTERVAL_GIVEN)
        return (struct bounds){NAN, NAN};
    return (struct bounds){fmin(interval.low, reported), fmax(interval.high, reported)};
}

static void set_bounds(struct group_summary *summary, const struct block *blocks, size_t count)
{
    struct ratio_block per_request[MOST_RATIO_BLOCKS];
    struct ratio_block per_output[MOST_RATIO_BLOCKS];
    struct ratio_block per_token[MOST_RATIO_BLOCKS];
    if (summary->requests.ok < FEWEST_SUCCESSES)
        return;
    for (size_t i = 0; i < count; i++) {
        struct delivered delivered = blocks[i].delivered;
        double all_tokens = delivered.input_tokens + delivered.output_tokens;
        per_request[i] = (struct ratio_block){blocks[i].cost, delivered.requests};
        per_output[i] = (struct ratio_block){blocks[i].cost, delivered.output_tokens / 1e6};
        per_token[i] = (struct ratio_block){blocks[i].cost, all_tokens / 1e6};
    }
    summary->cost_per_request_bounds = bounds_of(summary->cost_per_request, per_request, count);
    summary->cost_per_million_output_bounds =
        bounds_of(summary->cost_per_million_output, per_output, count);
    summary->cost_per_million_tokens_bounds =
        bounds_of(summary->cost_per_million_tokens, per_token, count);
}

void cost_blocks_bound_by_tokens(const struct cost_blocks *blocks, const struct price *price,
                                 struct group_summary *summary)
{
    struct block used[CONVERSATION_BLOCKS];
    size_t count = 0;
    for (size_t i = 0; i < CONVERSATION_BLOCKS; i++) {
        const struct conversation_block *block = &blocks->conversations[i];
        double cost = cost_of_tokens(&block->billed, price);
        if (cost > 0 || block->succeeded.requests > 0)
            used[count++] = (struct block){cost, block->succeeded};
    }
    if (count >= FEWEST_CONVERSATION_BLOCKS)
        set_bounds(summary, used, count);
}

void cost_blocks_bound_by_time(const struct cost_blocks *blocks, double price_per_s,
                               struct group_summary *summary)
{
    double request_s = summary->metrics[METRIC_E2E].mean / 1000;
    double room = window_length_s(blocks->span) / (REQUEST_TIMES_PER_BLOCK * request_s);
    if (!(room >= FEWEST_RATIO_BLOCKS))
        return;
    struct block spans[MOST_TIME_BLOCKS] = {0};
    size_t count = (size_t)fmin(room, MOST_TIME_BLOCKS);
    int64_t first = first_bin(blocks, blocks->span);
    size_t bin_count = (size_t)(last_bin(blocks, blocks->span) - first + 1);
    for (size_t i = 0; i < bin_count; i++) {
        struct block *block = &spans[i * count / bin_count];
        int64_t bin = first + (int64_t)i;
        block->cost += price_per_s * overlap_us(blocks, bin, blocks->span) / SECOND_US;
        add_share(&block->delivered, blocks->bins[bin % BINS], 1);
    }
    set_bounds(summary, spans, count);
}
