#include "coordinator/import/log_prompt.h"

#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "coordinator/import/json_values.h"
#include "coordinator/import/row.h"

enum {
    BYTES_PER_TOKEN = 4,
    MEDIA_BYTES = 1500 * BYTES_PER_TOKEN
};

json_t *log_value_parsed(json_t *value)
{
    const char *text = json_string_value(value);
    if (!text || (text[0] != '[' && text[0] != '{'))
        return json_incref(value);
    struct buffer mended = {0};
    buffer_append_text(&mended, text);
    json_values_mend_surrogates(&mended);
    json_t *parsed = json_loads(mended.data, 0, NULL);
    buffer_fini(&mended);
    return parsed ? parsed : json_incref(value);
}

static bool is_message(const json_t *value)
{
    return field_is_set(value, "role") || field_is_set(value, "parts") ||
           (field_is_set(value, "type") && field_is_set(value, "call_id"));
}

static bool is_redacted(const char *text)
{
    return text_equals(text, "redacted-by-litellm") || text_equals(text, "__REDACTED__");
}

/* Messages that an exporter cut short, or that Python printed. */
static bool is_broken_list(const char *text)
{
    return text_starts_with(text, "[{\"") || text_starts_with(text, "[{'");
}

static void add_message(struct log_prompt *prompt, json_t *message)
{
    if (!prompt->messages)
        prompt->messages = json_array();
    if (!is_redacted(field_text(message, "content")))
        json_array_append(prompt->messages, message);
}

/* The texts of several columns make one message. */
static void add_text(struct log_prompt *prompt, const char *text)
{
    size_t count = json_array_size(prompt->messages);
    const json_t *last = json_array_get(prompt->messages, count - 1);
    const char *before = field_is(last, "role", "user") ? field_text(last, "content") : "";
    json_t *message =
        json_pack("{ss ss++}", "role", "user", "content", before, before[0] ? "\n\n" : "", text);
    if (before[0])
        json_array_remove(prompt->messages, count - 1);
    add_message(prompt, message);
    json_decref(message);
}

/* NULL if the value is no request. */
static json_t *messages_of_request(const json_t *value)
{
    static const char *const keys[] = {"messages", "contents", "input", "prompt"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (field_is_set(value, keys[i]))
            return json_object_get(value, keys[i]);
    }
    return NULL;
}

static void add_request(struct log_prompt *prompt, const json_t *request)
{
    static const char *const system_keys[] = {"system", "instructions", "systemInstruction"};
    log_prompt_add(prompt, messages_of_request(request));
    for (size_t i = 0; i < ARRAY_LENGTH(system_keys); i++)
        log_prompt_set_system(prompt, json_object_get(request, system_keys[i]));
    log_prompt_set_fields(prompt, request);
}

void log_prompt_add(struct log_prompt *prompt, json_t *value)
{
    json_t *parsed = log_value_parsed(value);
    const char *text = json_string_value(value);
    if (is_message(json_array_get(parsed, 0))) {
        for (size_t i = 0; i < json_array_size(parsed); i++)
            add_message(prompt, json_array_get(parsed, i));
    } else if (is_message(parsed)) {
        add_message(prompt, parsed);
    } else if (messages_of_request(parsed)) {
        add_request(prompt, parsed);
    } else if (text && row_is_value(parsed) && !(parsed == value && is_broken_list(text))) {
        add_text(prompt, text);
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++)
            log_prompt_add(prompt, json_array_get(value, i));
    }
    json_decref(parsed);
}

void log_prompt_set_system(struct log_prompt *prompt, json_t *value)
{
    if (!prompt->system && row_is_value(value))
        prompt->system = json_incref(value);
}

void log_prompt_set_field(struct log_prompt *prompt, const char *name, json_t *value)
{
    json_t *parsed = log_value_parsed(value);
    bool is_usable =
        text_equals(name, "tools") ? json_array_size(parsed) > 0 : row_is_value(parsed);
    if (is_usable && !prompt->fields)
        prompt->fields = json_object();
    if (is_usable && !field_is_set(prompt->fields, name))
        json_object_set(prompt->fields, name, parsed);
    json_decref(parsed);
}

void log_prompt_set_fields(struct log_prompt *prompt, const json_t *parameters)
{
    static const char *const names[] = {"tools", "tool_choice", "response_format"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        log_prompt_set_field(prompt, names[i], json_object_get(parameters, names[i]));
}

bool log_prompt_has_text(const struct log_prompt *prompt)
{
    return json_array_size(prompt->messages) > 0;
}

void log_prompt_fini(struct log_prompt *prompt)
{
    json_decref(prompt->messages);
    json_decref(prompt->system);
    json_decref(prompt->fields);
    *prompt = (struct log_prompt){0};
}

static bool is_media(struct span text)
{
    return text.length > MEDIA_BYTES && !memchr(text.data, ' ', MEDIA_BYTES) &&
           (text_starts_with(text.data, "data:") ||
            !text.data[strspn(text.data, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                         "0123456789+/=")]);
}

void log_value_visit(const json_t *value, const struct text_visitor *visitor)
{
    /* These change between two requests with the same text, as a cache mark moves on. */
    static const char *const ignored_keys[] = {"type", "cache_control", NULL};
    struct span text = {json_string_value(value), json_string_length(value)};
    if (text.length > 0)
        visitor->visit(visitor->owner, text, is_media(text) ? MEDIA_BYTES : text.length);
    for (size_t i = 0; i < json_array_size(value); i++)
        log_value_visit(json_array_get(value, i), visitor);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member) {
        if (text_index(ignored_keys, key) < 0)
            log_value_visit(member, visitor);
    }
}

void log_prompt_visit(const struct log_prompt *prompt, const struct text_visitor *visitor)
{
    log_value_visit(json_object_get(prompt->fields, "tools"), visitor);
    log_value_visit(prompt->system, visitor);
    log_value_visit(prompt->messages, visitor);
}

static void count_bytes(void *total, struct span text, size_t bytes)
{
    (void)text;
    *(int64_t *)total += (int64_t)bytes;
}

static int32_t tokens_in(int64_t bytes)
{
    return (int32_t)least(MAX_TOKENS, (bytes + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN);
}

int32_t log_value_estimate_tokens(const json_t *value)
{
    int64_t bytes = 0;
    log_value_visit(value, &(struct text_visitor){count_bytes, &bytes});
    return tokens_in(bytes);
}

int32_t log_prompt_estimate_tokens(const struct log_prompt *prompt)
{
    int64_t bytes = 0;
    log_prompt_visit(prompt, &(struct text_visitor){count_bytes, &bytes});
    return tokens_in(bytes);
}
