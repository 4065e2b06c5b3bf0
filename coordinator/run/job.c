#include "coordinator/run/job.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/run/job_keys.h"
#include "coordinator/store/submissions.h"

enum {
    NOTES_KEPT = 50
};

static void wake_queue(void *argument)
{
    struct run_job *job = argument;
    timer_start(job->job_queue_timer, 0);
}

void run_job_add_note(struct run_job *job, const char *text)
{
    json_array_append_new(job->notes, json_string(text));
    if (++job->note_count > NOTES_KEPT)
        json_array_remove(job->notes, 0);
    job->handlers->on_note(job->owner, job->name, text);
}

static bool is_sweep(const struct run_job *job)
{
    return job->request->sweep.parameter != NULL;
}

static bool is_scheduled(const struct run_job *job)
{
    return job->request->schedule[0] != '\0';
}

static bool has_own_row(const struct run_job *job)
{
    return job->run_writer.writer != NULL;
}

static void open_own_row(struct run_job *job)
{
    const char *key = job->request->key;
    run_writer_init(&job->run_writer, job->context->writer, key, wake_queue, job);
    memcpy(job->outcome.run_key, key, RANDOM_ID_BYTES);
}

/* Stores the request before it has agents. A sweep needs a row for its steps to name as their
 * parent, and a client needs a run number to watch. */
static void write_own_row(struct run_job *job)
{
    const struct run_request *request = job->request;
    json_t *document = json_copy(request->spec.plan);
    if (is_sweep(job))
        json_object_set_new(document, "sweep",
                            json_pack("{ss sb}", "parameter", request->sweep.parameter,
                                      "finds_capacity", request->sweep.finds_capacity));
    struct plan plan = {0};
    struct error ignored;
    plan_init(&plan, document, &ignored);
    open_own_row(job);
    run_request_save(request, &plan, &job->run_writer);
    plan_fini(&plan);
    json_decref(document);
}

static void begin_step(struct run_job *job)
{
    struct run_request *request = job->request;
    double value = sweep_steps_value(&request->sweep);
    field_set_text(request->spec.plan, "parent", request->key);
    field_set_number(request->spec.plan, "step", value);
    struct reason note;
    reason_set(&note, "step %zu: %s %g", request->sweep.position.steps_done + 1,
               request->sweep.parameter, value);
    run_job_add_note(job, note.text);
}

static void begin_waiting(struct run_job *job)
{
    struct run_request *request = job->request;
    int64_t now_ns = clock_monotonic_ns();
    job->phase = RUN_JOB_WAITING;
    /* A sweep keeps its place after its first step. Only shared runs can have started on its agents
     * since then, and its later steps do not wait for those. */
    request->spec.is_shared |= request->is_served && job->has_begun;
    job->quorum = (struct quorum){
        .wanted = request->agents,
        .is_standing_fleet = request->is_served,
        .allows_missing_regions = is_scheduled(job),
        .began_ns = now_ns,
        .deadline_ns = now_ns + request->wait_ns,
    };
    if (is_sweep(job))
        begin_step(job);
    wake_queue(job);
}

static void end_own_row(struct run_job *job)
{
    if (stop_reason_is_set(&job->outcome.stop_reason))
        run_writer_save_stop(&job->run_writer, &job->outcome.stop_reason, 0);
    if (job->outcome.stop_reason.cause == STOP_CAUSE_UNUSABLE_PLAN && !job->has_begun)
        run_writer_save_refusal(&job->run_writer);
    run_writer_save_end(&job->run_writer, clock_wall_ns());
}

static void finish(struct run_job *job)
{
    job->phase = RUN_JOB_CLOSING;
    /* Once a single run has begun, its row is its controller's to end. */
    if (has_own_row(job) && (is_sweep(job) || !job->has_begun))
        end_own_row(job);
    wake_queue(job);
}

void run_job_give_up(struct run_job *job, struct stop_reason reason)
{
    job->outcome.stop_reason = reason;
    finish(job);
}

static void refuse_run(struct run_job *job, const char *problem)
{
    job->outcome.status = EXIT_USAGE;
    run_job_give_up(job, stop_reason_format(STOP_CAUSE_UNUSABLE_PLAN, "%s", problem));
}

static void on_note(void *job, const char *text)
{
    run_job_add_note(job, text);
}

static void on_records(void *argument, const struct record_list *records)
{
    struct run_job *job = argument;
    progress_add(job->progress, records);
    run_job_count_refused_keys(job, records);
}

static void on_run_end(void *argument)
{
    struct run_job *job = argument;
    job->run_has_ended = true;
    wake_queue(job);
}

