/* coordinator/serve/exposition.h: what `serve` has seen since it started, as a Prometheus page.
 * No I/O; one thread uses it. */
#pragma once

#include <jansson.h>

#include "common/record.h"

struct exposition;

struct exposition *exposition_new(void);
void exposition_free(struct exposition *exposition); /* accepts NULL */

/* `test` is the name of the records' run. */
void exposition_add(struct exposition *exposition, const char *test,
                    const struct record_list *records);

/* `agents` and `schedules` are the arrays that the API gives. */
void exposition_write(const struct exposition *exposition, const json_t *agents,
                      const json_t *schedules, struct buffer *page);
