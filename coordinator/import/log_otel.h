/* coordinator/import/log_otel.h: reads the model calls among OpenTelemetry spans.
 *
 * A row is an export in OTLP's JSON, an object with a list of `spans`, or one span. The spans of a
 * trace may be spread over the file in any order. */
#pragma once

#include "coordinator/import/rows.h"
#include "coordinator/import/trace_entries.h"

bool log_otel_is_export(const json_t *row);

bool log_otel_is_span(const json_t *value);

/* Adds an entry for each call, however many spans describe it, and remarks on the other spans. */
bool log_otel_read(struct rows *rows, struct trace_entries *entries, struct error *error);
