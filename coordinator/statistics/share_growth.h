/* coordinator/statistics/share_growth.h: whether the share of trials that are hits is greater under
 * heavy load than under light load.
 *
 * The loads are parted in two without a look at the hits, and the two shares are compared. Hits may
 * come in bursts, and a burst is little more evidence than one hit. So every count is first divided
 * by a design effect (Rao and Scott, 1992), which is measured within each part. */
#pragma once

#include <stdbool.h>

#include "coordinator/statistics/significance.h"

enum growth_verdict {
    GROWTH_ONE_LOAD, /* the load hardly varied */
    GROWTH_TOO_FEW,
    GROWTH_NONE,  /* a rise by half is ruled out, at the 2.5% level */
    GROWTH_SHOWN, /* by Fisher's exact test, at the 1% level */
};

/* The trials at one load, or within a range of loads. */
struct share_at_load {
    double least_load;
    double most_load;
    struct proportion share;
};

/* A zeroed struct says that the load did not vary. */
struct share_growth {
    enum growth_verdict verdict;
    struct share_at_load light;
    struct share_at_load heavy;
    double design_effect; /* how many trials are worth one independent one; under 1 counts as 1 */
};

struct load_trial {
    double load; /* above 0 */
    bool is_hit;
};

/* The trials are in order of time. */
struct share_growth share_growth_of_trials(const struct load_trial *trials, size_t count);

/* For trials that are already counted by their load. It sorts the levels. */
struct share_growth share_growth_of_levels(struct share_at_load *levels, size_t count,
                                           double design_effect);
