#include "coordinator/analysis/comparison_blocks.h"

#include <math.h>

#include "coordinator/statistics/window.h"

/* An answer's tokens are spread evenly over its streaming, so shorter blocks would share most of
 * their answers, and look steadier than the server is. */
static const double ANSWERS_IN_A_BLOCK = 2;

struct time_blocks time_blocks_make(const struct group_summary *all, int64_t from_us)
{
    struct time_blocks blocks = {.from_us = from_us};
    double streaming_ms = all->metrics[METRIC_E2E].mean - all->metrics[METRIC_TTFT].mean;
    /* Whole answers that are made in one batch end together. */
    if (all->sends_documents)
        streaming_ms = all->metrics[METRIC_E2E].mean;
    double shortest_s = ANSWERS_IN_A_BLOCK * fmax(1, streaming_ms) / 1000;
    blocks.count = (size_t)fmin(MOST_TIME_BLOCKS, floor(all->duration_s / shortest_s));
    if (blocks.count > 0)
        blocks.length_us = (int64_t)ceil(all->duration_s * 1e6 / (double)blocks.count);
    return blocks;
}

static struct window window_of(const struct time_blocks *blocks, size_t index)
{
    int64_t from_us = blocks->from_us + (int64_t)index * blocks->length_us;
    return (struct window){from_us, from_us + blocks->length_us};
}

/* As the summary counts them: the prompt at the first token, the answer as it streams, and the
 * request at its end. */
static void add_delivery(struct time_block *block, struct window window,
                         const struct record *record, bool is_good)
{
    struct window streaming = {record->start_us + record_wait_us(record),
                               record->start_us + record->e2e_us + 1};
    double share = window_length_s(window_overlap(window, streaming)) / window_length_s(streaming);
    double output_tokens = share * (double)greatest(0, record->output_tokens);
    block->delivered[AMOUNT_OUTPUT_TOKENS] += output_tokens;
    block->delivered[AMOUNT_ALL_TOKENS] += output_tokens;
    if (!record_has_status(record, STATUS_OK))
        return;
    if (window_contains(window, streaming.from_us))
        block->delivered[AMOUNT_ALL_TOKENS] += (double)greatest(0, record->input_tokens);
    if (window_contains(window, record_end_us(record))) {
        block->delivered[AMOUNT_REQUESTS]++;
        block->delivered[AMOUNT_INPUTS] += (double)greatest(0, record->inputs);
        block->delivered[AMOUNT_GOOD_REQUESTS] += is_good;
    }
}

void time_blocks_add(struct time_blocks *blocks, const struct record *record, bool is_good)
{
    bool has_delivered = !record_failed(record) && record_wait_us(record) != UNKNOWN &&
                         record->e2e_us >= record_wait_us(record);
    for (size_t i = 0; has_delivered && i < blocks->count; i++)
        add_delivery(&blocks->items[i], window_of(blocks, i), record, is_good);
}

struct interval time_blocks_rate(const struct time_blocks *blocks, enum amount amount, double rate)
{
    struct ratio_block ratios[MOST_TIME_BLOCKS] = {0};
    for (size_t i = 0; i < blocks->count; i++)
        ratios[i] = (struct ratio_block){blocks->items[i].delivered[amount], 1};
    return interval_of_ratio(rate, ratios, blocks->count);
}
