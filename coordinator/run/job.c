#include "coordinator/run/job.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"

enum {
    NOTES_KEPT = 50
};

static void wake(void *argument)
{
    struct campaign *campaign = argument;
    timer_start(campaign->wake, 0);
}

static void note(void *argument, const char *text)
{
    struct campaign *campaign = argument;
    json_array_append_new(campaign->notes, json_string(text));
    if (++campaign->note_count > NOTES_KEPT)
        json_array_remove(campaign->notes, 0);
    campaign->handlers->on_note(campaign->owner, campaign->name, text);
}

static bool is_series(const struct campaign *campaign)
{
    return campaign->brief->series.parameter != NULL;
}

static bool has_own_row(const struct campaign *campaign)
{
    return campaign->journal.writer != NULL;
}

/* A series needs one to hold its steps, and a client needs a number to follow. */
static void write_own_row(struct campaign *campaign)
{
    const struct brief *brief = campaign->brief;
    struct roster nobody = {0};
    struct error unused;
    struct run_setup setup = {brief->key, brief_keepsake(brief), &brief->spec, &nobody};
    json_t *plan = json_copy(brief->spec.plan);
    if (is_series(campaign))
        json_object_set_new(plan, "sweep",
                            json_pack("{ss sb}", "parameter", brief->series.parameter,
                                      "finds_capacity", !brief->series.values));
    plan_init(&nobody.plan, plan, &unused);
    journal_init(&campaign->journal, campaign->station->writer, brief->key, wake, campaign);
    journal_note_setup(&campaign->journal, &setup);
    memcpy(campaign->outcome.run_key, brief->key, RANDOM_ID_BYTES);
    roster_fini(&nobody);
    json_decref(plan);
    json_decref(setup.served);
}

static void begin_waiting(struct campaign *campaign)
{
    struct brief *brief = campaign->brief;
    int64_t now_ns = clock_monotonic_ns();
    campaign->phase = CAMPAIGN_WAITING;
    /* Only shared runs can have come onto its agents since its first step. */
    brief->spec.is_shared |= brief->is_served && campaign->has_begun;
    campaign->gathering = (struct gathering){
        .wanted = brief->agents,
        .fleet_stands = brief->is_served,
        .takes_those_present = brief->schedule[0],
        .began_ns = now_ns,
        .deadline_ns = now_ns + brief->wait_ns,
    };
    if (is_series(campaign)) {
        struct error text;
        field_set_text(brief->spec.plan, "parent", brief->key);
        field_set_number(brief->spec.plan, "step", series_value(&brief->series));
        error_set(&text, "step %zu: %s %g", brief->series.steps_done + 1, brief->series.parameter,
                  series_value(&brief->series));
        note(campaign, text.text);
    }
    wake(campaign);
}

static void finish(struct campaign *campaign)
{
    const char *reason = campaign->outcome.stop_reason.text;
    campaign->phase = CAMPAIGN_CLOSING;
    if (has_own_row(campaign) && (is_series(campaign) || !campaign->has_begun)) {
        if (reason[0])
            journal_note_stop(&campaign->journal, reason, 0);
        if (campaign->outcome.status == EXIT_WRONG_CALL && !campaign->has_begun)
            journal_note_refusal(&campaign->journal);
        journal_note_end(&campaign->journal, clock_wall_ns());
    }
    wake(campaign);
}

void campaign_turn_away(struct campaign *campaign, const char *reason)
{
    error_set(&campaign->outcome.stop_reason, "%s", reason);
    finish(campaign);
}

static void on_records(void *argument, const struct record_list *records)
{
    struct campaign *campaign = argument;
    progress_add(campaign->progress, records);
}

static void on_conductor_end(void *argument)
{
    struct campaign *campaign = argument;
    campaign->conductor_has_ended = true;
    wake(campaign);
}

static int64_t measured_so_far(const json_t *stored)
{
    const json_t *agents = json_object_get(stored, "agents");
    int64_t measured = 0;
    for (size_t i = 0; i < json_array_size(agents); i++)
        measured += field_integer(json_array_get(agents, i), "measured");
    return measured;
}

static void conduct(struct campaign *campaign)
{
    static const struct conductor_handlers handlers = {note, on_records, on_conductor_end};
    const struct brief *brief = campaign->brief;
    struct run_setup setup = {brief->key, brief_keepsake(brief), &brief->spec, &campaign->roster};
    if (is_series(campaign)) {
        random_id(campaign->step_key);
        setup.key = campaign->step_key;
    }
    campaign->phase = CAMPAIGN_CONDUCTING;
    campaign->has_begun = true;
    campaign->conductor =
        conductor_new(campaign->station, &setup, brief->stored, &handlers, campaign);
    campaign->progress = progress_new(&campaign->roster, conductor_state(campaign->conductor),
                                      measured_so_far(brief->stored));
    memcpy(campaign->outcome.run_key, brief->key, RANDOM_ID_BYTES);
    json_decref(setup.served);
}

