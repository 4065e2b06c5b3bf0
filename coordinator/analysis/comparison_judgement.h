/* coordinator/analysis/comparison_judgement.h: decides which of two alternatives is better, by the
 * rules in docs/comparing.md. No I/O, and no sentences. */
#pragma once

#include "coordinator/analysis/comparison_alternative.h"

/* How well it is shown that one alternative is ahead in a figure. */
enum lead {
    LEAD_NONE,
    LEAD_APPARENT, /* it is large, and there is no interval */
    LEAD_REAL,
};

enum outcome {
    OUTCOME_UNKNOWN, /* there is nothing to judge by */
    OUTCOME_UNCLEAR,
    OUTCOME_TRADE_OFF,
    OUTCOME_LOOKS_BETTER, /* but for a doubt */
    OUTCOME_BETTER,
};

enum ground {
    GROUND_FIGURES,
    GROUND_SLO,     /* only the winner met it */
    GROUND_ANSWERS, /* only the winner had a successful request, or a step with few failures */
};

enum doubt {
    DOUBT_NONE,
    DOUBT_NO_INTERVAL,
    DOUBT_SMALL_LEAD, /* so the machine or the provider may just have drifted between the runs */
    DOUBT_UNSTEADY_SPEED, /* the same for a larger lead, since it drifted within a run */
    DOUBT_CUT_SHORT,
    DOUBT_WORKLOADS,
    DOUBT_REGIONS,
    DOUBT_NO_TOKEN_COUNTS, /* so the winner's answers may just be shorter */
    DOUBT_BAD_ANSWERS,     /* the winner gave more of them */
    DOUBT_LOADS,
    DOUBT_SLOS,
    DOUBT_NARROW_MISS,
    DOUBT_LIMIT_NOT_FOUND, /* the loser's best step is its last */
    DOUBT_UNTRIED_LOAD,    /* the loser was not tried at the load that the winner reached */
};

struct side {
    const struct alternative *alternative;
    enum lead leads[FIGURE_COUNT]; /* in the figures that an answer speaks of */
};

struct judgement {
    enum outcome outcome;
    enum ground ground;
    enum doubt doubt;
    struct side winner; /* with no winner, these are the two in the order given */
    struct side loser;
};

struct judgement comparison_judge(const struct alternative *one, const struct alternative *other);

static inline bool judgement_has_winner(const struct judgement *judgement)
{
    return judgement->outcome >= OUTCOME_LOOKS_BETTER;
}

/* Whether an open loop offered both the same, so that their throughput shows only whether they
 * kept up. Both must have a chosen step. */
bool comparison_throughput_is_offered(const struct alternative *one,
                                      const struct alternative *other);
