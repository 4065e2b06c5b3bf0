/* coordinator/import/trace_file.h: a recorded trace, packed as common/plan/trace.h says.
 *
 * It reads Mooncake's, Azure's, BurstGPT's and ttfleet's own records, as JSON or CSV and in any
 * order. The earliest row is time zero. */
#pragma once

#include <stdint.h>

#include "common/input/text_file.h"

#define MAX_TRACE_FILE_BYTES ((size_t)8 << 30)

struct trace_facts {
    int64_t rows;
    int64_t span_ns; /* as replayed */
};

/* A `speed` of 2 replays it in half the time. */
bool trace_file_read(struct text_file *file, double speed, struct buffer *packed,
                     struct trace_facts *facts, struct error *error);
