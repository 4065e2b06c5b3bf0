#include "agent/load/encoded_text.h"

#include <string.h>

#include "common/json_writer.h"

enum {
    LONG_TEXT_BYTES = 256 /* a shorter one is encoded again faster than a reference is made */
};

/* A text with a NUL stays in sight, since a body template ends its prompt there. */
static bool is_worth_encoding(struct span text)
{
    return text.length >= LONG_TEXT_BYTES && !memchr(text.data, '\0', text.length);
}

static void append_reference(struct buffer *string, struct buffer *encoded, struct span text)
{
    size_t start = encoded->length;
    json_writer_encode(encoded, text);
    json_writer_refer(string, encoded, start);
}

void encoded_text_append(struct buffer *string, struct buffer *encoded, struct span text)
{
    if (is_worth_encoding(text))
        append_reference(string, encoded, text);
    else
        buffer_append(string, text.data, text.length);
}

/* Takes over the value. The object may be shared, so it is never changed. */
static json_t *copy_with_member(json_t *object, const char *key, json_t *value)
{
    json_t *copy = json_copy(object);
    json_object_set_new(copy, key, value);
    return copy;
}

static json_t *with_encoded_member(struct buffer *encoded, json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    struct span text = {json_string_value(member), json_string_length(member)};
    if (!is_worth_encoding(text))
        return json_incref(object);
    struct buffer reference = {0};
    append_reference(&reference, encoded, text);
    json_t *string = json_stringn_nocheck(reference.data, reference.length);
    buffer_fini(&reference);
    return copy_with_member(object, key, string);
}

json_t *encoded_text_message(struct buffer *encoded, json_t *message)
{
    const json_t *content = json_object_get(message, "content");
    if (!json_is_array(content))
        return with_encoded_member(encoded, message, "content");
    json_t *parts = json_array();
    size_t i = 0;
    json_t *part = NULL;
    json_array_foreach (content, i, part)
        json_array_append_new(parts, with_encoded_member(encoded, part, "text"));
    return copy_with_member(message, "content", parts);
}
