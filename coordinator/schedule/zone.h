/* coordinator/schedule/zone.h: an IANA time zone. Any thread may use one. */
#pragma once

#include <stdint.h>

#include "common/error.h"

struct zone;

/* Takes only a zone's name, such as "Europe/Madrid" or "UTC", and never a path. */
struct zone *zone_new(const char *name, struct error *error);
void zone_free(struct zone *zone); /* accepts NULL */

/* What to add to a Unix time to get what the zone's clocks show. */
int64_t zone_offset_s(const struct zone *zone, int64_t unix_s);

/* Room for "2026-03-29 03:00:00 CEST". */
struct local_time {
    char text[48];
};

struct local_time zone_describe(const struct zone *zone, int64_t unix_s);
