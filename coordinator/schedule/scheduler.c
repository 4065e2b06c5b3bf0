#include "coordinator/schedule/scheduler.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/alert/webhook.h"
#include "coordinator/schedule/due_slots.h"
#include "coordinator/store/schedules.h"

/* It reads the wall clock each time, so a step of that, or a suspend, is soon noticed. */
static const int64_t TICK_NS = 50 * MILLISECOND_NS;

/* A run that was taken up again may long have ended. It gets this time to say so. */
static const int64_t COLLECTING_US = 8 * SECOND_US;

struct entry {
    struct scheduler *scheduler;
    struct schedule *schedule;
    int64_t next_start_us;
    bool is_removed;

    /* The slot that is open, if `run_key` is not empty. */
    int64_t slot_us;
    char run_key[RANDOM_ID_BYTES];
    struct run_job *job;
    struct spending told_by_agents; /* it counts if the stored run cannot be read */

    /* These belong to a worker thread while `is_assessing`. */
    uv_work_t work;
    bool is_assessing;
    bool is_assessed;
    struct assessment assessment;
    struct error failure;

    TAILQ_ENTRY(entry) siblings;
};

struct scheduler {
    struct run_context context;
    struct dispatcher *dispatcher;
    struct webhook *webhook;
    struct timer *tick;
    int64_t serving_since_us;
    TAILQ_HEAD(, entry) entries;
};

static void log_note(void *owner, const char *name, const char *note)
{
    (void)owner;
    log_line("%s: %s", name, note);
}

static void ignore_end(void *owner, const struct outcome *outcome)
{
    (void)owner;
    (void)outcome;
}

const struct run_job_handlers LOGGING_JOB_HANDLERS = {log_note, ignore_end};

static void plan_next(struct entry *entry)
{
    const struct schedule *schedule = entry->schedule;
    int64_t slot_us = entry->is_removed ? NO_SLOT : schedule_next_slot(schedule);
    entry->next_start_us = slot_us == NO_SLOT
                               ? NO_SLOT
                               : timetable_start_of(schedule->timetable, schedule->name, slot_us);
}

static void close_slot(struct entry *entry, struct settlement settlement)
{
    settlement.slot_us = entry->slot_us;
    if (!entry->is_removed)
        schedules_settle(entry->scheduler->context.writer, entry->schedule, settlement);
    entry->run_key[0] = '\0';
    entry->told_by_agents = (struct spending){0};
}

/* Gives false unless the schedule has just started or stopped missing its SLOs. */
static bool count_run(struct schedule *schedule, const struct assessment *run, struct error *news)
{
    struct standing *standing = &schedule->standing;
    bool misses = run->misses.text[0];
    standing->spent.tokens += run->spent.tokens;
    standing->spent.cost += run->spent.cost;
    if (run->went_to_its_end || run->spent.tokens > standing->last_spent.tokens)
        standing->last_spent = run->spent;
    schedule_note_shortfall(schedule, run);
    if (!run->has_verdict || misses == standing->misses_slo)
        return false;
    standing->misses_slo = misses;
    if (misses)
        error_set(news, "%s misses its SLO in run %lld: %s", schedule->name, (long long)run->run,
                  run->misses.text);
    else
        error_set(news, "%s meets its SLO again in run %lld", schedule->name, (long long)run->run);
    return true;
}

static void assess(uv_work_t *work)
{
    struct entry *entry = work->data;
    entry->is_assessed =
        assessment_make(&entry->assessment, writer_path(entry->scheduler->context.writer),
                        entry->run_key, &entry->failure);
}

static void on_assessed(uv_work_t *work, int status)
{
    (void)status;
    struct entry *entry = work->data;
    struct webhook *webhook = entry->scheduler->webhook;
    const struct assessment *run = &entry->assessment;
    struct error news;
    entry->is_assessing = false;
    if (!entry->is_assessed) {
        log_note(NULL, entry->schedule->name, entry->failure.text);
        entry->assessment.spent = entry->told_by_agents;
    } else if (run->reason.text[0]) {
        log_line("%s: run %lld fell short: %s", entry->schedule->name, (long long)run->run,
                 run->reason.text);
    }
    bool has_news = count_run(entry->schedule, run, &news) && !entry->is_removed;
    close_slot(entry, (struct settlement){.has_verdict = run->has_verdict,
                                          .untold = has_news && webhook ? news.text : NULL});
    if (has_news)
        log_line("%s", news.text);
    if (has_news && webhook)
        webhook_send(webhook, news.text);
}

