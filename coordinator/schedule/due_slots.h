/* coordinator/schedule/due_slots.h: decides which of a schedule's due slots runs, and why each of
 * the others is skipped. No I/O.
 *
 * Only the latest may run, so downtime is followed by one catch-up run at most. */
#pragma once

#include "coordinator/schedule/schedule.h"

struct slot_conditions {
    int64_t now_us;
    int64_t serving_since_us;
    enum skip_reason obstacle; /* why no run can start now, or SKIP_NONE */
};

struct due_slots {
    GArray *skipped;         /* of struct skipped_slot, oldest first; the caller frees it */
    int64_t slot_to_run_us;  /* or NO_SLOT */
    int64_t latest_start_us; /* for that slot's run */
};

/* Moves the schedule's progress past every slot that is due. */
struct due_slots due_slots_take(struct schedule *schedule, struct slot_conditions conditions);
