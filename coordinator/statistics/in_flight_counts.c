#include "coordinator/statistics/in_flight_counts.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

static size_t next_moment(const struct in_flight_counts *in_flight_counts, int64_t at_us)
{
    return at_us <= 0 ? 0 : (size_t)((at_us - 1) >> in_flight_counts->spacing_bits) + 1;
}

/* Drops every second moment, and adds its change to the next one. */
static void double_spacing(struct in_flight_counts *in_flight_counts)
{
    for (size_t moment = 1; moment < in_flight_counts->most_moments; moment++) {
        int32_t change = in_flight_counts->counts[moment];
        in_flight_counts->counts[moment] = 0;
        in_flight_counts->counts[(moment + 1) / 2] += change;
    }
    in_flight_counts->spacing_bits++;
}

void in_flight_counts_add(struct in_flight_counts *in_flight_counts, struct window flight)
{
    if (!in_flight_counts->counts)
        in_flight_counts->counts =
            memory_new(in_flight_counts->most_moments, sizeof *in_flight_counts->counts);
    while (next_moment(in_flight_counts, greatest(flight.from_us, flight.to_us)) >=
           in_flight_counts->most_moments)
        double_spacing(in_flight_counts);
    in_flight_counts->counts[next_moment(in_flight_counts, flight.from_us)]++;
    in_flight_counts->counts[next_moment(in_flight_counts, flight.to_us)]--;
}

void in_flight_counts_finish(struct in_flight_counts *in_flight_counts)
{
    for (size_t moment = 1; in_flight_counts->counts && moment < in_flight_counts->most_moments;
         moment++)
        in_flight_counts->counts[moment] += in_flight_counts->counts[moment - 1];
}

int32_t in_flight_counts_at(const struct in_flight_counts *in_flight_counts, int64_t start_us)
{
    return in_flight_counts->counts[next_moment(in_flight_counts, start_us)];
}

void in_flight_counts_fini(struct in_flight_counts *in_flight_counts)
{
    free(in_flight_counts->counts);
    *in_flight_counts = (struct in_flight_counts){0};
}
