#include "agent/load/encoded_text.h"

#include <string.h>

#include "agent/llm/chat_form.h"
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

static void encode_member(struct buffer *encoded, const json_t *object, const char *key)
{
    json_t *member = json_object_get(object, key);
    struct span text = {json_string_value(member), json_string_length(member)};
    if (!is_worth_encoding(text))
        return;
    struct buffer reference = {0};
    append_reference(&reference, encoded, text);
    json_string_setn_nocheck(member, reference.data, reference.length);
    buffer_fini(&reference);
}

/* A dialect reads what comes before the comma, and only moves the rest. */
static void encode_image(struct buffer *encoded, const json_t *part)
{
    json_t *url = json_object_get(json_object_get(part, "image_url"), "url");
    const char *base64 = chat_part_media(part).base64;
    if (!url || !is_worth_encoding(span_of(base64)))
        return;
    struct buffer reference = {0};
    buffer_append(&reference, json_string_value(url), (size_t)(base64 - json_string_value(url)));
    append_reference(&reference, encoded, span_of(base64));
    json_string_setn_nocheck(url, reference.data, reference.length);
    buffer_fini(&reference);
}

void encoded_text_replace_in_message(struct buffer *encoded, json_t *message)
{
    size_t i = 0;
    const json_t *part = NULL;
    encode_member(encoded, message, "content");
    json_array_foreach (json_object_get(message, "content"), i, part) {
        encode_member(encoded, part, "text");
        encode_image(encoded, part);
    }
}
