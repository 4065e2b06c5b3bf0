#include "coordinator/schedule/scheduler.h"

#include <stdlib.h>

#include "common/log.h"
#include "common/memory.h"
#include "coordinator/schedule/scheduler_entry.h"

/* Each tick reads the wall clock, so a step of that clock, or a suspend, is soon noticed. */
static const int64_t TICK_NS = 50 * MILLISECOND_NS;

static void on_tick(void *argument)
{
    struct scheduler *scheduler = argument;
    struct entry *next = NULL;
    for (struct entry *entry = TAILQ_FIRST(&scheduler->entries); entry; entry = next) {
        next = TAILQ_NEXT(entry, siblings);
        entry_advance(entry, clock_wall_us());
    }
}

struct scheduler *scheduler_new(const struct run_context *context, struct job_queue *job_queue,
                                const struct schedule_observer *observer, void *owner)
{
    struct scheduler *scheduler = memory_new(1, sizeof *scheduler);
    scheduler->context = *context;
    scheduler->job_queue = job_queue;
    scheduler->observer = observer;
    scheduler->owner = owner;
    scheduler->tick = timer_new(context->loop, on_tick, scheduler);
    scheduler->serving_since_us = clock_wall_us();
    TAILQ_INIT(&scheduler->entries);
    timer_repeat(scheduler->tick, TICK_NS);
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    struct entry *next = NULL;
    for (struct entry *entry = TAILQ_FIRST(&scheduler->entries); entry; entry = next) {
        next = TAILQ_NEXT(entry, siblings);
        entry_free(entry);
    }
    timer_free(scheduler->tick);
    free(scheduler);
}

bool scheduler_halt(struct scheduler *scheduler)
{
    const struct entry *entry = NULL;
    timer_stop(scheduler->tick);
    TAILQ_FOREACH (entry, &scheduler->entries, siblings) {
        if (entry->is_assessing)
            return false;
    }
    return true;
}

static struct entry *find_entry(const struct scheduler *scheduler, const char *name)
{
    struct entry *entry = TAILQ_FIRST(&scheduler->entries);
    while (entry && (entry->is_removed || !text_equals(entry->schedule->name, name)))
        entry = TAILQ_NEXT(entry, siblings);
    return entry;
}

static struct entry *find_retired_entry(const struct scheduler *scheduler, const char *name)
{
    struct entry *entry = TAILQ_FIRST(&scheduler->entries);
    while (entry && !(entry->is_retired && text_equals(entry->schedule->name, name)))
        entry = TAILQ_NEXT(entry, siblings);
    return entry;
}

static struct entry *add_entry(struct scheduler *scheduler, struct schedule *schedule)
{
    struct entry *entry = memory_new(1, sizeof *entry);
    entry->scheduler = scheduler;
    entry->schedule = schedule;
    entry->work.data = entry;
    TAILQ_INSERT_TAIL(&scheduler->entries, entry, siblings);
    entry_update_next_start(entry);
    return entry;
}

void scheduler_restore(struct scheduler *scheduler, struct schedule *schedule,
                       const struct stored_schedule *stored)
{
    struct entry *entry = add_entry(scheduler, schedule);
    if (stored) {
        entry->slot_us = stored->open_slot_us;
        text_clean(entry->run_key, sizeof entry->run_key, stored->open_run_key);
    }
    if (reason_is_set(&schedule->problem))
        log_line("the schedule %s cannot run: %s", schedule->name, schedule->problem.text);
}

void scheduler_resume(struct scheduler *scheduler, struct run_request *request)
{
    struct entry *entry = find_entry(scheduler, request->schedule);
    if (entry && text_equals(entry->run_key, request->key))
        entry_dispatch(entry, request);
    else
        job_queue_submit(scheduler->job_queue, request, &LOGGING_JOB_HANDLERS, NULL);
}

static bool check_not_from_file(const struct schedule *schedule, struct error *error)
{
    return !schedule->is_from_file ||
           FAIL(error,
                "the schedule %s comes from a file that serve was started with; change it there",
                schedule->name);
}

static void replace_schedule(struct entry *entry, struct schedule *schedule)
{
    schedule_inherit(schedule, entry->schedule, clock_wall_us());
    schedule_free(entry->schedule);
    entry->schedule = schedule;
    entry_update_next_start(entry);
}

static size_t count_with_future_slots(const struct scheduler *scheduler)
{
    size_t count = 0;
    const struct entry *entry = NULL;
    TAILQ_FOREACH (entry, &scheduler->entries, siblings)
        count += entry->next_start_us != NO_SLOT;
    return count;
}

