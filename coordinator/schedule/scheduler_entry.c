#include "coordinator/schedule/scheduler_entry.h"

#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "coordinator/schedule/due_slots.h"

/* A resumed run may have ended long ago. Its agents get this long to report that, before the run
 * makes its schedule skip a slot. */
static const int64_t RESUME_GRACE_US = 8 * SECOND_US;

static void log_note(void *owner, const char *name, const char *note)
{
    (void)owner;
    log_line("%s: %s", name, note);
}

static void ignore_end(void *owner, const struct run_outcome *outcome)
{
    (void)owner;
    (void)outcome;
}

const struct run_job_handlers LOGGING_JOB_HANDLERS = {log_note, ignore_end};

void entry_update_next_start(struct entry *entry)
{
    int64_t slot_us = entry->is_removed ? NO_SLOT : schedule_next_slot(entry->schedule);
    entry->next_start_us = schedule_start_of(entry->schedule, slot_us);
}

void entry_announce_change(const struct entry *entry)
{
    if (!entry->is_removed)
        entry->scheduler->observer->on_change(entry->scheduler->owner, entry->schedule);
}

static void close_slot(struct entry *entry, struct slot_result result)
{
    result.slot_us = entry->slot_us;
    if (!entry->is_removed || entry->is_retired)
        schedules_close_slot(entry->scheduler->context.writer, schedule_to_row(entry->schedule),
                             result);
    entry->run_key[0] = '\0';
    entry->is_wait_noted = false;
    entry->reported_spending = (struct spending){0};
    entry_announce_change(entry);
}

static void record_run(struct entry *entry, const struct assessment *run)
{
    struct scheduler *scheduler = entry->scheduler;
    struct slot_result result = {.slo = run->slo};
    schedule_count_spending(entry->schedule, run);
    if (!entry->is_removed)
        result.slo = scheduler->observer->on_run(scheduler->owner, entry->schedule, run);
    if (result.slo != SLOT_SLO_UNKNOWN)
        entry->schedule->progress.misses_slo = result.slo == SLOT_SLO_MISSED;
    close_slot(entry, result);
}

static void assess_on_worker(uv_work_t *work)
{
    struct entry *entry = work->data;
    entry->is_assessed = assessment_make_with_cells(&entry->assessment,
                                                    writer_path(entry->scheduler->context.writer),
                                                    entry->run_key, &entry->assessment_error);
}

static void on_assessed(uv_work_t *work, int status)
{
    (void)status;
    struct entry *entry = work->data;
    struct assessment *run = &entry->assessment;
    entry->is_assessing = false;
    if (!entry->is_assessed) {
        log_line("%s: %s", entry->schedule->name, entry->assessment_error.text);
        run->spent = entry->reported_spending;
        reason_set(&run->reason, "%s", entry->assessment_error.text);
    } else if (reason_is_set(&run->reason)) {
        log_line("%s: run %lld fell short: %s", entry->schedule->name, (long long)run->run,
                 run->reason.text);
    }
    record_run(entry, run);
    assessment_fini(run);
}

/* If the job made a run, its slot stays open until the next tick has that run assessed. */
static void on_job_end(void *argument, const struct run_outcome *outcome)
{
    struct entry *entry = argument;
    entry->job = NULL;
    entry->reported_spending = outcome->spent;
    if (outcome->run_key[0])
        return;
    struct skip skip = {.reason = SKIP_RUN_NOT_STARTED, .detail = outcome->stop_reason.text};
    if (outcome->stop_reason.cause == STOP_CAUSE_BY_HAND &&
        entry->schedule->progress.pause.since_us)
        skip = (struct skip){.reason = SKIP_PAUSED};
    log_line("%s: skipped a slot: %s", entry->schedule->name, skip_text(skip));
    if (!entry->is_removed)
        entry->scheduler->observer->on_give_up(entry->scheduler->owner, entry->schedule,
                                               &outcome->stop_reason, entry->is_wait_noted);
    close_slot(entry, (struct slot_result){.skip = skip});
}

void entry_dispatch(struct entry *entry, struct run_request *request)
{
    static const struct run_job_handlers handlers = {log_note, on_job_end};
    entry->job = job_queue_submit(entry->scheduler->job_queue, request, &handlers, entry);
}

/* On the monotonic clock; 0 if no slot is to come. */
static int64_t next_start_ns(const struct schedule *schedule)
{
    int64_t start_us = schedule_start_of(schedule, schedule_next_slot(schedule));
    if (start_us == NO_SLOT)
        return 0;
    int64_t wait_us = least(start_us - clock_wall_us(), MAX_DURATION_NS / MICROSECOND_NS);
    return clock_monotonic_ns() + wait_us * MICROSECOND_NS;
}

static void start_run(struct entry *entry, int64_t slot_us, int64_t longest_wait_us,
                      bool is_by_hand)
{
    const struct schedule *schedule = entry->schedule;
    struct run_request *request =
        run_request_for_slot(schedule->name, &schedule->spec, longest_wait_us * MICROSECOND_NS);
    schedule_apply_budget(schedule, &request->spec.limits);
    request->next_slot_ns = next_start_ns(schedule);
    request->measured_regions =
        entry->scheduler->observer->list_regions(entry->scheduler->owner, schedule);
    entry->slot_us = slot_us;
    memcpy(entry->run_key, request->key, RANDOM_ID_BYTES);
    schedules_open_slot(entry->scheduler->context.writer, schedule->name, slot_us, request->key,
                        is_by_hand);
    entry_dispatch(entry, request);
}

