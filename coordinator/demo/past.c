#include "coordinator/demo/past.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/demo/past_schedule.h"
#include "coordinator/store/ended_run.h"
#include "coordinator/store/known_agents.h"
#include "coordinator/store/notes.h"
#include "coordinator/store/store.h"

static const int64_t MINUTE_US = MINUTE_S * SECOND_US;

/* The runs of a later slot might not have ended yet, so that slot is left to `serve`. */
static const int64_t LATEST_SLOT_AGO_US = 25 * SECOND_US;

struct past {
    const struct past_settings *settings;
    const struct conditions *conditions;
    struct past_runs runs;
    struct past_schedule *schedules; /* one for each of the story's */
};

static bool check_not_interrupted(const struct past *past, struct error *error)
{
    uv_run(past->settings->loop, UV_RUN_NOWAIT);
    return !*past->settings->is_interrupted || FAIL(error, "interrupted");
}

static bool compile_schedules(struct past *past, struct error *error)
{
    for (size_t i = 0; i < STORY.schedule_count; i++) {
        if (!past_schedule_init(&past->schedules[i], &STORY.schedules[i],
                                past->settings->simulators, error))
            return false;
    }
    return true;
}

static bool add_one_off_run(struct past *past, const struct story_run *run, int64_t at_us,
                            struct error *error)
{
    struct run_request *request =
        simulators_request(past->settings->simulators, run->spec, run->sweep, error);
    bool stored = request && past_runs_add(&past->runs, request, at_us, error);
    run_request_free(request);
    return stored;
}

static bool add_runs_due(struct past *past, int64_t minute_us, struct error *error)
{
    for (size_t i = 0; i < STORY.schedule_count; i++) {
        struct past_schedule *schedule = &past->schedules[i];
        if (schedule->next_slot_us <= minute_us &&
            !past_schedule_take_slot(schedule, &past->runs, error))
            return false;
    }
    for (size_t i = 0; i < STORY.run_count; i++) {
        bool is_due = conditions_time_us(past->conditions, STORY.runs[i].ago_s) == minute_us;
        if (is_due && !add_one_off_run(past, &STORY.runs[i], minute_us, error))
            return false;
    }
    return true;
}

static bool add_runs(struct past *past, struct error *error)
{
    int64_t first_us = conditions_time_us(past->conditions, STORY.began_ago_s);
    int64_t last_us = past->conditions->began_us - LATEST_SLOT_AGO_US;
    for (int64_t minute_us = first_us; minute_us <= last_us; minute_us += MINUTE_US) {
        if (!add_runs_due(past, minute_us, error) || !check_not_interrupted(past, error))
            return false;
    }
    return true;
}

static bool add_notes(const struct past *past, struct error *error)
{
    for (size_t i = 0; i < STORY.note_count; i++) {
        struct note note = {
            .at_us = conditions_time_us(past->conditions, STORY.notes[i].ago_s),
            .text = memory_copy_text(STORY.notes[i].text),
        };
        bool stored = notes_add(past->runs.database, &note, error);
        free(note.text);
        if (!stored)
            return false;
    }
    return true;
}

static bool write_runs_and_notes(struct past *past, struct error *error)
{
    sqlite3 *database = past->runs.database;
    return ended_runs_begin(database, error) && add_runs(past, error) && add_notes(past, error) &&
           ended_runs_commit(database, error);
}

static bool assess_slots(struct past *past, struct error *error)
{
    const struct past_settings *settings = past->settings;
    for (size_t i = 0; i < STORY.schedule_count; i++) {
        if (!past_schedule_assess(&past->schedules[i], settings->loop, settings->store_path,
                                  error) ||
            !check_not_interrupted(past, error))
            return false;
    }
    return true;
}

static void save_departed_agent(const struct past *past, struct writer *writer)
{
    const struct story_departure *departure = &STORY.departure;
    struct known_agent agent = {
        .version = TTFLEET_VERSION,
        .presence = PRESENCE_REPLACED,
        .last_seen_us = conditions_time_us(past->conditions, departure->absence.from_ago_s),
    };
    random_id(agent.process);
    text_clean(agent.name, sizeof agent.name, departure->name);
    text_clean(agent.region, sizeof agent.region, STORY.regions[departure->region].name);
    text_clean(agent.reason, sizeof agent.reason, departure->reason);
    known_agent_rows_save(writer, &agent);
}

/* An empty task, which is done once all before it are. */
static bool write_nothing(sqlite3 *database, void *is_done, struct error *error)
{
    (void)database;
    (void)is_done;
    (void)error;
    return true;
}

static void set_done(void *is_done, const char *failure)
{
    (void)failure;
    *(bool *)is_done = true;
}

static bool write_schedules_and_agent(struct past *past, struct error *error)
{
    const struct past_settings *settings = past->settings;
    struct writer *writer = writer_new(settings->loop, settings->store_path, error);
    if (!writer)
        return false;
    for (size_t i = 0; i < STORY.schedule_count; i++)
        past_schedule_save(&past->schedules[i], writer);
    save_departed_agent(past, writer);
    bool is_done = false;
    writer_submit(writer, write_nothing, set_done, &is_done);
    while (!is_done)
        uv_run(settings->loop, UV_RUN_ONCE);
    bool written = writer_failure_count(writer) == 0;
    writer_free(writer);
    return written ||
           FAIL(error, "cannot write the schedules to the store %s", settings->store_path);
}

bool past_write(const struct past_settings *settings, struct error *error)
{
    struct past past = {
        .settings = settings,
        .conditions = settings->simulators->conditions,
        .runs.simulators = settings->simulators,
        .runs.database = store_open(settings->store_path, STORE_TO_WRITE, error),
        .schedules = memory_new(STORY.schedule_count, sizeof *past.schedules),
    };
    bool written = past.runs.database && compile_schedules(&past, error) &&
                   write_runs_and_notes(&past, error) && assess_slots(&past, error) &&
                   write_schedules_and_agent(&past, error) && check_not_interrupted(&past, error);
    for (size_t i = 0; i < STORY.schedule_count; i++)
        past_schedule_fini(&past.schedules[i]);
    free(past.schedules);
    store_close(past.runs.database);
    return written;
}
