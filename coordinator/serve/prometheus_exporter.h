/* coordinator/serve/prometheus_exporter.h: the /metrics page, in Prometheus's text format.
 *
 * The exporter counts every request since `serve` started, and belongs to the loop. A page is a
 * copy of those counts, with the gauges of the moment, and another thread may print it. */
#pragma once

#include <stdio.h>

#include "common/record.h"

struct exporter;

struct exporter *exporter_new(void);
void exporter_free(struct exporter *exporter); /* accepts NULL */

/* Warm-up requests are not counted. */
void exporter_add(struct exporter *exporter, const char *run_name,
                  const struct record_list *records);

struct metrics_page;

struct metrics_page *metrics_page_new(const struct exporter *exporter);
void metrics_page_free(struct metrics_page *page); /* accepts NULL */

/* Agents are summed by region, and regions are printed in order of name. `clock_error_s` is NAN if
 * it is unknown. */
void metrics_page_add_agent(struct metrics_page *page, const char *region, int64_t in_flight,
                            double clock_error_s);

/* Schedules are printed in the order of adding. */
void metrics_page_add_schedule(struct metrics_page *page, const char *name, bool misses_slo);

void metrics_page_print(const struct metrics_page *page, FILE *out);
