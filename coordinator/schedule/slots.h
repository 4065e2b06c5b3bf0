/* coordinator/schedule/slots.h: which of a schedule's slots that have come runs, and why each other
 * is skipped. Only the latest may run, so downtime is followed by one catch-up at most. No I/O. */
#pragma once

#include "coordinator/schedule/schedule.h"

enum {
    MAX_SKIPS_LISTED = 1000 /* at a time; one more row then stands for all the rest */
};

struct circumstances {
    int64_t now_us;
    int64_t serving_since_us;
    const char *obstacle; /* why no run can start now, or NULL */
};

struct turn {
    json_t *skips;   /* as ledger_skip takes them; the caller owns it */
    int64_t slot_us; /* that is to run, or NO_SLOT */
    int64_t latest_start_us;
};

/* Moves the schedule's standing past them. */
struct turn slots_take_due(struct schedule *schedule, struct circumstances circumstances);
