/* coordinator/time/time_input.h: a moment as people type it, in a time zone.
 *
 * It is a date with a time ("2026-03-01 21:00", with or without an offset), a date alone, a time
 * alone ("21:00", its next occurrence), or a distance ("7d"). Times are Unix microseconds. */
#pragma once

#include "coordinator/time/zone.h"

struct time_input_context {
    const struct zone *zone;
    int64_t now_us;
    bool looks_back; /* a distance, or a time alone, lies in the past */
    bool is_an_end;  /* a date alone means the end of that day, not its start */
};

bool time_input_parse(const char *text, struct time_input_context context, int64_t *unix_us,
                      struct error *error);

/* Reads only a date with a time, as UTC unless it has a zone of its own. It refuses one such as
 * 01/02/2026, which may have the day or the month first. */
bool time_input_read_date(const char *text, int64_t *clock_us, bool *has_zone);
