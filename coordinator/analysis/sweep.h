/* coordinator/analysis/sweep.h: a run whose steps are runs of their own: a sweep or a capacity
 * search. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <stdio.h>

#include "common/buffer.h"
#include "common/error.h"

/* {"parameter", "steps": [{"value", "id", "state", "met", "slo", "findings", and the step's
 * groups}]}, in order of value; for a search also "capacity": {"rate", "fails_at"}. */
json_t *sweep_make(sqlite3 *database, const json_t *run, struct error *error);

/* The steps' findings, each kind once. */
json_t *sweep_findings(const json_t *sweep);

void sweep_print(FILE *out, const json_t *summary);

/* One sentence on what a capacity search found; nothing for a sweep. */
void sweep_describe_capacity(struct buffer *text, const json_t *sweep);
