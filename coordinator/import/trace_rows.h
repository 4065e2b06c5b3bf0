/* coordinator/import/trace_rows.h: reads a trace or a log that has a row for each request. */
#pragma once

#include "coordinator/import/rows.h"
#include "coordinator/import/trace_entries.h"

/* Adds an entry for each row that is replayed, and remarks on the others. */
bool trace_rows_read(struct rows *rows, struct trace_entries *entries, struct error *error);
