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

struct buffer request_body_write(const struct llm_client *client, struct llm_request request)
{
    request.model = buffer_text(&client->model);
    request.stream = client->target->stream;
    request.quirks = client->quirks;
    request.body_template = client->target->body_template;
    json_t *fields = dialect_write_body(client->dialect, &request);
    merge(fields, client->target->extra_body);
    struct buffer body = {0};
    buffer_reserve(&body, request.encoded.length + FIELDS_BYTES +
                              MESSAGE_BYTES * json_array_size(request.messages));
    json_writer_append(&body, fields, request.encoded);
    json_decref(fields);
    return body;
}
