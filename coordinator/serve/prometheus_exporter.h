/* coordinator/serve/prometheus_exporter.h: what `serve` has seen since it started, as a Prometheus
 * page. One thread adds to it; another may print a copy. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/record.h"

struct exporter;

struct exporter *exporter_new(void);
struct exporter *exporter_copy(const struct exporter *original);
void exporter_free(struct exporter *exporter); /* accepts NULL */

/* `test` is the name of the records' run. */
void exporter_add(struct exporter *exporter, const char *test, const struct record_list *records);

/* `agents` and `schedules` are the arrays that the API gives. */
void exporter_print(FILE *out, const struct exporter *exporter, const json_t *agents,
                    const json_t *schedules);
