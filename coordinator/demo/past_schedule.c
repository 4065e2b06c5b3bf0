#include "coordinator/demo/past_schedule.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/alert/saved_alerts.h"
#include "coordinator/store/alerts.h"

struct past_slot {
    int64_t slot_us;
    enum skip_reason skip; /* the rest applies only with SKIP_NONE */
    char run_key[RANDOM_ID_BYTES];
    int64_t ended_at_us;
    struct assessment assessment;
};

static void clear_slot(void *slot)
{
    assessment_fini(&((struct past_slot *)slot)->assessment);
}

static json_t *submission_with(const struct simulators *simulators, const char *spec,
                               const char *slots)
{
    struct buffer text = {0};
    buffer_format(&text, "%sschedule: %s\n", spec, slots);
    json_t *fields = simulators_submission(simulators, text.data, NULL);
    buffer_fini(&text);
    return fields;
}

static int64_t rescheduled_at_us(const struct past_schedule *schedule)
{
    return conditions_time_us(schedule->conditions, STORY.rescheduled_ago_s);
}

static int64_t slot_after(const struct past_schedule *schedule, int64_t after_us)
{
    int64_t slot_us = timetable_next(schedule->earlier->timetable, after_us);
    if (slot_us < rescheduled_at_us(schedule))
        return slot_us;
    return timetable_next(schedule->current->timetable,
                          greatest(after_us, rescheduled_at_us(schedule)));
}

bool past_schedule_init(struct past_schedule *schedule, const struct story_schedule *story,
                        const struct simulators *simulators, struct error *error)
{
    const struct conditions *conditions = simulators->conditions;
    int64_t added_at_us = conditions_time_us(conditions, STORY.began_ago_s);
    *schedule = (struct past_schedule){
        .story = story,
        .conditions = conditions,
        .source = submission_with(simulators, story->spec, story->slots),
        .slots = g_array_new(false, false, sizeof(struct past_slot)),
    };
    g_array_set_clear_func(schedule->slots, clear_slot);
    json_t *earlier = submission_with(simulators, story->spec, story->earlier_slots);
    schedule->earlier = schedule_from_client(earlier, &simulators->policy, added_at_us, error);
    json_decref(earlier);
    schedule->current =
        schedule_from_client(schedule->source, &simulators->policy, added_at_us, error);
    if (!schedule->earlier || !schedule->current)
        return false;
    if (story->paused_ago_s)
        schedule->current->progress.pause =
            (struct pause){conditions_time_us(conditions, story->paused_ago_s), NO_SLOT};
    schedule->next_slot_us = slot_after(schedule, added_at_us);
    return true;
}

void past_schedule_fini(struct past_schedule *schedule)
{
    schedule_free(schedule->earlier);
    schedule_free(schedule->current);
    json_decref(schedule->source);
    g_clear_pointer(&schedule->slots, g_array_unref);
}

static enum skip_reason reason_to_skip(const struct past_schedule *schedule, int64_t slot_us)
{
    int64_t paused_at_us = schedule->current->progress.pause.since_us;
    if (paused_at_us != 0 && slot_us >= paused_at_us)
        return SKIP_PAUSED;
    for (size_t i = 0; i < STORY.downtime_count; i++) {
        if (conditions_is_during(schedule->conditions, STORY.downtimes[i], slot_us))
            return SKIP_SERVE_NOT_RUNNING;
    }
    return SKIP_NONE;
}

static bool run_slot(struct past_slot *slot, const struct schedule *schedule,
                     struct past_runs *runs, struct error *error)
{
    struct run_request *request = run_request_for_slot(schedule->name, &schedule->spec, 0);
    memcpy(slot->run_key, request->key, RANDOM_ID_BYTES);
    bool stored = past_runs_add(runs, request, slot->slot_us, error);
    slot->ended_at_us = runs->last_ended_us;
    run_request_free(request);
    return stored;
}

bool past_schedule_take_slot(struct past_schedule *schedule, struct past_runs *runs,
                             struct error *error)
{
    int64_t slot_us = schedule->next_slot_us;
    struct past_slot slot = {.slot_us = slot_us, .skip = reason_to_skip(schedule, slot_us)};
    bool is_earlier = slot_us < rescheduled_at_us(schedule);
    if (slot.skip == SKIP_NONE &&
        !run_slot(&slot, is_earlier ? schedule->earlier : schedule->current, runs, error))
        return false;
    g_array_append_val(schedule->slots, slot);
    schedule->next_slot_us = slot_after(schedule, slot_us);
    return true;
}

