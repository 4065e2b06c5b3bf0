#include "agent/llm/dialect.h"

#include <pthread.h>

#include "agent/llm/chat_form.h"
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
    X(BEDROCK_DIALECT)                                                                             \
    X(ANTHROPIC_VERTEX_DIALECT)                                                                    \
    X(EMBEDDINGS_DIALECT)                                                                          \
    X(RERANK_DIALECT)                                                                              \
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

static void add_fields(json_t *body, json_t *fields)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (fields, key, value) {
        if (json_is_object(value))
            add_fields(field_object(body, key), value);
        else
            json_object_set(body, key, value);
    }
}

json_t *dialect_write_body(const struct dialect *dialect, const struct llm_request *request)
{
    json_t *body = dialect->write_body(request);
    if (!request->fields)
        return body;
    /* A coordinator of 0.1.0 does not refuse fields that have no equivalent. They are then sent as
     * they are, for the server to judge. */
    const char *refused = NULL;
    json_t *translated = api_translate_fields(dialect->api, request->fields, &refused);
    add_fields(body, translated ? translated : request->fields);
    json_decref(translated);
    if (dialect->complete_body)
        dialect->complete_body(body);
    return body;
}

json_t *dialect_begin_body(const struct llm_request *request)
{
    return json_pack("{ss sb}", "model", request->model, "stream", request->stream);
}

json_t *dialect_new_message(const char *role, json_t *content)
{
    json_t *message = json_object();
    json_object_set_new_nocheck(message, "role", json_string_nocheck(role));
    json_object_set_new_nocheck(message, "content", content);
    return message;
}

json_t *dialect_messages_with_system(const struct llm_request *request)
{
    json_t *messages = json_array();
    if (request->system[0])
        json_array_append_new(messages,
                              dialect_new_message("system", json_string_nocheck(request->system)));
    json_array_extend(messages, request->messages);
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
        chat_append_text(out, message);
    }
}
