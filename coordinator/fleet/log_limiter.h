/* coordinator/fleet/log_limiter.h: keeps notes that others can cause from flooding the log.
 *
 * A stranger that keeps dialling gets one line a minute, and many only so many. No I/O. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Start with a zeroed struct. */
struct log_limiter {
    json_t *said; /* a key for each note of this minute */
    int64_t since_ns;
};

bool log_limiter_allows(struct log_limiter *log_limiter, const char *note, int64_t now_ns);
void log_limiter_fini(struct log_limiter *log_limiter);
