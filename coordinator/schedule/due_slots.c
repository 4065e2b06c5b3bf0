#include "coordinator/schedule/due_slots.h"

enum {
    MAX_SKIPS_LISTED = 1000 /* at a time; one more entry then stands for all the rest */
};

static void add_skipped(GArray *skipped, int64_t slot_us, struct skip skip)
{
    if (skipped->len <= MAX_SKIPS_LISTED) {
        struct skipped_slot slot = {.slot_us = slot_us, .count = 1, .skip = skip};
        g_array_append_val(skipped, slot);
        return;
    }
    struct skipped_slot *rest = &g_array_index(skipped, struct skipped_slot, MAX_SKIPS_LISTED);
    rest->slot_us = slot_us;
    rest->count++;
}

static bool falls_in_pause(const struct schedule *schedule, int64_t slot_us)
{
    return slot_us < schedule->progress.pause.until_us;
}

/* For a slot that is past its deadline, or that a later one has overtaken. */
static struct skip why_too_late(const struct schedule *schedule, int64_t slot_us,
                                struct slot_conditions conditions)
{
    if (falls_in_pause(schedule, slot_us))
        return (struct skip){.reason = SKIP_PAUSED};
    if (schedule_start_of(schedule, slot_us) < conditions.serving_since_us)
        return (struct skip){.reason = SKIP_SERVE_NOT_RUNNING};
    if (conditions.obstacle != SKIP_NONE)
        return (struct skip){.reason = conditions.obstacle};
    return (struct skip){.reason = SKIP_SERVE_STALLED};
}

/* For the latest due slot. The reason is SKIP_NONE if it can run. */
static struct skip why_not_now(const struct schedule *schedule, int64_t slot_us,
                               struct slot_conditions conditions)
{
    int64_t start_us = schedule_start_of(schedule, slot_us);
    if (falls_in_pause(schedule, slot_us))
        return (struct skip){.reason = SKIP_PAUSED};
    if (conditions.now_us - start_us > timetable_rules(schedule->timetable)->deadline_us)
        return why_too_late(schedule, slot_us, conditions);
    if (reason_is_set(&schedule->problem))
        return (struct skip){.reason = SKIP_SCHEDULE_BROKEN, .detail = schedule->problem.text};
    if (conditions.obstacle != SKIP_NONE)
        return (struct skip){.reason = conditions.obstacle};
    if (schedule_lacks_budget(schedule))
        return (struct skip){.reason = SKIP_BUDGET_SPENT};
    return (struct skip){.reason = SKIP_NONE};
}

/* Gives the latest due slot, or NO_SLOT, and lists those before it as skipped. */
static int64_t advance_to_latest(struct schedule *schedule, struct slot_conditions conditions,
                                 GArray *skipped)
{
    int64_t latest_us = NO_SLOT;
    int64_t slot_us = schedule_next_slot(schedule);
    while (slot_us != NO_SLOT && schedule_start_of(schedule, slot_us) <= conditions.now_us) {
        if (latest_us != NO_SLOT)
            add_skipped(skipped, latest_us, why_too_late(schedule, latest_us, conditions));
        latest_us = slot_us;
        schedule->progress.reached_us = slot_us;
        slot_us = schedule_next_slot(schedule);
    }
    return latest_us;
}

struct due_slots due_slots_take(struct schedule *schedule, struct slot_conditions conditions)
{
    struct due_slots due = {
        .skipped = g_array_new(false, false, sizeof(struct skipped_slot)),
        .slot_to_run_us = NO_SLOT,
    };
    int64_t slot_us = advance_to_latest(schedule, conditions, due.skipped);
    if (slot_us == NO_SLOT)
        return due;

    int64_t start_us = schedule_start_of(schedule, slot_us);
    struct skip skip = why_not_now(schedule, slot_us, conditions);
    if (skip.reason == SKIP_BUDGET_SPENT)
        schedule->progress.is_spent = true;
    if (skip.reason != SKIP_NONE) {
        add_skipped(due.skipped, slot_us, skip);
        return due;
    }
    due.slot_to_run_us = slot_us;
    due.latest_start_us = start_us + timetable_rules(schedule->timetable)->deadline_us;
    return due;
}
