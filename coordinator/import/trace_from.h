/* coordinator/import/trace_from.h: where `from` has a timed trace start.
 *
 * In a trace whose times are dates or Unix times it is an hour of the day. In any other it is an
 * offset from the first row. */
#pragma once

#include "common/error.h"
#include "coordinator/import/reading.h"

struct trace_from {
    bool is_set;
    int64_t us; /* since midnight, or since the first row */
};

/* "9h", "90m", "9h30m", "09:30" or "9:30:15". */
bool trace_from_parse(const char *text, struct trace_from *from, struct error *error);

/* The times of a trace's first and last rows. */
struct trace_span {
    int64_t first_us;
    int64_t last_us;
    bool is_unix_time;
    bool has_zone;
    int zone_seconds; /* east of UTC */
};

/* Gives the time before which rows are left out, and remarks on it. Without `from`, that is the
 * first row's. Fails if no row would be left. */
bool trace_from_find(const struct trace_from *from, const struct trace_span *span,
                     struct reading *reading, int64_t *start_us, struct error *error);
