#include "agent/llm/dialect.h"

#include <pthread.h>

#include "common/json_fields.h"
#include "common/memory.h"

/* In the order that users see. The first is the default, and of two whose paths both fit the end of
 * a URL, the earlier is taken. */
#define EACH_DIALECT(X)                                                                            \
    X(CHAT_DIALECT)                                                                                \
    X(COMPLETIONS_DIALECT)                                                                         \
    X(RESPONSES_DIALECT)                                                                           \
    X(ANTHROPIC_DIALECT)                                                                           \
    X(GEMINI_DIALECT)                                                                              \
    X(OLLAMA_DIALECT)                                                                              \
    X(RAW_DIALECT)

#define DECLARE(name) extern const struct dialect name;
EACH_DIALECT(DECLARE)

#define ADDRESS_OF(name) &(name),
static const struct dialect *const DIALECTS[] = {EACH_DIALECT(ADDRESS_OF)};

const struct dialect *dialect_at(size_t index)
{
    return index < ARRAY_LENGTH(DIALECTS) ? DIALECTS[index] : NULL;
}

const struct dialect *dialect_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(DIALECTS); i++) {
        if (text_equals(DIALECTS[i]->api->name, name))
            return DIALECTS[i];
    }
    return NULL;
}

static const char *names[ARRAY_LENGTH(DIALECTS) + 1];

static void collect_names(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(DIALECTS); i++)
        names[i] = DIALECTS[i]->api->name;
}

const char *const *dialect_names(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, collect_names);
    return names;
}

const char *quirks_limit_field(const struct quirks *quirks)
{
    return quirks->uses_max_completion_tokens ? "max_completion_tokens" : "max_tokens";
}

json_t *dialect_begin_body(const struct llm_request *request)
{
    return json_pack("{ss sb}", "model", request->model, "stream", request->stream);
}

static json_t *new_message(const char *role, const char *text)
{
    return json_pack("{ss ss}", "role", role, "content", text);
}

json_t *dialect_messages_with_system(const struct llm_request *request)
{
    json_t *messages = json_array();
    if (request->system[0])
        json_array_append_new(messages, new_message("system", request->system));
    json_array_extend(messages, request->messages);
    return messages;
}

static void append_message_text(struct buffer *out, const json_t *message)
{
    size_t i = 0;
    const json_t *part = NULL;
    buffer_append_text(out, field_text(message, "content"));
    json_array_foreach (json_object_get(message, "content"), i, part)
        buffer_append_text(out, field_text(part, "text"));
}

json_t *dialect_plain_messages(const struct llm_request *request)
{
    json_t *messages = dialect_messages_with_system(request);
    size_t i = 0;
    json_t *message = NULL;
    json_array_foreach (messages, i, message) {
        struct buffer text = {0};
        append_message_text(&text, message);
        json_array_set_new(messages, i,
                           new_message(field_text(message, "role"), buffer_text(&text)));
        buffer_fini(&text);
    }
    return messages;
}

void dialect_append_transcript(struct buffer *out, const struct llm_request *request)
{
    size_t i = 0;
    const json_t *message = NULL;
    buffer_append_text(out, request->system);
    json_array_foreach (request->messages, i, message) {
        if (out->length > 0)
            buffer_append_text(out, "\n\n");
        append_message_text(out, message);
    }
}
