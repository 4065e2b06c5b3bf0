#include "coordinator/serve/recovery.h"

#include "common/log.h"
#include "coordinator/run/resumption.h"
#include "coordinator/serve/schedule_loading.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/store.h"
#include "coordinator/store/submissions.h"

struct resumer {
    const struct recovery *recovery;
    sqlite3 *database;
    GPtrArray *left_runs; /* from runs_left_by_serve; a step leaves once its sweep has taken it */
    struct error *error;  /* for a failure of the store, which stops `serve` */
};

static void take_up(const struct resumer *resumer, const struct stored_run *run,
                    struct run_request *request)
{
    log_line("%s: taking up run %lld again", run->name, (long long)run->id);
    scheduler_resume(resumer->recovery->scheduler, request);
}

static void log_incomplete_spec(const struct stored_run *run, const char *obstacle)
{
    log_line("%s: run %lld can take no new agent, and samples no `metrics_url`: %s", run->name,
             (long long)run->id, obstacle);
}

static void resume_scheduled_run(const struct resumer *resumer, const struct stored_run *run)
{
    const struct schedule *schedule = scheduler_find(resumer->recovery->scheduler, run->schedule);
    struct run_request *request = resumption_from_plan(run);
    struct error problem;
    if (!schedule || reason_is_set(&schedule->problem))
        log_incomplete_spec(run, "its schedule is gone, or cannot run");
    else if (!resumption_complete_spec(request, &schedule->spec, &problem))
        log_incomplete_spec(run, problem.text);
    take_up(resumer, run, request);
}

/* A single run in progress needs nothing but its agents. Anything else has to end. */
static bool do_without_submission(const struct resumer *resumer, const struct stored_run *run,
                                  const char *obstacle)
{
    bool is_sweep = stored_run_has_steps(run);
    if (!is_sweep && run->state != RUN_WAITING) {
        log_incomplete_spec(run, obstacle);
        take_up(resumer, run, resumption_from_plan(run));
        return true;
    }
    struct reason reason;
    reason_set(&reason, "serve was stopped %s, and it cannot go on: %s",
               is_sweep ? "before its last step" : "while it waited", obstacle);
    log_line("%s: run %lld ends: %s", run->name, (long long)run->id,
             run->stop_reason ? run->stop_reason : reason.text);
    return submissions_abandon_run(resumer->database, run, reason.text, resumer->error);
}

static struct stored_run *find_step_in_progress(const struct resumer *resumer,
                                                const struct stored_run *sweep)
{
    for (guint i = 0; i < resumer->left_runs->len; i++) {
        struct stored_run *run = resumer->left_runs->pdata[i];
        if (text_equals(run->parent, sweep->key))
            return run;
    }
    return NULL;
}

static const struct stored_run *find_newest(const GPtrArray *runs)
{
    const struct stored_run *newest = NULL;
    for (guint i = 0; i < runs->len; i++) {
        const struct stored_run *run = runs->pdata[i];
        if (!newest || run->id > newest->id)
            newest = run;
    }
    return newest;
}

static bool resume_submission(const struct resumer *resumer, const struct stored_run *run,
                              json_t *fields, const GPtrArray *steps)
{
    struct error problem;
    struct stored_run *step_in_progress = find_step_in_progress(resumer, run);
    const struct stored_run *latest_step = step_in_progress ? step_in_progress : find_newest(steps);
    struct submission *submission =
        submission_from_json(fields, resumer->recovery->key_policy, &problem);
    struct run_request *request =
        submission ? resumption_from_submission(submission, run, latest_step, &problem) : NULL;
    if (!request)
        return do_without_submission(resumer, run, problem.text);
    g_ptr_array_remove(resumer->left_runs, step_in_progress);
    take_up(resumer, run, request);
    return true;
}

static const char *why_not_stored(const struct stored_run *run)
{
    if (resumption_obstacle(run)[0])
        return resumption_obstacle(run);
    return run->parent[0] ? "its sweep has ended" : "what its client sent was not stored";
}

static bool resume_client_run(const struct resumer *resumer, const struct stored_run *run)
{
    json_t *fields = NULL;
    if (!submissions_read(resumer->database, run->key, &fields, resumer->error))
        return false;
    if (!fields)
        return do_without_submission(resumer, run, why_not_stored(run));
    GPtrArray *steps = runs_steps_of(resumer->database, run, resumer->error);
    bool done = steps && resume_submission(resumer, run, fields, steps);
    if (steps)
        g_ptr_array_unref(steps);
    json_decref(fields);
    return done;
}

static bool resume_or_end_run(const struct resumer *resumer, const struct stored_run *run)
{
    bool has_no_load = stored_run_has_steps(run) || run->state == RUN_WAITING;
    if (has_no_load && (run->stop_cause != STOP_CAUSE_NONE || run->schedule[0]))
        return runs_end_abandoned(resumer->database, run, resumer->error);
    if (!run->schedule[0])
        return resume_client_run(resumer, run);
    resume_scheduled_run(resumer, run);
    return true;
}

/* In the order that they came, so that they keep their places in the queue. */
static bool resume_runs(const struct recovery *recovery, sqlite3 *database, struct error *error)
{
    if (!submissions_clear_partial_writes(database, error))
        return false;
    struct resumer resumer = {recovery, database, runs_left_by_serve(database, error), error};
    if (!resumer.left_runs)
        return false;
    bool done = true;
    for (guint i = 0; done && i < resumer.left_runs->len; i++)
        done = resume_or_end_run(&resumer, resumer.left_runs->pdata[i]);
    g_ptr_array_unref(resumer.left_runs);
    return done;
}

enum exit_status recovery_run(const struct recovery *recovery, struct error *error)
{
    sqlite3 *database = store_open(writer_path(recovery->writer), STORE_TO_WRITE, error);
    if (!database)
        return EXIT_COULD_NOT_RUN;
    enum exit_status status = schedule_loading_restore(recovery, database, error);
    if (status == EXIT_DONE && !resume_runs(recovery, database, error))
        status = EXIT_COULD_NOT_RUN;
    store_close(database);
    return status;
}