static void start_controller(struct run_job *job)
{
    static const struct run_controller_handlers handlers = {
        .on_note = on_note,
        .on_records = on_records,
        .on_end = on_run_end,
    };
    const struct run_request *request = job->request;
    struct run_setup setup = {
        .key = request->key, .request = request, .roster = &job->roster, .keys = job->keys};
    if (is_sweep(job)) {
        if (request->stored)
            text_clean(job->step_key, sizeof job->step_key, request->stored->key);
        else
            random_id(job->step_key);
        setup.key = job->step_key;
    }
    job->phase = RUN_JOB_RUNNING;
    job->has_begun = true;
    job->controller = run_controller_new(job->context, &setup, &handlers, job);
    if (key_refresher_problem(job->keys))
        run_controller_save_key_failure(job->controller, key_refresher_problem(job->keys));
    job->progress = progress_new(&job->roster, run_controller_state(job->controller));
    if (request->stored)
        progress_resume(job->progress, job->context->loop, writer_path(job->context->writer),
                        request->stored);
    memcpy(job->outcome.run_key, request->key, RANDOM_ID_BYTES);
}

static void note_spare_agents(struct run_job *job)
{
    struct reason note;
    reason_set(&note,
               "%zu of the agents stay idle: the spec leaves out their region, or it has "
               "fewer users than agents",
               job->roster.spare_count);
    run_job_add_note(job, note.text);
}

void run_job_start_run(struct run_job *job)
{
    struct run_request *request = job->request;
    struct roster *roster = &job->roster;
    struct error error;
    bool has_roster = request->stored
                          ? roster_restore(roster, request->stored, &error)
                          : roster_init(roster, job->context->hub, &request->spec, &error);
    if (!has_roster) {
        refuse_run(job, error.text);
        return;
    }
    /* A sweep's later steps wait for as many agents as this one found. */
    if (!request->stored)
        request->agents = roster->count + (request->is_served ? 0 : roster->spare_count);
    if (roster->spare_count > 0 && !request->is_served)
        note_spare_agents(job);
    start_controller(job);
}

/* On a worker thread. */
static void work_out_next_step(uv_work_t *work)
{
    struct run_job *job = work->data;
    struct ended_step ended = {
        .store_path = writer_path(job->context->writer),
        .run_key = job->step_key,
        .spec = &job->request->spec,
    };
    job->has_next_step =
        sweep_steps_advance(&job->request->sweep, ended, &job->outcome, &job->next_spec);
}

static void on_next_step_known(uv_work_t *work, int status)
{
    (void)status;
    struct run_job *job = work->data;
    spec_fini(&job->request->spec);
    job->request->spec = job->next_spec;
    if (!job->has_next_step)
        finish(job);
    else if (stop_reason_is_set(&job->cancellation))
        run_job_give_up(job, job->cancellation);
    else
        begin_waiting(job);
}

static void free_current_run(struct run_job *job)
{
    progress_free(job->progress);
    run_controller_free(job->controller);
    roster_fini(&job->roster);
    job->progress = NULL;
    job->controller = NULL;
    job->run_has_ended = false;
}

static void take_outcome_of_run(struct run_outcome *outcome, const struct run_state *state)
{
    outcome->has_started |= state->has_started;
    outcome->stop_reason = state->stop_reason;
    outcome->spent.tokens += state->spent_tokens;
    outcome->spent.cost += state->spent_cost;
}

static void end_run(struct run_job *job)
{
    struct run_outcome *outcome = &job->outcome;
    if (job->controller)
        take_outcome_of_run(outcome, run_controller_state(job->controller));
    free_current_run(job);
    g_clear_pointer(&job->request->stored, stored_run_free);
    if (!is_sweep(job) || stop_reason_is_set(&outcome->stop_reason)) {
        finish(job);
        return;
    }
    job->phase = RUN_JOB_BETWEEN_STEPS;
    job->next_step_work.data = job;
    uv_queue_work(job->context->loop, &job->next_step_work, work_out_next_step, on_next_step_known);
}

void run_job_advance(struct run_job *job)
{
    if (job->phase == RUN_JOB_WAITING && job->run_writer.has_failed)
        run_job_give_up(
            job, stop_reason_format(STOP_CAUSE_STORE_FAILED, "%s", job->run_writer.failure.text));
    if (run_job_needs_keys_to_start(job) && key_refresher_problem(job->keys))
        refuse_run(job, key_refresher_problem(job->keys));
    if (job->run_has_ended)
        end_run(job);
    if (job->phase == RUN_JOB_CLOSING && run_writer_is_idle(&job->run_writer))
        job->phase = RUN_JOB_ENDED;
}

