/* coordinator/time/zone.h: an IANA time zone. Any thread may use one. */
#pragma once

#include <stdint.h>

#include "common/error.h"

enum {
    MINUTE_S = 60,
    HOUR_S = 60 * MINUTE_S,
    DAY_S = 24 * HOUR_S
};

struct zone;

/* Takes only a zone's name, such as "Europe/Madrid" or "UTC", and never a path. */
struct zone *zone_new(const char *name, struct error *error);
void zone_free(struct zone *zone); /* accepts NULL */

/* What to add to a Unix time to get what the zone's clocks show. */
int64_t zone_offset_s(const struct zone *zone, int64_t unix_s);

const char *zone_name(const struct zone *zone);

/* The first moment at which its clocks show `local_s` or later. So a time that they jump over gives
 * the moment right after the jump, and one that they show twice gives the earlier. */
int64_t zone_first_moment_s(const struct zone *zone, int64_t local_s);

/* Room for "2026-03-29 03:00:00 CEST". */
struct local_time {
    char text[48];
};

struct local_time zone_describe(const struct zone *zone, int64_t unix_s);