struct assessment_task {
    uv_work_t work;
    struct past_slot *slot;
    const char *store_path;
    size_t *tasks_left;
    bool has_failed;
    struct error error;
};

static void assess_on_worker(uv_work_t *work)
{
    struct assessment_task *task = work->data;
    struct past_slot *slot = task->slot;
    task->has_failed =
        slot->skip == SKIP_NONE && !assessment_make_with_cells(&slot->assessment, task->store_path,
                                                               slot->run_key, &task->error);
}

static void on_assessed(uv_work_t *work, int status)
{
    (void)status;
    struct assessment_task *task = work->data;
    (*task->tasks_left)--;
}

bool past_schedule_assess(struct past_schedule *schedule, uv_loop_t *loop, const char *store_path,
                          struct error *error)
{
    size_t count = schedule->slots->len;
    size_t tasks_left = count;
    struct assessment_task *tasks = memory_new(count, sizeof *tasks);
    for (size_t i = 0; i < count; i++) {
        tasks[i].work.data = &tasks[i];
        tasks[i].slot = &g_array_index(schedule->slots, struct past_slot, i);
        tasks[i].store_path = store_path;
        tasks[i].tasks_left = &tasks_left;
        uv_queue_work(loop, &tasks[i].work, assess_on_worker, on_assessed);
    }
    while (tasks_left > 0)
        uv_run(loop, UV_RUN_ONCE);
    bool assessed = true;
    for (size_t i = 0; assessed && i < count; i++)
        assessed = !tasks[i].has_failed || FAIL(error, "%s", tasks[i].error.text);
    free(tasks);
    return assessed;
}

static void save_skip(const struct schedule *schedule, const struct past_slot *slot,
                      struct writer *writer)
{
    struct skipped_slot skipped = {.slot_us = slot->slot_us, .count = 1, .skip.reason = slot->skip};
    GArray *slots = g_array_new(false, false, sizeof skipped);
    g_array_append_val(slots, skipped);
    schedules_skip_slots(writer, schedule_to_row(schedule), slots);
    g_array_unref(slots);
}

static void save_run(struct schedule *schedule, const struct past_slot *slot, struct writer *writer)
{
    const struct assessment *run = &slot->assessment;
    schedule_count_spending(schedule, run);
    if (run->slo != SLOT_SLO_UNKNOWN)
        schedule->progress.misses_slo = run->slo == SLOT_SLO_MISSED;
    schedules_open_slot(writer, schedule->name, slot->slot_us, slot->run_key, false);
    schedules_close_slot(writer, schedule_to_row(schedule),
                         (struct slot_result){.slot_us = slot->slot_us, .slo = run->slo});
}

/* The state of its alerts after all of its runs, as JSON text. */
static char *replay_alerts(const struct past_schedule *schedule)
{
    const struct schedule *current = schedule->current;
    struct schedule_alerts *alerts = schedule_alerts_new(current->name);
    struct watched_schedule watched = {.state = WATCH_ACTIVE, .spec = &current->spec};
    schedule_alerts_watch(alerts, &watched, current->progress.added_at_us);
    for (guint i = 0; i < schedule->slots->len; i++) {
        const struct past_slot *slot = &g_array_index(schedule->slots, struct past_slot, i);
        if (slot->skip == SKIP_NONE)
            schedule_alerts_add_run(alerts, slot->assessment.run, slot->assessment.cells,
                                    slot->ended_at_us);
    }
    json_t *state = saved_alerts_write(alerts);
    char *text = memory_checked(json_dumps(state, JSON_COMPACT));
    json_decref(state);
    schedule_alerts_free(alerts);
    return text;
}

static bool write_alerts(sqlite3 *database, void *schedule, struct error *error)
{
    const struct past_schedule *past = schedule;
    struct alert_change change = {.schedule = past->current->name, .state = replay_alerts(past)};
    bool written = alerts_write_change(database, &change, error);
    free(change.state);
    return written;
}

void past_schedule_save(struct past_schedule *schedule, struct writer *writer)
{
    schedules_add(writer, schedule_to_row(schedule->current), schedule->source);
    for (guint i = 0; i < schedule->slots->len; i++) {
        const struct past_slot *slot = &g_array_index(schedule->slots, struct past_slot, i);
        if (slot->skip == SKIP_NONE)
            save_run(schedule->current, slot, writer);
        else
            save_skip(schedule->current, slot, writer);
    }
    writer_submit(writer, write_alerts, NULL, schedule);
}
