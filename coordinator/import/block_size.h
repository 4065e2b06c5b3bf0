/* coordinator/import/block_size.h: how many tokens one of a trace's hash ids stands for, judged by
 * how many ids its rows have for their lengths. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "coordinator/import/reading.h"

enum {
    BLOCK_SIZE_POWERS = 14 /* 1 to 8,192 tokens */
};

/* A zeroed struct has seen no row. */
struct block_size_votes {
    int64_t rows;
    int64_t most_ids;                      /* in one row */
    int64_t fitting[BLOCK_SIZE_POWERS];    /* rows, whether or not a last partial block has an id */
    int64_t rounded_up[BLOCK_SIZE_POWERS]; /* those where it has one */
    int64_t smallest;                      /* the range of sizes that fit every row in that way */
    int64_t largest;
};

void block_size_vote(struct block_size_votes *votes, int64_t tokens, int64_t ids);

/* 0 if the counts fit no size. `usual` is a power of two, and wins wherever it fits every row. */
int64_t block_size_choose(const struct block_size_votes *votes, int64_t usual);

/* The stated size unless that is 0, else the chosen one, else the usual. It remarks on which. */
int64_t block_size_resolve(const struct block_size_votes *votes, int64_t stated, int64_t usual,
                           struct reading *reading);