bool scheduler_add(struct scheduler *scheduler, struct schedule *schedule, json_t *source,
                   struct error *error)
{
    struct entry *entry = find_entry(scheduler, schedule->name);
    if (entry && !check_not_from_file(entry->schedule, error))
        return false;
    if (entry && !schedule->may_replace)
        return FAIL(error, "there is a schedule named %s; give --replace, or another --name",
                    schedule->name);
    if (!entry && count_with_future_slots(scheduler) >= MAX_SCHEDULES)
        return FAIL(error, "serve has its limit of %d schedules; remove some", MAX_SCHEDULES);
    if (entry) {
        replace_schedule(entry, schedule);
    } else {
        /* The store may hold a schedule of this name from a file that is no longer given. */
        struct entry *retired = find_retired_entry(scheduler, schedule->name);
        if (retired)
            retired->is_retired = false;
        schedules_remove(scheduler->context.writer, schedule->name);
        entry = add_entry(scheduler, schedule);
    }
    schedules_add(scheduler->context.writer, schedule_to_row(schedule), source);
    entry_announce_change(entry);
    return true;
}

void scheduler_reload(struct scheduler *scheduler, struct schedule *schedule, json_t *source,
                      const struct stored_schedule *stored)
{
    struct entry *entry = find_retired_entry(scheduler, schedule->name);
    if (entry) {
        entry->is_removed = false;
        entry->is_retired = false;
    } else {
        entry = find_entry(scheduler, schedule->name);
    }
    if (entry)
        replace_schedule(entry, schedule);
    else
        scheduler_restore(scheduler, schedule, stored);
    schedules_add(scheduler->context.writer, schedule_to_row(schedule), source);
    scheduler->observer->on_change(scheduler->owner, schedule);
}

static void remove_entry(struct entry *entry)
{
    entry->is_removed = true;
    entry_update_next_start(entry);
    entry->scheduler->observer->on_remove(entry->scheduler->owner, entry->schedule->name);
    if (entry->job && !entry->job->has_begun)
        run_job_cancel(entry->job, STOP_CAUSE_SCHEDULE_REMOVED);
}

void scheduler_retire(struct scheduler *scheduler, const char *name)
{
    struct entry *entry = find_entry(scheduler, name);
    entry->is_retired = true;
    remove_entry(entry);
}

bool scheduler_remove(struct scheduler *scheduler, const char *name, struct error *error)
{
    struct entry *entry = find_entry(scheduler, name);
    if (!check_not_from_file(entry->schedule, error))
        return false;
    schedules_remove(scheduler->context.writer, name);
    remove_entry(entry);
    return true;
}

bool scheduler_pause(struct scheduler *scheduler, const char *name, int64_t until_us,
                     struct error *error)
{
    struct entry *entry = find_entry(scheduler, name);
    int64_t since_us = entry->schedule->progress.pause.since_us;
    if (schedule_state_of(entry->schedule) == SCHEDULE_ENDED)
        return FAIL(error, "the schedule %s has ended, so there is nothing to pause", name);
    entry_set_pause(entry, (struct pause){since_us ? since_us : clock_wall_us(), until_us});
    if (entry->job && !entry->job->has_begun)
        run_job_cancel(entry->job, STOP_CAUSE_BY_HAND);
    return true;
}

void scheduler_end_pause(struct scheduler *scheduler, const char *name)
{
    struct entry *entry = find_entry(scheduler, name);
    if (entry->schedule->progress.pause.since_us != 0)
        entry_end_pause(entry, clock_wall_us());
}

bool scheduler_run_now(struct scheduler *scheduler, const char *name, struct error *error)
{
    return entry_run_now(find_entry(scheduler, name), error);
}

bool scheduler_result_is_stale(const struct scheduler *scheduler, const char *name,
                               int64_t result_us)
{
    const struct entry *entry = find_entry(scheduler, name);
    const struct schedule *schedule = entry->schedule;
    if (!schedule->timetable)
        return true;
    int64_t slot_us = timetable_next(schedule->timetable, result_us);
    if (entry->run_key[0] && slot_us == entry->slot_us)
        slot_us = timetable_next(schedule->timetable, slot_us);
    return slot_us <= schedule->progress.reached_us;
}

const struct schedule *scheduler_find(const struct scheduler *scheduler, const char *name)
{
    const struct entry *entry = find_entry(scheduler, name);
    return entry ? entry->schedule : NULL;
}

GPtrArray *scheduler_list(const struct scheduler *scheduler)
{
    GPtrArray *schedules = g_ptr_array_new();
    const struct entry *entry = NULL;
    TAILQ_FOREACH (entry, &scheduler->entries, siblings) {
        if (!entry->is_removed)
            g_ptr_array_add(schedules, entry->schedule);
    }
    return schedules;
}

bool scheduler_has_open_slot(const struct scheduler *scheduler, const char *name)
{
    const struct entry *entry = find_entry(scheduler, name);
    return entry && entry->run_key[0];
}
