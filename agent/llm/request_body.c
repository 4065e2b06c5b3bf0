#include "agent/llm/request_body.h"

#include "common/json_fields.h"
#include "common/json_writer.h"

/* Room for what usually surrounds the encoded texts, so that a long body is not moved to grow. */
enum {
    FIELDS_BYTES = 512,
    MESSAGE_BYTES = 128,
};

/* A JSON merge patch (RFC 7396): objects merge, and null removes. The patch itself is only
 * read, its reference counts included. */
static void merge(json_t *body, json_t *patch)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (patch, key, value) {
        if (json_is_null(value))
            json_object_del(body, key);
        else if (json_is_object(value))
            merge(field_object(body, key), value);
        else
            json_object_set_new(body, key, json_deep_copy(value));
    }
}

static void fill_names(json_t *value, const struct request_names *names)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        fill_names(json_array_get(value, i), names);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        fill_names(json_object_iter_value(at), names);
    if (!json_is_string(value))
        return;
    struct buffer text = {0};
    buffer_append_text(&text, json_string_value(value));
    request_names_fill(names, &text);
    json_string_set_nocheck(value, buffer_text(&text));
    buffer_fini(&text);
}

/* Only the user's own fields are filled, so a placeholder in a prompt stays as it is. */
static void merge_extra_body(json_t *body, const struct target *target,
                             const struct request_names *names)
{
    if (!target->names_requests) {
        merge(body, target->extra_body);
        return;
    }
    json_t *filled = json_deep_copy(target->extra_body);
    fill_names(filled, names);
    merge(body, filled);
    json_decref(filled);
}

struct buffer request_body_write(const struct llm_client *client, struct llm_request request)
{
    request.model = buffer_text(&client->model);
    request.stream = client->target->stream;
    request.quirks = client->quirks;
    request.body_template = client->target->body_template;
    json_t *fields = dialect_write_body(client->dialect, &request);
    merge_extra_body(fields, client->target, &request.names);
    struct buffer body = {0};
    buffer_reserve(&body, request.encoded.length + FIELDS_BYTES +
                              MESSAGE_BYTES * json_array_size(request.messages));
    json_writer_append(&body, fields, request.encoded);
    json_decref(fields);
    return body;
}
