/* coordinator/serve/prometheus_probes.h: the series of /metrics that schedules have.
 *
 * Each target in each region has them from when its schedule is added. They show the verdicts that
 * the alerts hold, and judge nothing themselves. Call it on the loop. */
#pragma once

#include "coordinator/serve/handlers.h"

/* Appends the schedules' gauges, and declares their counters to the exporter. */
void prometheus_add_probes(struct buffer *page, const struct serve_context *context);
