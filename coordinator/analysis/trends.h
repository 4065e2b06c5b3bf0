/* coordinator/analysis/trends.h: how a group's requests vary with time and with load.
 *
 * Both functions need the observations in order (observations_order). */
#pragma once

#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/ttft_breakdown.h"

struct trends trends_of(const struct observations *observations, const struct breakdown *breakdown);

/* At most 80 points, evenly spaced from the first request's start to the last one's. */
struct timeline_point *trends_timeline(const struct observations *observations, size_t *count,
                                       struct arena *arena);
