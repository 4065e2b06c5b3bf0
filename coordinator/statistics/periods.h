/* coordinator/statistics/periods.h: what happened in each of a run's equal periods of time.
 *
 * Every request is counted, in any order. The periods start short, and double in length as the run
 * grows, so there are never more than MOST_PERIODS. No I/O. */
#pragma once

#include "coordinator/statistics/samples.h"
#include "coordinator/statistics/window.h"

enum {
    MOST_PERIODS = 160
};

/* What a period adds up. */
enum period_sum {
    SUM_STARTED, /* requests */
    SUM_FAILED,
    SUM_UNSENT,
    SUM_OUTPUT_TOKENS,
    SUM_INPUTS,       /* documents, when their answer came */
    SUM_IN_FLIGHT_US, /* the time that requests spent so, all together */
    SUM_WAITING_US,
    SUM_STALLED_US,
    PERIOD_SUM_COUNT,
};

/* A zeroed struct is empty. */
struct period {
    double sums[PERIOD_SUM_COUNT];
    struct samples wait; /* as metric_of_wait has it */
    struct samples wait_from_due;
};

void period_merge(struct period *period, struct period *other);
void period_fini(struct period *period);

/* A zeroed struct with `origin_us` set is empty. */
struct periods {
    int64_t origin_us; /* when the first one begins */
    int doublings;
    struct period *items;
    size_t count;
    size_t capacity;
};

int64_t periods_length_us(const struct periods *periods);

/* The period that holds the moment, or the first if that is before the origin. The pointer lasts
 * until the next call that changes `periods`. */
struct period *periods_at(struct periods *periods, int64_t moment_us);

/* Spreads `amount` evenly over the span. The part before the origin is left out. */
void periods_spread(struct periods *periods, enum period_sum sum, struct window span,
                    double amount);

/* Makes the periods at least as long as those of `other`. */
void periods_match(struct periods *periods, const struct periods *other);

void periods_fini(struct periods *periods);
