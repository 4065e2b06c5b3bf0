/* Handlers that give the spec of a run or a schedule, with its secrets masked. */
#include "common/json_fields.h"
#include "coordinator/serve/schedule_source.h"
#include "coordinator/serve/spec_handlers.h"
#include "coordinator/spec/editable_spec.h"
#include "coordinator/spec/keys.h"
#include "coordinator/store/runs.h"

/* As --sweep takes it. Only the steps that began are known. */
static bool describe_steps(struct buffer *text, const struct snapshot *sweep, struct error *error)
{
    GPtrArray *steps = runs_steps_of(sweep->database, sweep->run, error);
    if (!steps)
        return false;
    buffer_format(text, "%s=", sweep->run->swept_parameter);
    for (guint i = 0; i < steps->len; i++) {
        const struct stored_run *step = steps->pdata[i];
        buffer_format(text, "%s%.15g", i > 0 ? "," : "", step->step_value);
    }
    g_ptr_array_unref(steps);
    return true;
}

static bool add_sweep(json_t *fields, const struct snapshot *snapshot, struct error *error)
{
    const struct stored_run *run = snapshot->run;
    bool has_fixed_steps = stored_run_has_steps(run) && !run->finds_capacity;
    struct buffer sweep = {0};
    bool is_read = !has_fixed_steps || describe_steps(&sweep, snapshot, error);
    if (run->finds_capacity && text_equals(run->swept_parameter, key_name(KEY_LOAD_CONCURRENCY)))
        buffer_append_text(&sweep, run->swept_parameter);
    field_set_text_or_null(fields, "sweep", buffer_text(&sweep));
    field_set_flag(fields, "find_capacity", run->finds_capacity);
    field_set_flag(fields, "may_lack_steps", has_fixed_steps && run->state != RUN_COMPLETE);
    buffer_fini(&sweep);
    return is_read;
}

enum http_status handle_find_run_spec(struct serve_context *context, struct exchange *exchange)
{
    struct snapshot snapshot;
    enum http_status status = exchange_open_run(&snapshot, &context->store, exchange, "run");
    if (status == HTTP_OK) {
        exchange->answer = editable_spec_describe(snapshot.run->spec, snapshot.run->plan);
        if (!add_sweep(exchange->answer, &snapshot, &exchange->error))
            status = HTTP_INTERNAL_ERROR;
    }
    snapshot_close(&snapshot);
    return status;
}

/* The argument is a struct spec, which gets a copy of the schedule's. */
static enum http_status copy_spec(void *owner, struct loop_call *call)
{
    const struct serve_context *context = owner;
    const char *name = field_text(call->exchange->parameters, "name");
    const struct schedule *schedule = scheduler_find(context->scheduler, name);
    if (!schedule)
        return DECLINE(call->exchange, HTTP_NOT_FOUND, "there is no schedule named '%s'", name);
    spec_init_copy(call->argument, &schedule->spec);
    return HTTP_OK;
}

/* The client's own text has its comments. Nothing masks those, so the read-only token does not get
 * them. */
static enum http_status describe_source(struct exchange *exchange, json_t *source,
                                        const json_t *plan)
{
    struct submission *submission = submission_from_json(source, NULL, &exchange->error);
    if (!submission)
        return HTTP_INTERNAL_ERROR;
    json_t *text = json_object_get(source, "spec");
    exchange->answer = editable_spec_describe(submission->document.root, plan);
    bool has_mask = json_array_size(json_object_get(exchange->answer, "masked")) > 0;
    if (json_is_string(text) && !has_mask && submission->preflight && !exchange->is_read_only)
        json_object_set(exchange->answer, "yaml", text);
    submission_free(submission);
    return HTTP_OK;
}

static enum http_status describe_schedule(const struct serve_context *context,
                                          struct exchange *exchange, const struct spec *spec)
{
    json_t *source = NULL;
    if (!schedule_source_read(context, field_text(exchange->parameters, "name"), &source,
                              &exchange->error))
        return HTTP_INTERNAL_ERROR;
    enum http_status status = HTTP_OK;
    if (source)
        status = describe_source(exchange, source, spec->plan);
    else
        exchange->answer = editable_spec_describe(spec->shown, spec->plan);
    field_set_text(exchange->answer, "source", source ? "api" : "file");
    json_decref(source);
    return status;
}

enum http_status handle_find_schedule_spec(struct serve_context *context, struct exchange *exchange)
{
    struct spec spec = {0};
    struct loop_call call = {.function = copy_spec, .exchange = exchange, .argument = &spec};
    enum http_status status = loop_calls_run(context->loop_calls, &call);
    if (status == HTTP_OK)
        status = describe_schedule(context, exchange, &spec);
    spec_fini(&spec);
    return status;
}
