#include "coordinator/serve/schedule_source.h"

#include "common/json_fields.h"
#include "coordinator/spec/keys.h"
#include "coordinator/store/store.h"
#include "coordinator/store/submissions.h"

bool schedule_source_read(const struct serve_context *context, const char *name, json_t **source,
                          struct error *error)
{
    sqlite3 *database = store_open(context->store.store_path, STORE_TO_READ, error);
    bool is_read = database && submissions_read_of_schedule(database, name, source, error);
    store_close(database);
    return is_read;
}

/* NULL if the submission has none, or cannot be read. The caller owns the result. */
static json_t *trace_of(json_t *fields)
{
    struct error ignored;
    struct submission *submission = submission_from_json(fields, NULL, &ignored);
    const json_t *load =
        submission ? json_object_get(submission->document.root, key_name(KEY_LOAD)) : NULL;
    json_t *trace = json_incref(json_object_get(load, key_name(KEY_LOAD_TRACE)));
    submission_free(submission);
    return trace;
}

/* A trace is sent as it was read, so other options for reading it would have no effect. */
static bool changes_trace(json_t *fields, json_t *source)
{
    json_t *trace = trace_of(fields);
    json_t *stored = trace_of(source);
    bool changes = trace && stored && !json_equal(trace, stored);
    json_decref(trace);
    json_decref(stored);
    return changes;
}

static enum http_status take_files(struct exchange *exchange, json_t *source)
{
    if (!source)
        return DECLINE(exchange, HTTP_BAD_REQUEST,
                       "files_from: no client has added a schedule named '%.80s'",
                       field_text(exchange->body, "files_from"));
    json_object_del(exchange->body, "files_from");
    if (changes_trace(exchange->body, source))
        return DECLINE(exchange, HTTP_BAD_REQUEST,
                       "serve has the trace only as it was read, so a change to `load.trace` "
                       "needs the file. Use `ttfleet schedule add --replace`");
    json_object_set(exchange->body, "files", json_object_get(source, "files"));
    return HTTP_OK;
}

enum http_status schedule_source_copy_files(const struct serve_context *context,
                                            struct exchange *exchange)
{
    if (!field_is_set(exchange->body, "files_from"))
        return HTTP_OK;
    if (field_is_set(exchange->body, "files"))
        return DECLINE(exchange, HTTP_BAD_REQUEST, "give either `files` or `files_from`, not both");
    json_t *source = NULL;
    if (!schedule_source_read(context, field_text(exchange->body, "files_from"), &source,
                              &exchange->error))
        return HTTP_INTERNAL_ERROR;
    enum http_status status = take_files(exchange, source);
    json_decref(source);
    return status;
}
