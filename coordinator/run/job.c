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
    struct run_job *job = argument;
    timer_start(job->wake, 0);
}

static void note(void *argument, const char *text)
{
    struct run_job *job = argument;
    json_array_append_new(job->notes, json_string(text));
    if (++job->note_count > NOTES_KEPT)
        json_array_remove(job->notes, 0);
    job->handlers->on_note(job->owner, job->name, text);
}

static bool is_series(const struct run_job *job)
{
    return job->request->series.parameter != NULL;
}

static bool has_own_row(const struct run_job *job)
{
    return job->run_writer.writer != NULL;
}

/* A series needs one to hold its steps, and a client needs a number to follow. */
static void write_own_row(struct run_job *job)
{
    const struct run_request *request = job->request;
    struct roster nobody = {0};
    struct error unused;
    struct run_setup setup = {request->key, run_request_resume_state(request), &request->spec,
                              &nobody};
    json_t *plan = json_copy(request->spec.plan);
    if (is_series(job))
        json_object_set_new(plan, "sweep",
                            json_pack("{ss sb}", "parameter", request->series.parameter,
                                      "finds_capacity", !request->series.values));
    plan_init(&nobody.plan, plan, &unused);
    run_writer_init(&job->run_writer, job->context->writer, request->key, wake, job);
    run_writer_save_setup(&job->run_writer, &setup);
    memcpy(job->outcome.run_key, request->key, RANDOM_ID_BYTES);
    roster_fini(&nobody);
    json_decref(plan);
    json_decref(setup.served);
}

static void begin_waiting(struct run_job *job)
{
    struct run_request *request = job->request;
    int64_t now_ns = clock_monotonic_ns();
    job->phase = RUN_JOB_WAITING;
    /* Only shared runs can have come onto its agents since its first step. */
    request->spec.is_shared |= request->is_served && job->has_begun;
    job->quorum = (struct quorum){
        .wanted = request->agents,
        .fleet_stands = request->is_served,
        .takes_those_present = request->schedule[0],
        .began_ns = now_ns,
        .deadline_ns = now_ns + request->wait_ns,
    };
    if (is_series(job)) {
        struct error text;
        field_set_text(request->spec.plan, "parent", request->key);
        field_set_number(request->spec.plan, "step", sweep_steps_value(&request->series));
        error_set(&text, "step %zu: %s %g", request->series.steps_done + 1,
                  request->series.parameter, sweep_steps_value(&request->series));
        note(job, text.text);
    }
    wake(job);
}

static void finish(struct run_job *job)
{
    const struct stop_reason *reason = &job->outcome.stop_reason;
    job->phase = RUN_JOB_CLOSING;
    if (has_own_row(job) && (is_series(job) || !job->has_begun)) {
        if (stop_reason_is_set(reason))
            run_writer_save_stop(&job->run_writer, reason, 0);
        if (job->outcome.status == EXIT_USAGE && !job->has_begun)
            run_writer_save_refusal(&job->run_writer);
        run_writer_save_end(&job->run_writer, clock_wall_ns());
    }
    wake(job);
}

void run_job_turn_away(struct run_job *job, struct stop_reason reason)
{
    job->outcome.stop_reason = reason;
    finish(job);
}

static void on_records(void *argument, const struct record_list *records)
{
    struct run_job *job = argument;
    progress_add(job->progress, records);
}

static void on_conductor_end(void *argument)
{
    struct run_job *job = argument;
    job->run_controller_has_ended = true;
    wake(job);
}

static void conduct(struct run_job *job)
{
    static const struct run_controller_handlers handlers = {note, on_records, on_conductor_end};
    const struct run_request *request = job->request;
    struct run_setup setup = {request->key, run_request_resume_state(request), &request->spec,
                              &job->roster};
    if (is_series(job)) {
        random_id(job->step_key);
        setup.key = job->step_key;
    }
    job->phase = RUN_JOB_RUNNING;
    job->has_begun = true;
    job->controller = run_controller_new(job->context, &setup, request->stored, &handlers, job);
    job->progress = progress_new(&job->roster, run_controller_state(job->controller),
                                 request->stored ? request->stored->measured : 0);
    memcpy(job->outcome.run_key, request->key, RANDOM_ID_BYTES);
    json_decref(setup.served);
}

void run_job_go(struct run_job *job)
{
    struct run_request *request = job->request;
    struct roster *roster = &job->roster;
    struct error problem;
    bool has_roster = request->stored
                          ? roster_restore(roster, request->stored, &problem)
                          : roster_init(roster, job->context->hub, &request->spec, &problem);
    if (!has_roster) {
        job->outcome.status = EXIT_USAGE;
        run_job_turn_away(job, stop_reason_format(STOP_CAUSE_UNUSABLE_PLAN, "%s", problem.text));
        return;
    }
    /* Later steps wait for as many as this one has. */
    request->agents = roster->count + (request->is_served ? 0 : roster->spare_count);
    if (roster->spare_count > 0 && !request->is_served) {
        error_set(&problem,
                  "%zu of the agents stay idle: the spec leaves out their region, or it has "
                  "fewer users than agents",
                  roster->spare_count);
        note(job, problem.text);
    }
    conduct(job);
}

