/* coordinator/analysis/comparison_blocks.h: what one target delivered in each block of a
 * run's measured time. The spread between the blocks gives intervals for throughput. */
#pragma once

#include "coordinator/analysis/summary.h"
#include "coordinator/statistics/ratio_interval.h"

/* Few and long, so that one block says little of the next. */
enum {
    MOST_TIME_BLOCKS = 10
};

enum amount {
    AMOUNT_REQUESTS,
    AMOUNT_INPUTS,
    AMOUNT_GOOD_REQUESTS,
    AMOUNT_OUTPUT_TOKENS,
    AMOUNT_ALL_TOKENS,
    AMOUNT_COUNT,
};

struct time_block {
    double delivered[AMOUNT_COUNT];
};

struct time_blocks {
    int64_t from_us;
    int64_t length_us; /* of each */
    size_t count;
    struct time_block items[MOST_TIME_BLOCKS];
};

/* `all` is the target's summary, and its measured time began at `from_us`. */
struct time_blocks time_blocks_make(const struct group_summary *all, int64_t from_us);

/* Takes any request, a warm-up one too. `is_good` says whether it counts toward goodput. */
void time_blocks_add(struct time_blocks *blocks, const struct record *record, bool is_good);

/* An interval around the summary's own figure for an amount a second. */
struct interval time_blocks_rate(const struct time_blocks *blocks, enum amount amount, double rate);
