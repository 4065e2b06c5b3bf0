/* coordinator/schedule/observer.h: what the scheduler tells of its schedules and their slots.
 *
 * Alerts follow from these calls alone. They come on the loop, and their arguments are borrowed. */
#pragma once

#include "coordinator/run/job.h"
#include "coordinator/schedule/schedule.h"

struct schedule_observer {
    /* It was added, replaced, paused or resumed, or one of its slots was closed or skipped. */
    void (*on_change)(void *owner, const struct schedule *schedule);
    void (*on_remove)(void *owner, const char *name);

    /* Gives a new object that has as keys the regions which the schedule has measured. */
    json_t *(*list_regions)(void *owner, const struct schedule *schedule);

    /* Comes again and again while a slot's job waits for its first run. Once it has given true, it
     * does not come again for that slot. */
    bool (*on_wait)(void *owner, const struct schedule *schedule, const struct run_job *job);

    /* A slot's job ended with no run. `was_noted` is whether on_wait gave true for it. */
    void (*on_give_up)(void *owner, const struct schedule *schedule,
                       const struct stop_reason *reason, bool was_noted);

    /* Slots were skipped, the latest for this reason. `job` is that of an earlier slot, or NULL. */
    void (*on_skip)(void *owner, const struct schedule *schedule, struct skip skip,
                    const struct run_job *job);

    /* Comes before the slot is closed, and gives what the slot is to say of the SLO. The run has no
     * cells if it could not be read. */
    enum slot_slo (*on_run)(void *owner, const struct schedule *schedule,
                            const struct assessment *run);
};