static void on_campaign_end(void *argument, const struct outcome *outcome)
{
    struct entry *entry = argument;
    entry->job = NULL;
    entry->told_by_agents = outcome->spent;
    if (outcome->run_key[0])
        return;
    log_line("%s: skipped a slot: %s", entry->schedule->name, outcome->stop_reason.text);
    close_slot(entry, (struct settlement){.skipped = outcome->stop_reason.text});
}

static void dispatch(struct entry *entry, struct run_request *request)
{
    static const struct run_job_handlers handlers = {log_note, on_campaign_end};
    entry->job = dispatcher_submit(entry->scheduler->dispatcher, request, &handlers, entry);
}

static void fire(struct entry *entry, struct turn turn, int64_t now_us)
{
    const struct schedule *schedule = entry->schedule;
    struct run_request *request = run_request_for_slot(
        schedule->name, &schedule->spec, (turn.latest_start_us - now_us) * MICROSECOND_NS);
    schedule_apply_budget(schedule, &request->spec.limits);
    entry->slot_us = turn.slot_us;
    memcpy(entry->run_key, request->key, RANDOM_ID_BYTES);
    schedules_open_slot(entry->scheduler->context.writer, schedule->name, turn.slot_us,
                        request->key);
    dispatch(entry, request);
}

/* The run may be that of a removed schedule of the same name. */
static const char *obstacle_of(const struct entry *entry)
{
    const struct entry *other = NULL;
    TAILQ_FOREACH (other, &entry->scheduler->entries, siblings) {
        if (other->job && text_equals(other->schedule->name, entry->schedule->name))
            return other->job->has_begun ? "the run before it was still going"
                                         : "the run before it was still waiting for agents";
    }
    return NULL;
}

static void take_turn(struct entry *entry, int64_t now_us)
{
    struct scheduler *scheduler = entry->scheduler;
    struct circumstances circumstances = {now_us, scheduler->serving_since_us, obstacle_of(entry)};
    struct turn turn = slots_take_due(entry->schedule, circumstances);
    const json_t *last_skip = json_array_get(turn.skips, json_array_size(turn.skips) - 1);
    if (last_skip) {
        log_line("%s: skipped %s: %s", entry->schedule->name,
                 json_array_size(turn.skips) > 1 ? "slots" : "a slot",
                 json_string_value(json_array_get(last_skip, 2)));
        schedules_skip(scheduler->context.writer, entry->schedule, turn.skips);
    } else {
        json_decref(turn.skips);
    }
    if (turn.slot_us != NO_SLOT)
        fire(entry, turn, now_us);
    plan_next(entry);
}

static void free_entry(struct entry *entry)
{
    TAILQ_REMOVE(&entry->scheduler->entries, entry, siblings);
    schedule_free(entry->schedule);
    free(entry);
}

static void tend(struct entry *entry, int64_t now_us)
{
    struct scheduler *scheduler = entry->scheduler;
    bool is_collecting = entry->job && entry->job->request->stored &&
                         now_us - scheduler->serving_since_us < COLLECTING_US;
    if (entry->is_assessing || is_collecting)
        return;
    if (entry->run_key[0] && !entry->job)
        entry->is_assessing =
            uv_queue_work(scheduler->context.loop, &entry->work, assess, on_assessed) == 0;
    else if (entry->is_removed && !entry->job)
        free_entry(entry);
    else if (now_us >= entry->next_start_us)
        take_turn(entry, now_us);
}

static void on_tick(void *argument)
{
    struct scheduler *scheduler = argument;
    struct entry *next = NULL;
    for (struct entry *entry = TAILQ_FIRST(&scheduler->entries); entry; entry = next) {
        next = TAILQ_NEXT(entry, siblings);
        tend(entry, clock_wall_us());
    }
}

