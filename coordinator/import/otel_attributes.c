#include "coordinator/import/otel_attributes.h"

#include <stdio.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/import/row.h"

static json_t *object_of_pairs(const json_t *pairs);

/* OTLP wraps each value in an object whose one key is its type. A whole number may be a text. */
static json_t *plain_value(json_t *typed)
{
    json_t *inner = json_object_iter_value(json_object_iter(typed));
    const json_t *values = json_object_get(inner, "values");
    if (field_is_set(typed, "kvlistValue"))
        return object_of_pairs(values);
    if (!field_is_set(typed, "arrayValue"))
        return inner ? json_incref(inner) : json_null();
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(values); i++)
        json_array_append_new(list, plain_value(json_array_get(values, i)));
    return list;
}

static json_t *object_of_pairs(const json_t *pairs)
{
    json_t *object = json_object();
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        json_object_set_new(object, field_text(pair, "key"),
                            plain_value(json_object_get(pair, "value")));
    }
    return object;
}

json_t *otel_attributes_of(const json_t *span)
{
    json_t *attributes = json_object_get(span, "attributes");
    return json_is_object(attributes) ? json_incref(attributes) : object_of_pairs(attributes);
}

json_t *otel_attributes_take(const json_t *attributes, const char *const *names,
                             enum field_role role, struct reading *reading)
{
    for (; *names; names++) {
        json_t *value = json_object_get(attributes, *names);
        if (row_is_value(value)) {
            reading_note_field(reading, role, *names);
            return value;
        }
    }
    return NULL;
}

/* The caller owns the result. A part of any other type stays as it is. */
static json_t *convert_part(json_t *part)
{
    json_t *id = json_object_get(part, "id");
    json_t *content = json_object_get(part, "content");
    json_t *media_type = json_object_get(part, "mime_type");
    json_t *name = json_object_get(part, "name");
    if (field_is(part, "type", "text") && content)
        return json_pack("{ss sO}", "type", "text", "text", content);
    if (field_is(part, "type", "tool_call"))
        return json_pack("{ss sO* sO* sO*}", "type", "tool_use", "id",
                         json_is_string(id) ? id : name, "name", name, "input",
                         json_object_get(part, "arguments"));
    if (field_is(part, "type", "tool_call_response"))
        return json_pack(
            "{s{sO* sO*}}", "functionResponse", "id", json_is_string(id) ? id : name, "response",
            json_object_get(part, field_is_set(part, "response") ? "response" : "result"));
    if (field_is(part, "type", "blob"))
        return json_pack("{s{sO* sO*}}", "inlineData", "mimeType", media_type, "data", content);
    if (field_is(part, "type", "uri") && field_is(part, "modality", "image"))
        return json_pack("{ss sO*}", "type", "image", "url", json_object_get(part, "uri"));
    return json_incref(part);
}

static json_t *convert_parts(const json_t *parts)
{
    json_t *converted = json_array();
    for (size_t i = 0; i < json_array_size(parts); i++)
        json_array_append_new(converted, convert_part(json_array_get(parts, i)));
    return converted;
}

/* A lone text becomes a plain one, as its sender most likely wrote it. */
static void convert_message(json_t *message)
{
    if (!json_is_array(json_object_get(message, "parts")))
        return;
    json_t *parts = convert_parts(json_object_get(message, "parts"));
    json_t *text = json_object_get(json_array_get(parts, 0), "text");
    json_object_del(message, "parts");
    json_object_del(message, "finish_reason");
    json_object_set(message, "content",
                    json_array_size(parts) == 1 && json_is_string(text) ? text : parts);
    json_decref(parts);
}

static json_t *member_of(const json_t *attributes, const char *owner, const char *member)
{
    char name[2 * NAME_BYTES];
    snprintf(name, sizeof name, "%s.%s", owner, member);
    return json_object_get(attributes, name);
}

/* Some instrumentations put "function." before a call's name and arguments. */
static json_t *numbered_call(const json_t *attributes, const char *message, size_t index)
{
    char call[NAME_BYTES];
    snprintf(call, sizeof call, "%.30s.tool_calls.%zu", message, index);
    bool is_nested = member_of(attributes, call, "function.name") != NULL;
    json_t *name = member_of(attributes, call, is_nested ? "function.name" : "name");
    json_t *id = member_of(attributes, call, "id");
    if (!name)
        return NULL;
    return json_pack("{sO ss s{sO sO*}}", "id", id ? id : name, "type", "function", "function",
                     "name", name, "arguments",
                     member_of(attributes, call, is_nested ? "function.arguments" : "arguments"));
}

