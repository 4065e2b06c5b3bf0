#include "coordinator/fleet/departures.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

static const int64_t RESTART_NS = 30 * SECOND_NS;
static const int64_t REDIAL_NS = 3 * SECOND_NS;

static void forget_the_outdated(struct departures *departures, const char *region, int64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < departures->count; i++) {
        const struct region_departure *departure = &departures->items[i];
        if (departure->expected_until_ns > now_ns && !text_equals(departure->region, region))
            departures->items[kept++] = *departure;
    }
    departures->count = kept;
}

void departures_add(struct departures *departures, const char *region, bool said_goodbye,
                    int64_t now_ns)
{
    forget_the_outdated(departures, region, now_ns);
    departures->items = memory_grow(departures->items, &departures->capacity, departures->count + 1,
                                    sizeof *departures->items);
    struct region_departure *departure = &departures->items[departures->count++];
    text_clean(departure->region, sizeof departure->region, region);
    departure->expected_until_ns = now_ns + (said_goodbye ? RESTART_NS : REDIAL_NS);
}

void departures_fini(struct departures *departures)
{
    free(departures->items);
}
