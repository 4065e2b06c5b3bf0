/* coordinator/serve/prometheus_exporter.h: what `serve` has seen since it started, as a Prometheus
 * page. One thread adds to it; another may print a copy. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/record.h"

struct exposition;

struct exposition *exposition_new(void);
struct exposition *exposition_copy(const struct exposition *original);
void exposition_free(struct exposition *exposition); /* accepts NULL */

/* `test` is the name of the records' run. */
void exposition_add(struct exposition *exposition, const char *test,
                    const struct record_list *records);

/* `agents` and `schedules` are the arrays that the API gives. */
void exposition_print(FILE *out, const struct exposition *exposition, const json_t *agents,
                      const json_t *schedules);
