/* POST /check: compiles a submission as POST /runs does, or as POST /schedules does if its spec has
 * a `schedule`, and then drops it. */
#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/serve/run_preview.h"
#include "coordinator/serve/schedule_source.h"
#include "coordinator/serve/spec_handlers.h"

struct check {
    struct serve_context *context;
    struct exchange *exchange;
    struct spec_fault fault;
    json_t *connected_regions; /* as in struct run_preview */
    json_t *answer;
};

/* The argument is a JSON object, which gets them as keys. */
static enum http_status list_regions(void *owner, struct loop_call *call)
{
    struct hub *hub = ((struct serve_context *)owner)->hub;
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer))
        field_set_flag(call->argument, peer->agent.identity.region, true);
    return HTTP_OK;
}

/* Takes over the submission. */
static enum http_status check_run(struct check *check, struct submission *submission)
{
    struct error *error = &check->exchange->error;
    struct run_request *request = run_request_compile(submission, error);
    if (!request)
        return HTTP_BAD_REQUEST;
    struct run_preview preview = {&request->spec, &request->sweep, check->connected_regions};
    bool valid = run_preview_describe(&preview, check->answer, error);
    run_request_free(request);
    return valid ? HTTP_OK : HTTP_BAD_REQUEST;
}

struct name_search {
    const char *name;
    bool is_taken;
    bool is_from_file;
};

static enum http_status search_name(void *owner, struct loop_call *call)
{
    const struct serve_context *context = owner;
    struct name_search *search = call->argument;
    const struct schedule *namesake = scheduler_find(context->scheduler, search->name);
    search->is_taken = namesake != NULL;
    search->is_from_file = namesake && namesake->is_from_file;
    return HTTP_OK;
}

static bool check_name(const struct section *root, const struct name_search *search,
                       bool may_replace)
{
    if (search->is_from_file)
        return REFUSE_KEY(root, KEY_NAME, "a file of serve's has a schedule named %s",
                          search->name);
    return !search->is_taken || may_replace ||
           REFUSE_KEY(root, KEY_NAME, "there is already a schedule named %s", search->name);
}

static enum http_status preview_schedule(struct check *check, const struct section *root,
                                         const struct schedule *schedule)
{
    struct name_search search = {.name = schedule->name};
    struct loop_call call = {
        .function = search_name, .exchange = check->exchange, .argument = &search};
    enum http_status status = loop_calls_run(check->context->loop_calls, &call);
    if (status != HTTP_OK)
        return status;
    struct run_preview preview = {&schedule->spec, NULL, check->connected_regions};
    if (!check_name(root, &search, schedule->may_replace) ||
        !run_preview_describe(&preview, check->answer, root->error))
        return HTTP_BAD_REQUEST;
    json_t *described = schedule_describe(schedule);
    json_object_set_new(check->answer, "schedule",
                        json_pack("{ss sO sO sf sb}", "name", schedule->name, "when",
                                  json_object_get(described, "when"), "next",
                                  json_object_get(described, "next"), "runs_per_day",
                                  timetable_slots_per_day(schedule->timetable), "replaces",
                                  search.is_taken));
    json_decref(described);
    return HTTP_OK;
}

/* Takes over the submission. */
static enum http_status check_schedule(struct check *check, struct submission *submission)
{
    struct error *error = &check->exchange->error;
    struct section root = section_root(&submission->document, error);
    struct schedule *schedule = submission_check_no_secrets(submission, error)
                                    ? schedule_compile(submission, clock_wall_us(), error)
                                    : NULL;
    enum http_status status =
        schedule ? preview_schedule(check, &root, schedule) : HTTP_BAD_REQUEST;
    schedule_free(schedule);
    submission_free(submission);
    return status;
}

/* HTTP_BAD_REQUEST stands for any fault of the submission. */
static enum http_status check_submission(struct check *check)
{
    struct exchange *exchange = check->exchange;
    bool copies_files = field_is_set(exchange->body, "files_from");
    enum http_status status = schedule_source_copy_files(check->context, exchange);
    if (status != HTTP_OK)
        return status;
    struct submission *submission = submission_from_json_with_fault(
        exchange->body, check->context->key_policy, &check->fault, &exchange->error);
    if (!submission)
        return HTTP_BAD_REQUEST;
    if (copies_files || field_is_set(submission->document.root, key_name(KEY_SCHEDULE)))
        return check_schedule(check, submission);
    return check_run(check, submission);
}

/* The fault may be of an earlier error, which the compiler passed over. */
static json_t *describe_error(const struct spec_fault *fault, const struct error *error)
{
    bool has_place = text_equals(fault->whole.text, error->text);
    json_t *fields = json_object();
    field_set_text(fields, "text", error->text);
    field_set_text(fields, "cause", has_place ? fault->cause.text : error->text);
    field_set_text_or_null(fields, "key", has_place ? fault->path : "");
    json_object_set_new(fields, "line",
                        has_place && fault->line ? json_integer((json_int_t)fault->line)
                                                 : json_null());
    return fields;
}

enum http_status handle_check_spec(struct serve_context *context, struct exchange *exchange)
{
    struct check check = {
        .context = context,
        .exchange = exchange,
        .connected_regions = json_object(),
        .answer = json_pack("{sn sn sn s[] s[]}", "error", "estimate", "schedule", "workload",
                            "warnings"),
    };
    struct loop_call call = {
        .function = list_regions, .exchange = exchange, .argument = check.connected_regions};
    enum http_status status = loop_calls_run(context->loop_calls, &call);
    if (status == HTTP_OK)
        status = check_submission(&check);
    if (status == HTTP_BAD_REQUEST) {
        json_object_set_new(check.answer, "error", describe_error(&check.fault, &exchange->error));
        status = HTTP_OK;
    }
    if (status == HTTP_OK)
        exchange->answer = json_incref(check.answer);
    json_decref(check.answer);
    json_decref(check.connected_regions);
    return status;
}