static void judge_step(uv_work_t *work)
{
    struct run_job *job = work->data;
    struct ended_step ended = {writer_path(job->context->writer), job->step_key,
                               &job->request->spec};
    job->has_next =
        sweep_steps_advance(&job->request->series, ended, &job->outcome, &job->next_spec);
}

static void on_step_judged(uv_work_t *work, int status)
{
    (void)status;
    struct run_job *job = work->data;
    spec_fini(&job->request->spec);
    job->request->spec = job->next_spec;
    if (!job->has_next)
        finish(job);
    else if (stop_reason_is_set(&job->cancellation))
        run_job_turn_away(job, job->cancellation);
    else
        begin_waiting(job);
}

static void release_run(struct run_job *job)
{
    progress_free(job->progress);
    run_controller_free(job->controller);
    roster_fini(&job->roster);
    job->progress = NULL;
    job->controller = NULL;
    job->run_controller_has_ended = false;
}

static void end_run(struct run_job *job)
{
    const struct run_state *state = run_controller_state(job->controller);
    struct outcome *outcome = &job->outcome;
    outcome->has_started |= state->has_started;
    outcome->stop_reason = state->stop_reason;
    outcome->spent.tokens += state->spent_tokens;
    outcome->spent.cost += state->spent_cost;
    release_run(job);
    if (!is_series(job) || stop_reason_is_set(&outcome->stop_reason)) {
        finish(job);
        return;
    }
    job->phase = RUN_JOB_JUDGING;
    job->judging.data = job;
    uv_queue_work(job->context->loop, &job->judging, judge_step, on_step_judged);
}

void run_job_tend(struct run_job *job)
{
    if (job->phase == RUN_JOB_WAITING && job->run_writer.failure.text[0])
        run_job_turn_away(
            job, stop_reason_format(STOP_CAUSE_STORE_FAILED, "%s", job->run_writer.failure.text));
    if (job->run_controller_has_ended)
        end_run(job);
    if (job->phase == RUN_JOB_CLOSING && run_writer_is_settled(&job->run_writer))
        job->phase = RUN_JOB_ENDED;
}

struct run_job *run_job_new(const struct run_context *context, struct run_request *request,
                            struct timer *wake_timer, const struct run_job_handlers *handlers,
                            void *owner)
{
    struct run_job *job = memory_new(1, sizeof *job);
    *job = (struct run_job){
        .context = context,
        .request = request,
        .handlers = handlers,
        .owner = owner,
        .wake = wake_timer,
        .outcome = {.status = EXIT_COULD_NOT_RUN},
        .notes = json_array(),
    };
    text_clean(job->name, sizeof job->name, field_text(request->spec.plan, "name"));
    bool has_client = request->is_served && !request->schedule[0] && !request->stored;
    if (is_series(job) || has_client)
        write_own_row(job);
    begin_waiting(job);
    return job;
}

void run_job_free(struct run_job *job)
{
    release_run(job);
    run_writer_fini(&job->run_writer);
    run_request_free(job->request);
    json_decref(job->notes);
    free(job);
}

static void cancel(struct run_job *job, struct stop_reason reason)
{
    job->cancellation = reason;
    if (job->phase == RUN_JOB_WAITING)
        run_job_turn_away(job, reason);
    else if (job->controller)
        run_controller_stop(job->controller, reason);
}

void run_job_cancel(struct run_job *job, enum stop_cause cause)
{
    cancel(job, stop_reason_for(cause));
}

void run_job_stop(struct run_job *job, const char *reason)
{
    cancel(job, stop_reason_format(STOP_CAUSE_UNKNOWN, "%s", reason));
}

static json_t *describe_pause(const struct run_job *job)
{
    struct error text = {"working out the results"};
    if (job->phase == RUN_JOB_WAITING && job->lack.text[0])
        error_set(&text, "waiting: %s", job->lack.text);
    else if (job->phase == RUN_JOB_WAITING)
        error_set(&text, "waiting for its agents");
    return json_pack("{sf ss si si s[]}", "fraction", 0.0, "text", text.text, "in_flight", 0,
                     "errors", 0, "rows");
}

json_t *run_job_describe(const struct run_job *job)
{
    json_t *fields = job->progress ? progress_describe(job->progress) : describe_pause(job);
    json_object_set_new(fields, "notes", json_deep_copy(job->notes));
    field_set_integer(fields, "note_count", job->note_count);
    return fields;
}
