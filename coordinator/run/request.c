#include "coordinator/run/request.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/run/resumption.h"

struct run_request *run_request_new(void)
{
    struct run_request *request = memory_new(1, sizeof *request);
    random_id(request->key);
    return request;
}

void run_request_take_submission(struct run_request *request, struct submission *submission)
{
    request->submission = submission;
    request->wait_ns = submission->wait_ns;
    request->agents = (size_t)submission->agents;
    request->spec_is_complete = true;
}

struct run_request *run_request_compile(struct submission *submission, struct error *error)
{
    struct run_request *request = run_request_new();
    run_request_take_submission(request, submission);
    if (!sweep_steps_init(&request->sweep, submission, &request->spec, error)) {
        run_request_free(request);
        return NULL;
    }
    request->secret = submission_describe_secret(submission, &request->spec);
    return request;
}

struct run_request *run_request_for_slot(const char *schedule, const struct spec *spec,
                                         int64_t wait_ns)
{
    struct run_request *request = run_request_new();
    spec_init_copy(&request->spec, spec);
    text_clean(request->schedule, sizeof request->schedule, schedule);
    request->wait_ns = wait_ns;
    request->is_served = true;
    request->spec_is_complete = true;
    return request;
}

void run_request_free(struct run_request *request)
{
    if (!request)
        return;
    sweep_steps_fini(&request->sweep);
    submission_free(request->submission);
    spec_fini(&request->spec);
    json_decref(request->measured_regions);
    stored_run_free(request->stored);
    stored_run_free(request->ended_step);
    free(request);
}

void run_request_save(const struct run_request *request, const struct plan *plan,
                      struct run_writer *run_writer)
{
    struct new_run run = {
        .name = field_text(request->spec.plan, "name"),
        .parent = field_text(request->spec.plan, "parent"),
        .spec = request->spec.shown,
        .plan = plan_without_secrets(plan),
        .resume_state = resumption_state_of(request),
    };
    run_writer_save_run(run_writer, &run);
    json_decref(run.plan);
    json_decref(run.resume_state);
}