/* Looks at every entry, since a removed schedule of the same name may still have a run. */
static enum skip_reason find_obstacle(const struct entry *entry)
{
    const struct entry *other = NULL;
    TAILQ_FOREACH (other, &entry->scheduler->entries, siblings) {
        if (other->job && text_equals(other->schedule->name, entry->schedule->name))
            return other->job->has_begun ? SKIP_PREVIOUS_RUN_GOING : SKIP_PREVIOUS_RUN_WAITING;
    }
    return SKIP_NONE;
}

static void record_skips(const struct entry *entry, const GArray *skipped)
{
    const struct skipped_slot *last =
        &g_array_index(skipped, struct skipped_slot, skipped->len - 1);
    schedules_skip_slots(entry->scheduler->context.writer, schedule_to_row(entry->schedule),
                         skipped);
    if (last->skip.reason == SKIP_PAUSED)
        return;
    log_line("%s: skipped %s: %s", entry->schedule->name, skipped->len > 1 ? "slots" : "a slot",
             skip_text(last->skip));
    entry->scheduler->observer->on_skip(entry->scheduler->owner, entry->schedule, last->skip,
                                        entry->job);
}

static void handle_due_slots(struct entry *entry, int64_t now_us)
{
    struct slot_conditions conditions = {
        .now_us = now_us,
        .serving_since_us = entry->scheduler->serving_since_us,
        .obstacle = find_obstacle(entry),
    };
    struct due_slots due = due_slots_take(entry->schedule, conditions);
    if (due.skipped->len > 0)
        record_skips(entry, due.skipped);
    g_array_unref(due.skipped);
    if (due.slot_to_run_us != NO_SLOT)
        start_run(entry, due.slot_to_run_us, due.latest_start_us - now_us, false);
    else
        entry_announce_change(entry);
    entry_update_next_start(entry);
}

void entry_free(struct entry *entry)
{
    TAILQ_REMOVE(&entry->scheduler->entries, entry, siblings);
    schedule_free(entry->schedule);
    free(entry);
}

static void announce_wait(struct entry *entry)
{
    struct scheduler *scheduler = entry->scheduler;
    if (entry->job && !entry->job->has_begun && !entry->is_wait_noted && !entry->is_removed)
        entry->is_wait_noted =
            scheduler->observer->on_wait(scheduler->owner, entry->schedule, entry->job);
}

void entry_set_pause(struct entry *entry, struct pause pause)
{
    entry->schedule->progress.pause = pause;
    schedules_save(entry->scheduler->context.writer, schedule_to_row(entry->schedule));
    entry_announce_change(entry);
}

void entry_end_pause(struct entry *entry, int64_t ended_at_us)
{
    log_line("%s: resumed", entry->schedule->name);
    entry_set_pause(entry, (struct pause){.until_us = ended_at_us});
}

void entry_advance(struct entry *entry, int64_t now_us)
{
    struct scheduler *scheduler = entry->scheduler;
    bool is_in_resume_grace = entry->job && entry->job->request->stored &&
                              now_us - scheduler->serving_since_us < RESUME_GRACE_US;
    struct pause pause = entry->schedule->progress.pause;
    if (pause.since_us != 0 && now_us >= pause.until_us && !entry->is_removed)
        entry_end_pause(entry, pause.until_us);
    if (entry->is_assessing || is_in_resume_grace)
        return;
    announce_wait(entry);
    if (entry->run_key[0] && !entry->job)
        entry->is_assessing = uv_queue_work(scheduler->context.loop, &entry->work, assess_on_worker,
                                            on_assessed) == 0;
    else if (entry->is_removed && !entry->job)
        entry_free(entry);
    else if (now_us >= entry->next_start_us)
        handle_due_slots(entry, now_us);
}

static bool check_can_run_now(const struct entry *entry, struct error *error)
{
    const struct schedule *schedule = entry->schedule;
    if (reason_is_set(&schedule->problem))
        return FAIL(error, "%s", schedule->problem.text);
    if (schedule->progress.is_spent || schedule_lacks_budget(schedule))
        return FAIL(error, "%s", skip_text((struct skip){.reason = SKIP_BUDGET_SPENT}));
    if (schedule_next_slot(schedule) == NO_SLOT)
        return FAIL(error, "it has ended");
    if (entry->run_key[0] || find_obstacle(entry) != SKIP_NONE)
        return FAIL(error,
                    "it has a run that is waiting or in progress, and its runs never overlap");
    return true;
}

bool entry_run_now(struct entry *entry, struct error *error)
{
    struct schedule *schedule = entry->schedule;
    int64_t now_us = clock_wall_us();
    if (!entry->run_key[0] && now_us >= entry->next_start_us) {
        handle_due_slots(entry, now_us);
        if (entry->run_key[0])
            return true;
    }
    if (!check_can_run_now(entry, error))
        return FAIL(error, "the schedule %s cannot run now: %s", schedule->name, error->text);

    /* A slot that is due, and waits out its jitter, starts now in place of a new one. */
    int64_t slot_us =
        least(schedule_next_slot(schedule), greatest(now_us, schedule->progress.reached_us + 1));
    schedule->progress.reached_us = slot_us;
    start_run(entry, slot_us, timetable_rules(schedule->timetable)->deadline_us, true);
    entry_update_next_start(entry);
    return true;
}
