#include "coordinator/import/block_size.h"

#include "common/clock.h"
#include "common/label.h"

enum {
    /* With fewer ids in every row, too many sizes fit to tell one that is no power of two. */
    IDS_FOR_ANY_SIZE = 8
};

/* A few rows may have been cut or edited. */
static const double LEAST_FITTING_SHARE = 0.9;

static int64_t divide_rounding_up(int64_t number, int64_t divisor)
{
    return (number + divisor - 1) / divisor;
}

void block_size_vote(struct block_size_votes *votes, int64_t tokens, int64_t ids)
{
    if (ids == 0)
        return;
    for (int power = 0; power < BLOCK_SIZE_POWERS; power++) {
        bool is_rounded_up = ids == (tokens + (INT64_C(1) << power) - 1) >> power;
        votes->rounded_up[power] += is_rounded_up;
        votes->fitting[power] += is_rounded_up || ids == tokens >> power;
    }
    int64_t largest = ids > 1 ? (tokens - 1) / (ids - 1) : INT64_MAX;
    votes->largest = votes->rows == 0 ? largest : least(votes->largest, largest);
    votes->smallest = greatest(votes->smallest, divide_rounding_up(tokens, ids));
    votes->most_ids = greatest(votes->most_ids, ids);
    votes->rows++;
}

static int64_t score(const struct block_size_votes *votes, int power)
{
    return votes->fitting[power] + votes->rounded_up[power];
}

/* The size in the range that ends with the most zeros. */
static int64_t roundest_size(const struct block_size_votes *votes)
{
    int64_t step = 1000;
    while (divide_rounding_up(votes->smallest, step) * step > votes->largest)
        step /= 10;
    return divide_rounding_up(votes->smallest, step) * step;
}

int64_t block_size_choose(const struct block_size_votes *votes, int64_t usual)
{
    int best = 0;
    for (int power = 0; power < BLOCK_SIZE_POWERS; power++) {
        if (INT64_C(1) << power == usual && votes->fitting[power] == votes->rows)
            return usual;
        if (score(votes, power) > score(votes, best))
            best = power;
    }
    /* One id in each row fits any size that is large enough. */
    if (votes->most_ids < 2)
        return 0;
    if ((double)votes->fitting[best] >= LEAST_FITTING_SHARE * (double)votes->rows)
        return INT64_C(1) << best;
    bool has_range = votes->most_ids >= IDS_FOR_ANY_SIZE && votes->smallest <= votes->largest;
    return has_range ? roundest_size(votes) : 0;
}

int64_t block_size_resolve(const struct block_size_votes *votes, int64_t stated, int64_t usual,
                           struct reading *reading)
{
    int64_t tokens = stated;
    const char *reason = "as `block_size` says";
    if (tokens == 0) {
        tokens = block_size_choose(votes, usual);
        reason = "as the counts of ids show";
    }
    if (tokens == 0) {
        tokens = usual;
        reason = "assumed, though the counts of ids do not fit; `block_size` sets it";
    }
    if (votes->rows > 0)
        reading_remark(reading, "blocks of %s tokens (%s)", label_count((double)tokens).text,
                       reason);
    return tokens;
}
