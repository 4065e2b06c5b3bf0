/* coordinator/import/trace_file.h: a recorded trace, packed as common/plan/packed_trace.h says.
 *
 * It reads the formats of Mooncake, Azure and BurstGPT, and ttfleet's own records, as JSON or CSV.
 * The rows may be in any order. The earliest row is time zero. */
#pragma once

#include <stdint.h>

#include "common/input/text_file.h"

#define MAX_TRACE_FILE_BYTES ((size_t)8 << 30)

struct trace_facts {
    int64_t rows;
    int64_t span_ns; /* from the first row to the last, at the given speed */
};

/* A `speed` of 2 replays it in half the time. */
bool trace_file_read(struct text_file *file, double speed, struct buffer *packed,
                     struct trace_facts *facts, struct error *error);