static void cancel(struct run_job *job, struct stop_reason reason)
{
    job->cancellation = reason;
    if (job->phase == RUN_JOB_WAITING)
        run_job_give_up(job, reason);
    else if (job->controller)
        run_controller_cancel(job->controller, reason);
    else if (job->phase < RUN_JOB_CLOSING)
        /* Between two steps. It is stored at once, so that no restart takes the sweep up again. */
        run_writer_save_stop(&job->run_writer, &reason, 0);
}

/* A submission holds the whole text of its files. */
static void free_submission_unless_sweep(struct run_job *job)
{
    if (is_sweep(job))
        return;
    job->request->sweep.submission = NULL;
    g_clear_pointer(&job->request->submission, submission_free);
}

static void on_submission_saved(void *argument, const char *failure)
{
    struct run_job *job = argument;
    if (failure)
        cancel(job, stop_reason_format(STOP_CAUSE_STORE_FAILED, "%s", failure));
    free_submission_unless_sweep(job);
}

/* Call it before write_own_row. The job waits for that write, and so outlasts this one. */
static void save_submission(struct run_job *job)
{
    const struct run_request *request = job->request;
    struct new_submission submission = {
        .run_key = request->key,
        .fields = submission_to_stored_json(request->submission),
        .files = request->submission->document.files,
    };
    submissions_save(job->context->writer, submission, on_submission_saved, job);
}

static void begin(struct run_job *job)
{
    const struct run_request *request = job->request;
    bool has_client = request->is_served && !is_scheduled(job);
    if (has_client && !reason_is_set(&request->secret))
        save_submission(job);
    else
        free_submission_unless_sweep(job);
    if (is_sweep(job) || has_client)
        write_own_row(job);
    begin_waiting(job);
}

/* As if the step had only just ended. */
static void resume_after_step(struct run_job *job, const struct stored_run *step)
{
    text_clean(job->step_key, sizeof job->step_key, step->key);
    if (step->stop_cause != STOP_CAUSE_NONE)
        job->outcome.stop_reason = stop_reason_format(step->stop_cause, "%s", step->stop_reason);
    job->phase = RUN_JOB_RUNNING;
    job->has_begun = true;
    on_run_end(job);
}

static void resume(struct run_job *job)
{
    const struct run_request *request = job->request;
    free_submission_unless_sweep(job);
    if (is_sweep(job) || !request->stored)
        open_own_row(job);
    if (request->ended_step)
        resume_after_step(job, request->ended_step);
    else
        begin_waiting(job);
}

struct run_job *run_job_new(const struct run_context *context, struct run_request *request,
                            struct timer *job_queue_timer, const struct run_job_handlers *handlers,
                            void *owner)
{
    struct run_job *job = memory_new(1, sizeof *job);
    *job = (struct run_job){
        .context = context,
        .request = request,
        .handlers = handlers,
        .owner = owner,
        .job_queue_timer = job_queue_timer,
        .outcome = {.status = EXIT_COULD_NOT_RUN},
        .notes = json_array(),
    };
    text_clean(job->name, sizeof job->name, field_text(request->spec.plan, "name"));
    run_job_start_refreshing_keys(job);
    if (request->is_resumed)
        resume(job);
    else
        begin(job);
    return job;
}

void run_job_free(struct run_job *job)
{
    free_current_run(job);
    key_refresher_free(job->keys);
    run_writer_fini(&job->run_writer);
    run_request_free(job->request);
    json_decref(job->notes);
    free(job);
}

void run_job_cancel(struct run_job *job, enum stop_cause cause)
{
    cancel(job, stop_reason_for(cause));
}

/* What progress_describe would give, for a job that has no current run. */
static json_t *describe_without_run(const struct run_job *job)
{
    struct reason line;
    if (job->phase != RUN_JOB_WAITING)
        reason_set(&line, "working out the results");
    else if (reason_is_set(&job->waiting_reason))
        reason_set(&line, "waiting: %s", job->waiting_reason.text);
    else
        reason_set(&line, "waiting for its agents");
    return json_pack("{sf ss si si s[]}", "fraction", 0.0, "text", line.text, "in_flight", 0,
                     "errors", 0, "rows");
}

json_t *run_job_describe(const struct run_job *job)
{
    json_t *fields = job->progress ? progress_describe(job->progress) : describe_without_run(job);
    json_object_set_new(fields, "notes", json_deep_copy(job->notes));
    field_set_integer(fields, "note_count", job->note_count);
    if (job->keys) {
        field_set_integer(fields, "refused_keys", job->refused_keys);
        field_set_flag(fields, "lacks_keys", !key_refresher_is_ready(job->keys));
    }
    return fields;
}