void campaign_go(struct campaign *campaign)
{
    struct brief *brief = campaign->brief;
    struct roster *roster = &campaign->roster;
    struct error problem;
    bool has_roster = brief->stored
                          ? roster_restore(roster, brief->stored, &problem)
                          : roster_init(roster, campaign->station->hub, &brief->spec, &problem);
    if (!has_roster) {
        campaign->outcome.status = EXIT_WRONG_CALL;
        campaign_turn_away(campaign, problem.text);
        return;
    }
    /* Later steps wait for as many as this one has. */
    brief->agents = roster->count + (brief->is_served ? 0 : roster->spare_count);
    if (roster->spare_count > 0 && !brief->is_served) {
        error_set(&problem,
                  "%zu of the agents stay idle: the spec leaves out their region, or it has "
                  "fewer users than agents",
                  roster->spare_count);
        note(campaign, problem.text);
    }
    conduct(campaign);
}

static void judge_step(uv_work_t *work)
{
    struct campaign *campaign = work->data;
    struct ended_step ended = {writer_path(campaign->station->writer), campaign->step_key,
                               &campaign->brief->spec};
    campaign->has_next =
        series_advance(&campaign->brief->series, ended, &campaign->outcome, &campaign->next_spec);
}

static void on_step_judged(uv_work_t *work, int status)
{
    (void)status;
    struct campaign *campaign = work->data;
    spec_fini(&campaign->brief->spec);
    campaign->brief->spec = campaign->next_spec;
    if (!campaign->has_next)
        finish(campaign);
    else if (campaign->stop_reason.text[0])
        campaign_turn_away(campaign, campaign->stop_reason.text);
    else
        begin_waiting(campaign);
}

static void release_run(struct campaign *campaign)
{
    progress_free(campaign->progress);
    conductor_free(campaign->conductor);
    roster_fini(&campaign->roster);
    campaign->progress = NULL;
    campaign->conductor = NULL;
    campaign->conductor_has_ended = false;
}

static void end_run(struct campaign *campaign)
{
    const struct run_state *state = conductor_state(campaign->conductor);
    struct outcome *outcome = &campaign->outcome;
    outcome->has_started |= state->has_started;
    outcome->stop_reason = state->stop_reason;
    outcome->spent.tokens += state->spent_tokens;
    outcome->spent.cost += state->spent_cost;
    release_run(campaign);
    if (!is_series(campaign) || outcome->stop_reason.text[0]) {
        finish(campaign);
        return;
    }
    campaign->phase = CAMPAIGN_JUDGING;
    campaign->judging.data = campaign;
    uv_queue_work(campaign->station->loop, &campaign->judging, judge_step, on_step_judged);
}

void campaign_tend(struct campaign *campaign)
{
    if (campaign->phase == CAMPAIGN_WAITING && campaign->journal.failure.text[0])
        campaign_turn_away(campaign, campaign->journal.failure.text);
    if (campaign->conductor_has_ended)
        end_run(campaign);
    if (campaign->phase == CAMPAIGN_CLOSING && journal_is_settled(&campaign->journal))
        campaign->phase = CAMPAIGN_ENDED;
}

struct campaign *campaign_new(const struct station *station, struct brief *brief,
                              struct timer *wake_timer, const struct campaign_handlers *handlers,
                              void *owner)
{
    struct campaign *campaign = memory_new(1, sizeof *campaign);
    *campaign = (struct campaign){
        .station = station,
        .brief = brief,
        .handlers = handlers,
        .owner = owner,
        .wake = wake_timer,
        .outcome = {.status = EXIT_COULD_NOT_RUN},
        .notes = json_array(),
    };
    text_clean(campaign->name, sizeof campaign->name, field_text(brief->spec.plan, "name"));
    bool has_client = brief->is_served && !brief->schedule[0] && !brief->stored;
    if (is_series(campaign) || has_client)
        write_own_row(campaign);
    begin_waiting(campaign);
    return campaign;
}

void campaign_free(struct campaign *campaign)
{
    release_run(campaign);
    journal_fini(&campaign->journal);
    brief_free(campaign->brief);
    json_decref(campaign->notes);
    free(campaign);
}

void campaign_stop(struct campaign *campaign, const char *reason)
{
    error_set(&campaign->stop_reason, "%s", reason);
    if (campaign->phase == CAMPAIGN_WAITING)
        campaign_turn_away(campaign, reason);
    else if (campaign->conductor)
        conductor_stop(campaign->conductor, reason);
}

static json_t *describe_pause(const struct campaign *campaign)
{
    struct error text = {"working out the results"};
    if (campaign->phase == CAMPAIGN_WAITING && campaign->lack.text[0])
        error_set(&text, "waiting: %s", campaign->lack.text);
    else if (campaign->phase == CAMPAIGN_WAITING)
        error_set(&text, "waiting for its agents");
    return json_pack("{sf ss si si s[]}", "fraction", 0.0, "text", text.text, "in_flight", 0,
                     "errors", 0, "rows");
}

json_t *campaign_describe(const struct campaign *campaign)
{
    json_t *fields =
        campaign->progress ? progress_describe(campaign->progress) : describe_pause(campaign);
    json_object_set_new(fields, "notes", json_deep_copy(campaign->notes));
    field_set_integer(fields, "note_count", campaign->note_count);
    return fields;
}
