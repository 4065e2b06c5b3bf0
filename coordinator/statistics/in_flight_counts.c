#include "coordinator/statistics/in_flight_counts.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

static size_t next_moment(const struct occupancy *occupancy, int64_t at_us)
{
    return at_us <= 0 ? 0 : (size_t)((at_us - 1) >> occupancy->spacing_bits) + 1;
}

/* Every second moment goes, and hands its change on to the next. */
static void double_spacing(struct occupancy *occupancy)
{
    for (size_t moment = 1; moment < occupancy->most_moments; moment++) {
        int32_t change = occupancy->counts[moment];
        occupancy->counts[moment] = 0;
        occupancy->counts[(moment + 1) / 2] += change;
    }
    occupancy->spacing_bits++;
}

void occupancy_add(struct occupancy *occupancy, struct window flight)
{
    if (!occupancy->counts)
        occupancy->counts = memory_new(occupancy->most_moments, sizeof *occupancy->counts);
    while (next_moment(occupancy, greatest(flight.from_us, flight.to_us)) >=
           occupancy->most_moments)
        double_spacing(occupancy);
    occupancy->counts[next_moment(occupancy, flight.from_us)]++;
    occupancy->counts[next_moment(occupancy, flight.to_us)]--;
}

void occupancy_finish(struct occupancy *occupancy)
{
    for (size_t moment = 1; occupancy->counts && moment < occupancy->most_moments; moment++)
        occupancy->counts[moment] += occupancy->counts[moment - 1];
}

int32_t occupancy_at(const struct occupancy *occupancy, int64_t start_us)
{
    return occupancy->counts[next_moment(occupancy, start_us)];
}

void occupancy_fini(struct occupancy *occupancy)
{
    free(occupancy->counts);
    *occupancy = (struct occupancy){0};
}
