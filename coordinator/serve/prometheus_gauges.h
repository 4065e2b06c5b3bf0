/* coordinator/serve/prometheus_gauges.h: the gauges of /metrics for the fleet, and for the delivery
 * of alerts. Call these on the loop. */
#pragma once

#include "coordinator/serve/handlers.h"

/* Every region that has or had an agent, or that a schedule names, has its series. */
void prometheus_add_region_gauges(struct buffer *page, const struct serve_context *context);

/* For each receiver that `serve` was given. */
void prometheus_add_delivery_gauges(struct buffer *page, const struct alerter *alerter);
