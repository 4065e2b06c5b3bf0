/* coordinator/analysis/ranking_summary.h: which of several contenders is the fastest and which the
 * cheapest, as a verdict holds it. ranking.h decides it. */
#pragma once

#include "coordinator/analysis/group_summary.h"

enum ranking_measure {
    RANK_BY_TTFT,         /* the median */
    RANK_BY_TOKENS_PER_S, /* the median, for each user */
    RANK_BY_COST_PER_REQUEST,
    RANK_BY_COST_PER_MILLION_OUTPUT,
    RANKING_MEASURE_COUNT,
};

enum ranking_outcome {
    RANKING_NO_RIVAL, /* fewer than two contenders can be ranked */
    RANKING_REAL,     /* the leader beats every other by more than chance explains */
    RANKING_SLIGHT,   /* its lead is too small to matter */
    RANKING_WITHIN_CHANCE,
    RANKING_TOO_FEW,
    RANKING_UNSTEADY,         /* the figure drifted by more than the lead */
    RANKING_VARIES_BY_REGION, /* the leader and the rival each win in the region given with them */
    RANKING_UNKNOWN,          /* the rival has no value */
    RANKING_NO_PRICE,         /* the rival has none */
    RANKING_OTHER_CURRENCY,   /* the leader's and the rival's differ */
};

/* One contender's figure. */
struct standing {
    const char *name;   /* NULL if there is no such contender */
    const char *region; /* NULL if the figure is of all regions */
    double step;        /* of a sweep; else NAN */
    double value;
    double tail;          /* of a speed: what the slowest 5% got, or NAN. Not in the JSON */
    const char *currency; /* of a cost; may be NULL */
};

/* The rival is the nearest contender that the leader does not beat, or else the second. */
struct measure_ranking {
    enum ranking_outcome outcome;
    struct standing leader;
    struct standing rival;

    /* The larger of the two values over the smaller, less 1. */
    double lead;
    struct bounds lead_bounds;
};

enum unranked_reason {
    UNRANKED_NO_DATA,
    UNRANKED_DOWN,     /* none of its requests succeeded, in some region or in all */
    UNRANKED_FAILURES, /* too many of them failed or were never sent */
    UNRANKED_OUTAGE,   /* it served nobody, or kept users away, for too much of the time */
    UNRANKED_GARBAGE,  /* too many of its answers had broken JSON or runaway repetition */
};

/* A contender whose successes do not stand for what its users got. */
struct unranked {
    const char *name;
    enum unranked_reason reason;
};

/* A zeroed struct has no contenders. */
struct rankings {
    int64_t ranked_count;
    bool sends_documents; /* then end-to-end time stands for TTFT, and there are no output tokens */
    bool is_ttft_from_due; /* as in an open loop */
    struct measure_ranking by[RANKING_MEASURE_COUNT];
    struct unranked *unranked;
    size_t unranked_count;
};

static inline bool rankings_are_empty(const struct rankings *rankings)
{
    return rankings->ranked_count == 0 && rankings->unranked_count == 0;
}
