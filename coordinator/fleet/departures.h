/* coordinator/fleet/departures.h: the regions whose agent has just left, and may be on its way
 * back. No I/O; the caller supplies monotonic time. A zeroed struct is empty. */
#pragma once

#include <stdint.h>

#include "common/text.h"

struct region_departure {
    char region[NAME_BYTES];
    int64_t expected_until_ns;
};

struct departures {
    struct region_departure *items; /* some may no longer be expected */
    size_t count;
    size_t capacity;
};

/* It replaces the region's last. An agent that said goodbye is being restarted, as a rule, which
 * takes longer than dialling again. */
void departures_add(struct departures *departures, const char *region, bool said_goodbye,
                    int64_t now_ns);

void departures_fini(struct departures *departures);
