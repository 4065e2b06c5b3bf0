#include "coordinator/run/request.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"

static struct run_request *run_request_new(void)
{
    struct run_request *request = memory_new(1, sizeof *request);
    random_id(request->key);
    return request;
}

struct run_request *run_request_compile(struct submission *submission, struct error *error)
{
    struct run_request *request = run_request_new();
    request->submission = submission;
    request->wait_ns = submission->wait_ns;
    request->agents = (size_t)submission->agents;
    if (sweep_steps_init(&request->sweep, submission, &request->spec, error))
        return request;
    run_request_free(request);
    return NULL;
}

struct run_request *run_request_for_slot(const char *schedule, const struct spec *spec,
                                         int64_t wait_ns)
{
    struct run_request *request = run_request_new();
    spec_init_copy(&request->spec, spec);
    text_clean(request->schedule, sizeof request->schedule, schedule);
    request->wait_ns = wait_ns;
    request->is_served = true;
    return request;
}

struct run_request *run_request_for_resuming(const struct stored_run *run)
{
    const json_t *state = run->resume_state;
    struct run_request *request = run_request_new();
    text_clean(request->key, sizeof request->key, run->key);
    text_clean(request->schedule, sizeof request->schedule, run->schedule);
    request->is_served = true;
    request->stored = stored_run_copy(run);
    request->spec = (struct spec){
        .plan = json_incref(run->plan),
        .regions = json_incref(json_object_get(state, "regions")),
        .limits = {.watches_errors = field_is_set(state, "error_share"),
                   .error_share = field_number(state, "error_share"),
                   .errors_for_ns = field_integer(state, "errors_for_ns")},
    };
    return request;
}

void run_request_free(struct run_request *request)
{
    if (!request)
        return;
    sweep_steps_fini(&request->sweep);
    submission_free(request->submission);
    spec_fini(&request->spec);
    stored_run_free(request->stored);
    free(request);
}

/* The parts of a request that its plan lacks. NULL unless it is served. */
static json_t *resume_state_of(const struct run_request *request)
{
    if (!request->is_served)
        return NULL;
    const struct limits *limits = &request->spec.limits;
    json_t *state = json_pack("{ss}", "schedule", request->schedule);
    if (request->spec.regions)
        json_object_set(state, "regions", request->spec.regions);
    if (limits->watches_errors)
        field_set_number(state, "error_share", limits->error_share);
    field_set_integer(state, "errors_for_ns", limits->errors_for_ns);
    return state;
}

void run_request_save(const struct run_request *request, const struct plan *plan,
                      struct run_writer *run_writer)
{
    struct new_run run = {
        .name = field_text(request->spec.plan, "name"),
        .parent = field_text(request->spec.plan, "parent"),
        .spec = request->spec.shown,
        .plan = plan_without_secrets(plan),
        .resume_state = resume_state_of(request),
    };
    run_writer_save_run(run_writer, &run);
    json_decref(run.plan);
    json_decref(run.resume_state);
}
