/* coordinator/time/time_filter.h: the moments between two times that fall in one hour of the day,
 * on one weekday, or both. Times are Unix microseconds, and each `to_us` is excluded. */
#pragma once

#include <jansson.h>

#include "coordinator/time/zone.h"

enum {
    TIME_FILTER_ANY = -1
};

struct time_filter {
    struct zone *zone;
    int64_t now_us;
    int64_t from_us;
    int64_t to_us;
    int hour;    /* or TIME_FILTER_ANY */
    int weekday; /* from Monday, or TIME_FILTER_ANY */
};

/* Reads the texts "from", "to", "hour", "weekday" and "timezone"; an empty one is as good as none.
 * Call time_filter_fini whether or not it succeeds. */
bool time_filter_init(struct time_filter *filter, const json_t *parameters, int64_t now_us,
                      struct error *error);
void time_filter_fini(struct time_filter *filter); /* accepts a zeroed struct */

bool time_filter_passes_all(const struct time_filter *filter);

/* Whether it passes any moment of that time. */
bool time_filter_overlaps(const struct time_filter *filter, int64_t from_us, int64_t to_us);
