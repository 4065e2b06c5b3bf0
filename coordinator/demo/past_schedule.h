/* coordinator/demo/past_schedule.h: takes one of the story's schedules through its past slots, and
 * stores it as `serve` would have left it: with its slots, its spending and its alerts.
 *
 * Take its slots, commit their runs, assess them, and save it. Times are Unix microseconds. */
#pragma once

#include "coordinator/demo/past_runs.h"
#include "coordinator/schedule/schedule.h"

struct past_schedule {
    const struct story_schedule *story;
    const struct conditions *conditions;
    struct schedule *earlier; /* as it was before it was rescheduled */
    struct schedule *current; /* it has the progress of both */
    json_t *source;           /* of the current one */
    int64_t next_slot_us;
    GArray *slots; /* those that it has taken, oldest first */
};

/* Call past_schedule_fini whether or not it succeeds. */
bool past_schedule_init(struct past_schedule *schedule, const struct story_schedule *story,
                        const struct simulators *simulators, struct error *error);
void past_schedule_fini(struct past_schedule *schedule);

/* Runs or skips the slot at `next_slot_us`. */
bool past_schedule_take_slot(struct past_schedule *schedule, struct past_runs *runs,
                             struct error *error);

/* Judges the runs of its slots on the loop's worker threads, and runs the loop meanwhile. */
bool past_schedule_assess(struct past_schedule *schedule, uv_loop_t *loop, const char *store_path,
                          struct error *error);

/* The schedule belongs to the writer until that is freed. */
void past_schedule_save(struct past_schedule *schedule, struct writer *writer);
