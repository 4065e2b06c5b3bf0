/* coordinator/analysis/trends.h: how a slice's requests vary with time and with load. */
#pragma once

#include "coordinator/analysis/ttft_breakdown.h"

/* The observations must be in order. Adds to the group's JSON:
 *   "timeline"  [{"at_s", "requests_per_s", "errors_per_s", "in_flight",
 *                 "ttft_p50_ms", "ttft_p95_ms"}]
 *   "trends"    {"wait_ms_by_quarter", "tpot_ms_by_quarter": medians over time;
 *                "wait_ms_by_load", "in_flight_by_load": the least and the most loaded third;
 *                "first_wait_ms", "later_wait_p90_ms"}
 * A wait is TTFT less network and prefill. */
void trends_write(json_t *group, const struct observations *observations,
                  const struct breakdown *breakdown);
