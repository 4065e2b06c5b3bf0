/* coordinator/fleet/log_limiter.h: rate-limits log lines that a remote peer can cause: each
 * distinct line once a minute, with a cap overall. No I/O. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Start with a zeroed struct. */
struct log_limiter {
    GHashTable *logged; /* the set of lines allowed in this period */
    int64_t period_start_ns;
};

/* Whether the line may be logged now; if so, it counts as logged. */
bool log_limiter_allows(struct log_limiter *limiter, const char *line, int64_t now_ns);
void log_limiter_fini(struct log_limiter *limiter);
