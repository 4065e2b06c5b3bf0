/* coordinator/fleet/log_limiter.h: keeps notes that others can cause from flooding the log.
 *
 * A stranger that keeps dialling gets one line a minute, and many only so many. No I/O. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Start with a zeroed struct. */
struct hush {
    json_t *said; /* a key for each note of this minute */
    int64_t since_ns;
};

bool hush_lets_through(struct hush *hush, const char *note, int64_t now_ns);
void hush_fini(struct hush *hush);
