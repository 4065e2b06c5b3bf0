/* Handlers that start, list, stop and remove runs, and renew their keys. */
#include "common/json_fields.h"
#include "common/log.h"
#include "coordinator/api/run_removal_handlers.h"
#include "coordinator/report/run_list.h"
#include "coordinator/run/job_keys.h"
#include "coordinator/serve/handlers.h"

/* A step's job is that of its sweep. NULL if there is none. */
static struct run_job *find_job(const struct serve_context *context, const struct listed_run *run)
{
    struct run_job *job = job_queue_find(context->job_queue, run->key);
    return !job && run->parent ? job_queue_find(context->job_queue, run->parent) : job;
}

/* The argument is a JSON array of listed runs. */
static enum http_status set_progress_fields(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    struct arena arena = {0};
    size_t i = 0;
    json_t *fields = NULL;
    json_array_foreach ((json_t *)call->argument, i, fields) {
        struct listed_run run = listed_run_from_json(fields, &arena);
        const struct run_job *job = find_job(context, &run);
        if (job && stored_run_state_is_live(run.state))
            listed_run_set_progress(fields, run_job_describe(job));
    }
    arena_fini(&arena);
    return HTTP_OK;
}

static enum http_status add_progress(struct serve_context *context, struct exchange *exchange,
                                     json_t *runs)
{
    struct loop_call call = {
        .function = set_progress_fields, .exchange = exchange, .argument = runs};
    return loop_calls_run(context->loop_calls, &call);
}

enum http_status handle_list_runs(struct serve_context *context, struct exchange *exchange)
{
    enum http_status status = store_handle_list_runs(&context->store, exchange);
    return status == HTTP_OK ? add_progress(context, exchange, run_list_runs(exchange->answer))
                             : status;
}

enum http_status handle_find_run(struct serve_context *context, struct exchange *exchange)
{
    enum http_status status = store_handle_find_run(&context->store, exchange);
    if (status != HTTP_OK)
        return status;
    json_t *runs = json_pack("[O]", exchange->answer);
    status = add_progress(context, exchange, runs);
    json_decref(runs);
    return status;
}

/* The argument is a run request. If the job queue takes that over, it is set to NULL. */
static enum http_status submit_run(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    struct run_request *request = call->argument;
    if (job_queue_count(context->job_queue) >= MAX_RUN_JOBS)
        return DECLINE(call->exchange, HTTP_UNAVAILABLE,
                       "serve has its limit of %d runs going or waiting", MAX_RUN_JOBS);
    field_set_text(call->exchange->parameters, "run", request->key);
    job_queue_submit(context->job_queue, request, &LOGGING_JOB_HANDLERS, NULL);
    call->argument = NULL;
    return HTTP_OK;
}

enum http_status handle_start_run(struct serve_context *context, struct exchange *exchange)
{
    struct submission *submission =
        submission_from_json(exchange->body, context->key_policy, &exchange->error);
    g_clear_pointer(&exchange->body, json_decref);
    struct run_request *request =
        submission ? run_request_compile(submission, &exchange->error) : NULL;
    if (!request)
        return HTTP_BAD_REQUEST;
    request->is_served = true;
    struct loop_call call = {
        .function = submit_run, .exchange = exchange, .argument = request, .awaits_commit = true};
    enum http_status status = loop_calls_run(context->loop_calls, &call);
    run_request_free(call.argument);
    if (status == HTTP_OK)
        status = handle_find_run(context, exchange);
    return status == HTTP_OK ? HTTP_CREATED : status;
}

/* NULL if there is none; then the exchange says why. */
static struct run_job *find_live_job(const struct serve_context *context,
                                     const struct listed_run *run, struct exchange *exchange)
{
    if (!stored_run_state_is_live(run->state)) {
        error_set(&exchange->error, "run %lld has already ended", (long long)run->id);
        return NULL;
    }
    struct run_job *job = find_job(context, run);
    if (!job)
        error_set(&exchange->error, "run %lld is not one of this serve's", (long long)run->id);
    return job;
}

/* Makes the call, with the listed run that the path names as its argument. */
static enum http_status call_with_run(struct serve_context *context, struct loop_call call)
{
    enum http_status status = store_handle_find_run(&context->store, call.exchange);
    if (status != HTTP_OK)
        return status;
    struct arena arena = {0};
    struct listed_run run = listed_run_from_json(call.exchange->answer, &arena);
    call.argument = &run;
    status = loop_calls_run(context->loop_calls, &call);
    arena_fini(&arena);
    return status;
}

static enum http_status stop_run(void *owner, struct loop_call *call)
{
    const struct listed_run *run = call->argument;
    struct run_job *job = find_live_job(owner, run, call->exchange);
    if (!job)
        return HTTP_CONFLICT;
    log_line("%s: stopping run %lld, as a client asked", job->name, (long long)run->id);
    run_job_cancel(job, STOP_CAUSE_BY_HAND);
    return HTTP_OK;
}

enum http_status handle_stop_run(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = stop_run, .exchange = exchange, .awaits_commit = true};
    return call_with_run(context, call);
}

static enum http_status renew_keys(void *owner, struct loop_call *call)
{
    struct exchange *exchange = call->exchange;
    struct run_job *job = find_live_job(owner, call->argument, exchange);
    struct error problem;
    if (!job)
        return HTTP_CONFLICT;
    if (!key_refresher_accept(job->keys, json_object_get(exchange->body, "keys"), &problem))
        return DECLINE(exchange, HTTP_BAD_REQUEST, "keys: %s", problem.text);
    struct reason clients_problem;
    reason_set(&clients_problem, "%s", field_text(exchange->body, "problem"));
    if (reason_is_set(&clients_problem))
        run_job_note_key_failure(job, clients_problem.text);
    return HTTP_OK;
}

enum http_status handle_renew_keys(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = renew_keys, .exchange = exchange};
    return call_with_run(context, call);
}

/* The argument is a JSON array of the removed runs. */
static enum http_status finish_removal(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    struct arena arena = {0};
    for (size_t i = 0; i < json_array_size(call->argument); i++) {
        struct listed_run run = listed_run_from_json(json_array_get(call->argument, i), &arena);
        log_line("%s: removed run %lld, as a client asked", run.name, (long long)run.id);
    }
    arena_fini(&arena);
    pruner_wake(context->pruner);
    return HTTP_OK;
}

enum http_status handle_remove_runs(struct serve_context *context, struct exchange *exchange)
{
    enum http_status status = store_handle_begin_removal(&context->store, exchange);
    if (status != HTTP_OK)
        return status;
    struct loop_call call = {.function = finish_removal,
                             .exchange = exchange,
                             .argument = run_list_runs(exchange->answer)};
    /* This fails only while `serve` stops. The runs are gone, and its next start does the rest. */
    loop_calls_run(context->loop_calls, &call);
    return HTTP_OK;
}