/* A list of parts is written as JSON text. */
static json_t *numbered_content(json_t *content)
{
    json_t *parsed = log_value_parsed(content);
    if (field_is_set(json_array_get(parsed, 0), "type"))
        return parsed;
    json_decref(parsed);
    return content ? json_incref(content) : json_string("");
}

/* NULL past the last. */
static json_t *numbered_message(const json_t *attributes, size_t index)
{
    char owner[NAME_BYTES];
    snprintf(owner, sizeof owner, "gen_ai.prompt.%zu", index);
    const char *role = json_string_value(member_of(attributes, owner, "role"));
    json_t *content = member_of(attributes, owner, "content");
    if (!role && !content)
        return NULL;
    json_t *message =
        json_pack("{ss so sO*}", "role", role ? role : "user", "content", numbered_content(content),
                  "tool_call_id", member_of(attributes, owner, "tool_call_id"));
    json_t *calls = json_array();
    while (json_array_append_new(calls, numbered_call(attributes, owner, json_array_size(calls))) ==
           0)
        json_object_set(message, "tool_calls", calls);
    json_decref(calls);
    return message;
}

static json_t *numbered_tool(const json_t *attributes, size_t index)
{
    char owner[NAME_BYTES];
    snprintf(owner, sizeof owner, "llm.request.functions.%zu", index);
    json_t *name = member_of(attributes, owner, "name");
    if (!name)
        return NULL;
    return json_pack("{sO sO* so*}", "name", name, "description",
                     member_of(attributes, owner, "description"), "parameters",
                     log_value_parsed(member_of(attributes, owner, "parameters")));
}

/* The caller owns the list. */
static json_t *list_numbered(const json_t *attributes, json_t *(*item)(const json_t *, size_t))
{
    json_t *list = json_array();
    for (json_t *next = item(attributes, 0); next; next = item(attributes, json_array_size(list)))
        json_array_append_new(list, next);
    return list;
}

static void take_numbered_prompt(const json_t *attributes, struct log_prompt *prompt,
                                 struct reading *reading)
{
    json_t *messages = list_numbered(attributes, numbered_message);
    json_t *tools = list_numbered(attributes, numbered_tool);
    if (!log_prompt_has_text(prompt) && json_array_size(messages) > 0) {
        log_prompt_add(prompt, messages);
        reading_note_field(reading, ROLE_PROMPT, "gen_ai.prompt.N");
    }
    if (json_array_size(tools) > 0)
        reading_note_field(reading, ROLE_REQUEST_FIELDS, "llm.request.functions.N");
    log_prompt_set_field(prompt, "tools", tools);
    json_decref(messages);
    json_decref(tools);
}

static void take_system(const json_t *attributes, struct log_prompt *prompt,
                        struct reading *reading)
{
    static const char *const names[] = {"gen_ai.system_instructions", NULL};
    json_t *given = otel_attributes_take(attributes, names, ROLE_SYSTEM, reading);
    json_t *parsed = log_value_parsed(given);
    json_t *parts = convert_parts(parsed);
    log_prompt_set_system(prompt, json_is_array(parsed) ? parts : given);
    json_decref(parts);
    json_decref(parsed);
}

void otel_attributes_take_prompt(const json_t *attributes, struct log_prompt *prompt,
                                 struct reading *reading)
{
    static const char *const message_names[] = {"gen_ai.input.messages", "gen_ai.prompt", NULL};
    static const char *const tool_names[] = {"gen_ai.tool.definitions", NULL};
    log_prompt_add(prompt, otel_attributes_take(attributes, message_names, ROLE_PROMPT, reading));
    for (size_t i = 0; i < json_array_size(prompt->messages); i++)
        convert_message(json_array_get(prompt->messages, i));
    take_system(attributes, prompt, reading);
    log_prompt_set_field(
        prompt, "tools",
        otel_attributes_take(attributes, tool_names, ROLE_REQUEST_FIELDS, reading));
    take_numbered_prompt(attributes, prompt, reading);
}
