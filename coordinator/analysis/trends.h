/* coordinator/analysis/trends.h: how a group's requests vary with time and with load.
 *
 * It needs the observations in order (observations_order). */
#pragma once

#include "coordinator/analysis/ttft_breakdown.h"

struct trends trends_of(struct observations *observations, const struct breakdown *breakdown);
