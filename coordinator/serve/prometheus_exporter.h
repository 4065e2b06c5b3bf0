/* coordinator/serve/prometheus_exporter.h: the counters and histograms of /metrics.
 *
 * The exporter counts every request since `serve` started, and belongs to the loop. Prometheus
 * sees a rise only from a value that it has scraped, so series are declared at 0 before their first
 * request wherever that can be foreseen. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "common/record.h"

struct label_set {
    const char *run_name;
    const char *target;
    const char *region;
};

struct exporter;

struct exporter *exporter_new(void);
void exporter_free(struct exporter *exporter); /* accepts NULL */

/* Declares the series of the runs that clients started in the past week, since they may start them
 * again. It leaves at least half of the room free, and logs a failure. */
void exporter_declare_recent(struct exporter *exporter, const char *store_path);

/* `label_sets` holds every struct label_set of the schedules, and replaces the last such list. If
 * there is no room for one, the set that no schedule has and that was idle longest gives way. */
void exporter_declare_scheduled(struct exporter *exporter, const GArray *label_sets);

/* Warm-up requests are not counted. */
void exporter_add(struct exporter *exporter, const char *run_name,
                  const struct record_list *records);

void exporter_add_unsent(struct exporter *exporter, struct label_set labels, int64_t count);

/* A copy of the counts, which another thread may print. Free it with exporter_free. */
struct exporter *exporter_copy(const struct exporter *exporter);

void exporter_print(const struct exporter *exporter, FILE *out);
