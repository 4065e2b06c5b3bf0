/* The routes that start, follow and stop runs. */
#include "common/json_fields.h"
#include "common/log.h"
#include "coordinator/serve/handlers.h"
#include "coordinator/store/run_rows.h"

static enum http_status fill_in_progress(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    size_t i = 0;
    json_t *run = NULL;
    json_array_foreach ((json_t *)errand->cargo, i, run) {
        const struct run_job *job = dispatcher_find(context->dispatcher, field_text(run, "key"));
        if (job && run_rows_is_live(run))
            json_object_set_new(run, "progress", run_job_describe(job));
    }
    return HTTP_OK;
}

static enum http_status add_progress(struct serve_context *context, struct exchange *exchange,
                                     json_t *runs)
{
    return loop_calls_run(
        context->loop_calls,
        &(struct loop_call){.work = fill_in_progress, .exchange = exchange, .cargo = runs});
}

enum http_status handle_list_runs(struct serve_context *context, struct exchange *exchange)
{
    enum http_status reply = store_handle_list_runs(&context->store, exchange);
    return reply == HTTP_OK
               ? add_progress(context, exchange, json_object_get(exchange->answer, "runs"))
               : reply;
}

enum http_status handle_find_run(struct serve_context *context, struct exchange *exchange)
{
    enum http_status reply = store_handle_find_run(&context->store, exchange);
    if (reply != HTTP_OK)
        return reply;
    json_t *runs = json_pack("[O]", exchange->answer);
    reply = add_progress(context, exchange, runs);
    json_decref(runs);
    return reply;
}

static enum http_status submit(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    struct run_request *request = errand->cargo;
    if (dispatcher_count(context->dispatcher) >= MAX_RUN_JOBS)
        return DECLINE(errand->exchange, HTTP_UNAVAILABLE,
                       "serve has its limit of %d runs going or waiting", MAX_RUN_JOBS);
    field_set_text(errand->exchange->parameters, "run", request->key);
    dispatcher_submit(context->dispatcher, request, &LOGGING_JOB_HANDLERS, NULL);
    errand->cargo = NULL;
    return HTTP_OK;
}

enum http_status handle_start_run(struct serve_context *context, struct exchange *exchange)
{
    struct submission *submission =
        submission_from_json(exchange->body, context->key_policy, &exchange->error);
    struct run_request *request =
        submission ? run_request_compile(submission, &exchange->error) : NULL;
    if (!request)
        return HTTP_BAD_REQUEST;
    request->is_served = true;
    struct loop_call errand = {
        .work = submit, .exchange = exchange, .cargo = request, .awaits_store = true};
    enum http_status reply = loop_calls_run(context->loop_calls, &errand);
    run_request_free(errand.cargo);
    if (reply == HTTP_OK)
        reply = handle_find_run(context, exchange);
    return reply == HTTP_OK ? HTTP_CREATED : reply;
}

/* To stop a step is to stop its series. */
static enum http_status stop(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    const json_t *run = errand->exchange->answer;
    struct run_job *job = dispatcher_find(context->dispatcher, field_text(run, "key"));
    long long number = field_integer(run, "id");
    if (!job)
        job = dispatcher_find(context->dispatcher, field_text(run, "parent"));
    if (!run_rows_is_live(run))
        return DECLINE(errand->exchange, HTTP_CONFLICT, "run %lld has already ended", number);
    if (!job)
        return DECLINE(errand->exchange, HTTP_CONFLICT, "run %lld is not one of this serve's",
                       number);
    log_line("%s: stopping run %lld, as a client asked", job->name, number);
    run_job_stop(job, STOPPED_BY_HAND);
    return HTTP_OK;
}

enum http_status handle_stop_run(struct serve_context *context, struct exchange *exchange)
{
    enum http_status reply = store_handle_find_run(&context->store, exchange);
    if (reply != HTTP_OK)
        return reply;
    return loop_calls_run(
        context->loop_calls,
        &(struct loop_call){.work = stop, .exchange = exchange, .awaits_store = true});
}
