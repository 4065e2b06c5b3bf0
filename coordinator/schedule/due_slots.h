/* coordinator/schedule/due_slots.h: which of a schedule's slots that have come runs, and why each other
 * is skipped. Only the latest may run, so downtime is followed by one catch-up at most. No I/O. */
#pragma once

#include "coordinator/schedule/schedule.h"

struct circumstances {
    int64_t now_us;
    int64_t serving_since_us;
    const char *obstacle; /* why no run can start now, or NULL */
};

struct turn {
    json_t *skips;   /* as schedules_skip takes them; the caller owns it */
    int64_t slot_us; /* that is to run, or NO_SLOT */
    int64_t latest_start_us;
};

/* Moves the schedule's standing past them. */
struct turn slots_take_due(struct schedule *schedule, struct circumstances circumstances);
