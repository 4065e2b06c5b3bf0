#include "coordinator/run/resumption.h"

#include "common/json_fields.h"

static void write_limits(json_t *state, const struct limits *limits)
{
    field_set_number(state, "token_limit", limits->tokens);
    field_set_number(state, "cost_limit", limits->cost);
    if (limits->watches_errors)
        field_set_number(state, "error_share", limits->error_share);
    field_set_integer(state, "errors_for_ns", limits->errors_for_ns);
}

static struct limits read_limits(const json_t *state)
{
    return (struct limits){
        .tokens = field_number(state, "token_limit"),
        .cost = field_number(state, "cost_limit"),
        .watches_errors = field_is_set(state, "error_share"),
        .error_share = field_number(state, "error_share"),
        .errors_for_ns = field_integer(state, "errors_for_ns"),
    };
}

static void write_position(json_t *fields, const struct sweep_position *position)
{
    field_set_integer(fields, "steps_done", (int64_t)position->steps_done);
    field_set_number(fields, "spent_tokens", position->spent.tokens);
    field_set_number(fields, "spent_cost", position->spent.cost);
    field_set_number(fields, "rate", position->search.level);
    field_set_number(fields, "highest_passed", position->search.highest_passed);
    field_set_number(fields, "lowest_failed", position->search.lowest_failed);
}

static struct sweep_position read_position(const json_t *fields)
{
    int64_t steps_done = field_integer(fields, "steps_done");
    return (struct sweep_position){
        .steps_done = (size_t)steps_done,
        .spent = {.tokens = field_number(fields, "spent_tokens"),
                  .cost = field_number(fields, "spent_cost")},
        .search = {.level = field_number(fields, "rate"),
                   .highest_passed = field_number(fields, "highest_passed"),
                   .lowest_failed = field_number(fields, "lowest_failed"),
                   .steps = (int)steps_done},
    };
}

json_t *resumption_state_of(const struct run_request *request)
{
    if (!request->is_served)
        return NULL;
    json_t *state =
        json_pack("{ss sO*}", "schedule", request->schedule, "regions", request->spec.regions);
    write_limits(state, &request->spec.limits);
    field_set_integer(state, "checksum", attachment_checksum(request->spec.attachment));
    field_set_integer(state, "agents", (int64_t)request->agents);
    if (request->sweep.parameter)
        write_position(field_object(state, "sweep"), &request->sweep.position);
    if (reason_is_set(&request->secret))
        field_set_text(state, "obstacle", request->secret.text);
    return state;
}

const char *resumption_obstacle(const struct stored_run *run)
{
    return field_text(run->resume_state, "obstacle");
}

static struct run_request *request_for(const struct stored_run *run)
{
    struct run_request *request = run_request_new();
    text_clean(request->key, sizeof request->key, run->key);
    text_clean(request->schedule, sizeof request->schedule, run->schedule);
    request->is_served = true;
    request->is_resumed = true;
    return request;
}

struct run_request *resumption_from_plan(const struct stored_run *run)
{
    struct run_request *request = request_for(run);
    request->stored = stored_run_copy(run);
    request->spec = (struct spec){
        .plan = json_incref(run->plan),
        .regions = json_incref(json_object_get(run->resume_state, "regions")),
        .limits = read_limits(run->resume_state),
    };
    return request;
}

/* A new agent must do what the others do, and a key must go only to the target that it is for. */
static bool check_spec_is_unchanged(const struct spec *spec, const struct stored_run *run,
                                    struct error *error)
{
    if (!field_is_set(run->resume_state, "checksum"))
        return FAIL(error, "an earlier version began it");
    if (!json_equal(spec->shown, run->spec))
        return FAIL(error, "its spec has changed since it began");
    if (attachment_checksum(spec->attachment) != field_integer(run->resume_state, "checksum"))
        return FAIL(error, "its prompts or its trace have changed since it began");
    return true;
}

bool resumption_complete_spec(struct run_request *request, const struct spec *spec,
                              struct error *error)
{
    if (!check_spec_is_unchanged(spec, request->stored, error))
        return false;
    spec_fini(&request->spec);
    spec_init_copy(&request->spec, spec);
    request->spec.limits = read_limits(request->stored->resume_state);
    request->spec_is_complete = true;
    return true;
}

/* `run` is the single run, or the sweep's step, whose spec the request has. */
static bool restore_begun_run(struct run_request *request, const struct stored_run *run,
                              struct error *error)
{
    request->agents = (size_t)field_integer(run->resume_state, "agents");
    request->spec.limits = read_limits(run->resume_state);
    if (run->ended_at_us == NO_TIME)
        request->stored = stored_run_copy(run);
    else
        request->ended_step = stored_run_copy(run);
    return check_spec_is_unchanged(&request->spec, run, error);
}

static bool compile_again(struct run_request *request, const struct stored_run *run,
                          const struct stored_run *latest_step, struct error *error)
{
    const struct stored_run *latest = latest_step ? latest_step : run;
    struct sweep_position position = read_position(json_object_get(latest->resume_state, "sweep"));
    return sweep_steps_resume(&request->sweep, request->submission, position, &request->spec,
                              error) &&
           (latest->state == RUN_WAITING || restore_begun_run(request, latest, error));
}

struct run_request *resumption_from_submission(struct submission *submission,
                                               const struct stored_run *run,
                                               const struct stored_run *latest_step,
                                               struct error *error)
{
    struct run_request *request = request_for(run);
    run_request_take_submission(request, submission);
    if (compile_again(request, run, latest_step, error))
        return request;
    run_request_free(request);
    return NULL;
}