static void on_told(void *argument, const char *message)
{
    struct scheduler *scheduler = argument;
    schedules_note_told(scheduler->context.writer, message);
}

struct scheduler *scheduler_new(const struct run_context *context, struct dispatcher *dispatcher,
                                const char *webhook_url)
{
    struct scheduler *scheduler = memory_new(1, sizeof *scheduler);
    scheduler->context = *context;
    scheduler->dispatcher = dispatcher;
    scheduler->webhook =
        webhook_url ? webhook_new(context->loop, webhook_url, on_told, scheduler) : NULL;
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
        free_entry(entry);
    }
    webhook_free(scheduler->webhook);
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

static struct entry *find(const struct scheduler *scheduler, const char *name)
{
    struct entry *entry = TAILQ_FIRST(&scheduler->entries);
    while (entry && (entry->is_removed || !text_equals(entry->schedule->name, name)))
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
    plan_next(entry);
    return entry;
}

void scheduler_restore(struct scheduler *scheduler, struct schedule *schedule, const json_t *row)
{
    struct entry *entry = add_entry(scheduler, schedule);
    entry->slot_us = field_integer(row, "open_slot_us");
    text_clean(entry->run_key, sizeof entry->run_key, field_text(row, "open_run_key"));
    if (scheduler->webhook && field_is_set(row, "untold"))
        webhook_send(scheduler->webhook, field_text(row, "untold"));
    if (schedule->problem.text[0])
        log_line("the schedule %s cannot run: %s", schedule->name, schedule->problem.text);
}

void scheduler_resume(struct scheduler *scheduler, struct run_request *request)
{
    struct entry *entry = find(scheduler, request->schedule);
    if (entry && text_equals(entry->run_key, request->key))
        dispatch(entry, request);
    else
        dispatcher_submit(scheduler->dispatcher, request, &LOGGING_JOB_HANDLERS, NULL);
}

static bool check_not_from_file(const struct schedule *schedule, struct error *error)
{
    return !schedule->is_from_file ||
           FAIL(error,
                "the schedule %s comes from a file that serve was started with; change it there",
                schedule->name);
}

static void replace(struct entry *entry, struct schedule *schedule)
{
    schedule_succeed(schedule, entry->schedule);
    schedule_free(entry->schedule);
    entry->schedule = schedule;
    plan_next(entry);
}

static size_t count_with_slots(const struct scheduler *scheduler)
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
    struct entry *entry = find(scheduler, schedule->name);
    if (entry && !check_not_from_file(entry->schedule, error))
        return false;
    if (entry && !schedule->replaces)
        return FAIL(error, "there is a schedule named %s; give --replace, or another --name",
                    schedule->name);
    if (!entry && count_with_slots(scheduler) >= MAX_SCHEDULES)
        return FAIL(error, "serve has its limit of %d schedules; remove some", MAX_SCHEDULES);
    if (entry) {
        replace(entry, schedule);
    } else {
        schedules_remove(scheduler->context.writer, schedule->name); /* what a file once left */
        add_entry(scheduler, schedule);
    }
    schedules_add(scheduler->context.writer, schedule, source);
    return true;
}

bool scheduler_remove(struct scheduler *scheduler, const char *name, struct error *error)
{
    struct entry *entry = find(scheduler, name);
    if (!check_not_from_file(entry->schedule, error))
        return false;
    entry->is_removed = true;
    plan_next(entry);
    schedules_remove(scheduler->context.writer, name);
    if (entry->job && !entry->job->has_begun)
        run_job_stop(entry->job, "its schedule was removed");
    return true;
}

const struct schedule *scheduler_find(const struct scheduler *scheduler, const char *name)
{
    const struct entry *entry = find(scheduler, name);
    return entry ? entry->schedule : NULL;
}

json_t *scheduler_describe(const struct scheduler *scheduler)
{
    json_t *schedules = json_array();
    const struct entry *entry = NULL;
    TAILQ_FOREACH (entry, &scheduler->entries, siblings) {
        if (!entry->is_removed)
            json_array_append_new(schedules, schedule_describe(entry->schedule));
    }
    return schedules;
}
