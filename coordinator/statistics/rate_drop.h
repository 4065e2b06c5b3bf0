/* coordinator/statistics/rate_drop.h: whether the share of hits falls as some quantity grows, and
 * between which of its values. docs/cache.md has the method and its error rates. No I/O. */
#pragma once

#include <stdbool.h>

#include "coordinator/statistics/significance.h"

struct trial {
    double position; /* the quantity */
    int64_t cluster; /* the trials of one cluster need not be independent */
    int32_t bin;     /* a later bin has only greater positions; a drop is tested for between bins */
    bool is_hit;
};

enum drop_test {
    DROP_WITHIN_CLUSTERS,
    DROP_WITHIN_OR_BETWEEN_CLUSTERS,
};

/* Whether the share falls to half or less, beyond chance. The trials are in order of position. */
bool rate_drop_exists(const struct trial *trials, size_t count, enum drop_test test);

struct rate_drop {
    double last_before; /* the position up to which the share has not fallen */
    double first_after; /* and from which it has fallen all the way */
    struct proportion before;
    struct proportion after;
};

/* For trials in which a drop exists. */
struct rate_drop rate_drop_locate(const struct trial *trials, size_t count);
