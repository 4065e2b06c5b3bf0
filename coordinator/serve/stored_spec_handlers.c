/* Handlers that give the spec of a run or a schedule, with its secrets masked. */
#include "common/json_fields.h"
#include "coordinator/serve/schedule_source.h"
#include "coordinator/serve/spec_handlers.h"
#include "coordinator/spec/editable_spec.h"
#include "coordinator/spec/keys.h"
#include "coordinator/store/runs.h"

static int compare_ids(const void *one, const void *other)
{
    int64_t first = (*(const struct stored_run *const *)one)->id;
    int64_t second = (*(const struct stored_run *const *)other)->id;
    return (first > second) - (first < second);
}

/* As --sweep takes it, in the order in which they ran. Only the steps that began are known. */
static void describe_steps(struct buffer *text, const struct stored_run *sweep, GPtrArray *steps)
{
    g_ptr_array_sort(steps, compare_ids);
    buffer_format(text, "%s=", sweep->swept_parameter);
    for (guint i = 0; i < steps->len; i++) {
        const struct stored_run *step = steps->pdata[i];
        buffer_format(text, "%s%.15g", i > 0 ? "," : "", step->step_value);
    }
}

static bool varies_concurrency(const struct stored_run *run)
{
    return stored_run_has_steps(run) &&
           text_equals(run->swept_parameter, key_name(KEY_LOAD_CONCURRENCY));
}

static void add_sweep(json_t *fields, const struct stored_run *run, GPtrArray *steps)
{
    bool has_fixed_steps = stored_run_has_steps(run) && !run->finds_capacity;
    struct buffer sweep = {0};
    if (has_fixed_steps)
        describe_steps(&sweep, run, steps);
    else if (varies_concurrency(run))
        buffer_append_text(&sweep, run->swept_parameter);
    field_set_text_or_null(fields, "sweep", buffer_text(&sweep));
    field_set_flag(fields, "find_capacity", run->finds_capacity);
    field_set_flag(fields, "may_lack_steps", has_fixed_steps && run->state != RUN_COMPLETE);
    buffer_fini(&sweep);
}

static json_t *describe_spec(const struct stored_run *run, const GPtrArray *steps)
{
    json_t *written = json_deep_copy(run->spec);
    json_t *step_plans = json_pack("[O?]", run->plan);
    for (guint i = 0; i < steps->len; i++)
        json_array_append(step_plans, ((const struct stored_run *)steps->pdata[i])->plan);
    if (varies_concurrency(run))
        editable_spec_remove_derived_counts(written, step_plans);
    json_t *fields = editable_spec_describe(written, run->plan);
    json_decref(step_plans);
    json_decref(written);
    return fields;
}

static enum http_status describe_run(struct exchange *exchange, const struct snapshot *snapshot)
{
    GPtrArray *steps = runs_steps_of(snapshot->database, snapshot->run, &exchange->error);
    if (!steps)
        return HTTP_INTERNAL_ERROR;
    exchange->answer = describe_spec(snapshot->run, steps);
    add_sweep(exchange->answer, snapshot->run, steps);
    g_ptr_array_unref(steps);
    return HTTP_OK;
}

enum http_status handle_find_run_spec(struct serve_context *context, struct exchange *exchange)
{
    struct snapshot snapshot;
    enum http_status status = exchange_open_run(&snapshot, &context->store, exchange, "run");
    if (status == HTTP_OK)
        status = describe_run(exchange, &snapshot);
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
