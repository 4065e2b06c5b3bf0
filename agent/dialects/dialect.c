#include "agent/dialects/dialect.h"

#include "common/fields.h"
#include "common/memory.h"

extern const struct dialect CHAT_DIALECT;
extern const struct dialect COMPLETIONS_DIALECT;

static const struct dialect *const DIALECTS[] = {
    &CHAT_DIALECT,
    &COMPLETIONS_DIALECT,
};

const struct dialect *dialect_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(DIALECTS); i++) {
        if (text_equals(DIALECTS[i]->name, name))
            return DIALECTS[i];
    }
    return NULL;
}

json_t *dialect_messages_with_system(const struct question *question)
{
    json_t *messages = json_array();
    if (question->system[0])
        json_array_append_new(messages,
                              json_pack("{ss ss}", "role", "system", "content", question->system));
    json_array_extend(messages, question->messages);
    return messages;
}

void dialect_append_message_text(struct buffer *out, const json_t *message)
{
    size_t i = 0;
    const json_t *part = NULL;
    buffer_append_text(out, field_text(message, "content"));
    json_array_foreach (json_object_get(message, "content"), i, part)
        buffer_append_text(out, field_text(part, "text"));
}

void dialect_append_transcript(struct buffer *out, const struct question *question)
{
    size_t i = 0;
    const json_t *message = NULL;
    buffer_append_text(out, question->system);
    json_array_foreach (question->messages, i, message) {
        if (out->length > 0)
            buffer_append_text(out, "\n\n");
        dialect_append_message_text(out, message);
    }
}
