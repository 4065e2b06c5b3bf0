#include "agent/llm/dialects/bedrock_request.h"

#include <string.h>

#include "agent/llm/chat_form.h"
#include "common/json_fields.h"
#include "common/memory.h"

enum {
    MOST_CACHE_POINTS = 4 /* the API refuses more */
};

/* One body's blocks, as they are written. */
struct writer {
    bool marks_cache;
    int documents;
};

/* For a media type. Any other is named by its subtype, as "image/png" and "application/pdf" are. */
static struct span format_of(struct span type)
{
    static const char *const formats[][2] = {
        {"image/jpg", "jpeg"},
        {"text/plain", "txt"},
        {"text/markdown", "md"},
        {"application/msword", "doc"},
        {"application/vnd.ms-excel", "xls"},
        {"application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"},
        {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
        if (span_equals(type, formats[i][0]))
            return span_of(formats[i][1]);
    }
    const char *slash = memchr(type.data, '/', type.length);
    return slash ? span_after(type, (size_t)(slash + 1 - type.data)) : type;
}

/* Each document of a request needs a name of its own, which a file's name may not be fit for. */
static json_t *write_media(struct writer *writer, struct chat_media media)
{
    struct span format = format_of(media.type);
    json_t *fields = json_pack("{ss% s{so}}", "format", format.data, format.length, "source",
                               "bytes", json_string_nocheck(media.base64));
    if (!media.is_image)
        json_object_set_new(fields, "name", json_sprintf("document-%d", ++writer->documents));
    return json_pack("{so}", media.is_image ? "image" : "document", fields);
}

/* The API rejects an empty block. */
static void append_text(json_t *blocks, json_t *text)
{
    if (json_string_length(text) > 0)
        json_array_append_new(blocks, json_pack("{sO}", "text", text));
}

static bool is_cache_point(const json_t *block)
{
    return field_is_set(block, "cachePoint");
}

/* It marks all that comes before it. `control` is a prompt's own mark, in Anthropic's form, or
 * NULL. */
static void append_cache_point(const struct writer *writer, json_t *blocks, const json_t *control)
{
    size_t count = json_array_size(blocks);
    if (!writer->marks_cache || count == 0 || is_cache_point(json_array_get(blocks, count - 1)))
        return;
    json_t *point = json_pack("{ss}", "type", "default");
    chat_copy_member(point, "ttl", control, "ttl");
    json_array_append_new(blocks, json_pack("{so}", "cachePoint", point));
}

static json_t *write_call(const json_t *call)
{
    return json_pack("{s{ss ss so}}", "toolUse", "toolUseId", field_text(call, "id"), "name",
                     chat_call_name(call), "input", chat_call_arguments(call));
}

static json_t *write_result(const json_t *message)
{
    return json_pack("{s{ss s[{so}]}}", "toolResult", "toolUseId",
                     field_text(message, "tool_call_id"), "content", "text", chat_text(message));
}

static void append_blocks(struct writer *writer, json_t *blocks, const json_t *message)
{
    if (field_is(message, "role", "tool")) {
        json_array_append_new(blocks, write_result(message));
        return;
    }
    size_t i = 0;
    const json_t *item = NULL;
    append_text(blocks, json_object_get(message, "content"));
    json_array_foreach (json_object_get(message, "content"), i, item) {
        struct chat_media media = chat_part_media(item);
        if (media.url[0])
            json_array_append_new(blocks, write_media(writer, media));
        else
            append_text(blocks, chat_part_text(item));
        if (field_is_set(item, "cache_control"))
            append_cache_point(writer, blocks, json_object_get(item, "cache_control"));
    }
    json_array_foreach (json_object_get(message, "tool_calls"), i, item)
        json_array_append_new(blocks, write_call(item));
}

/* Borrowed; NULL if there is none. */
static json_t *last_of(const json_t *list)
{
    return json_array_get(list, json_array_size(list) - 1);
}

/* The roles must alternate, so a message joins the one before if that has its role. */
static void append_message(struct writer *writer, json_t *messages, const json_t *message)
{
    const char *role = field_is(message, "role", "assistant") ? "assistant" : "user";
    json_t *last = last_of(messages);
    if (field_is(last, "role", role)) {
        append_blocks(writer, json_object_get(last, "content"), message);
        return;
    }
    json_t *blocks = json_array();
    append_blocks(writer, blocks, message);
    if (json_array_size(blocks) > 0)
        json_array_append_new(messages, json_pack("{ss sO}", "role", role, "content", blocks));
    json_decref(blocks);
}

/* Goes from the last block to the first, and removes the cache points that there is no room for. */
static void keep_last_cache_points(json_t *blocks, int *room)
{
    for (size_t i = json_array_size(blocks); i > 0; i--) {
        if (!is_cache_point(json_array_get(blocks, i - 1)))
            continue;
        if (*room > 0)
            (*room)--;
        else
            json_array_remove(blocks, i - 1);
    }
}

/* A file's marks and ours may be too many together. Those of the earliest messages go first, since
 * a later mark covers all before it. */
static void limit_cache_points(json_t *system, const json_t *messages)
{
    int room = MOST_CACHE_POINTS;
    keep_last_cache_points(system, &room);
    for (size_t i = json_array_size(messages); i > 0; i--)
        keep_last_cache_points(json_object_get(json_array_get(messages, i - 1), "content"), &room);
}

static json_t *write_tool(const char *name)
{
    return json_pack("{s{ss s{s{ss}}}}", "toolSpec", "name", name, "inputSchema", "json", "type",
                     "object");
}

/* The API refuses a history with tool calls unless the request has tools. So where the prompt gives
 * none, those that were called are declared, by their names alone. */
static void declare_called_tools(json_t *body, const json_t *messages)
{
    json_t *declared = json_object();
    json_t *tools = json_array();
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *calls = json_object_get(json_array_get(messages, i), "tool_calls");
        for (size_t j = 0; j < json_array_size(calls); j++) {
            const char *name = chat_call_name(json_array_get(calls, j));
            if (!field_flag(declared, name))
                json_array_append_new(tools, write_tool(name));
            field_set_flag(declared, name, true);
        }
    }
    if (json_array_size(tools) > 0)
        json_object_set(field_object(body, "toolConfig"), "tools", tools);
    json_decref(tools);
    json_decref(declared);
}

json_t *bedrock_write_body(const struct llm_request *request)
{
    struct writer writer = {.marks_cache = (request->caches_system || request->caches_messages) &&
                                           !request->quirks.rejects_cache_marks};
    json_t *system = json_array();
    json_t *messages = json_array();
    json_t *given = dialect_messages_with_system(request);
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (given, i, message) {
        if (chat_is_system(message))
            append_blocks(&writer, system, message);
        else
            append_message(&writer, messages, message);
    }
    json_decref(given);
    if (request->caches_system)
        append_cache_point(&writer, system, NULL);
    if (request->caches_messages)
        append_cache_point(&writer, json_object_get(last_of(messages), "content"), NULL);
    limit_cache_points(system, messages);

    json_t *body = json_pack("{so}", "messages", messages);
    if (json_array_size(system) > 0)
        json_object_set(body, "system", system);
    json_decref(system);
    field_set_integer(field_object(body, "inferenceConfig"), "maxTokens", request->output_tokens);
    if (json_array_size(json_object_get(request->fields, "tools")) == 0)
        declare_called_tools(body, request->messages);
    return body;
}

/* The API rejects an empty description. */
static json_t *translate_tool(json_t *tool)
{
    const json_t *function = json_object_get(tool, "function");
    if (!function)
        return NULL;
    json_t *translated = write_tool(field_text(function, "name"));
    json_t *specification = json_object_get(translated, "toolSpec");
    json_object_update(json_object_get(json_object_get(specification, "inputSchema"), "json"),
                       json_object_get(function, "parameters"));
    if (field_text(function, "description")[0])
        chat_copy_member(specification, "description", function, "description");
    if (field_flag(function, "strict"))
        field_set_flag(specification, "strict", true);
    return translated;
}

static json_t *translate_tools(json_t *tools)
{
    return chat_translate_each(tools, translate_tool);
}

/* "auto" is the default, and so is not sent. The API has no way to say "none". */
static json_t *translate_tool_choice(json_t *choice)
{
    enum tool_choice kind = chat_tool_choice(choice);
    if (kind == TOOLS_NAMED)
        return json_pack("{s{ss}}", "tool", "name", chat_call_name(choice));
    return kind == TOOLS_REQUIRED ? json_pack("{s{}}", "any") : NULL;
}

/* The schema goes as a text. */
static json_t *translate_response_format(json_t *format)
{
    const json_t *schema = chat_response_schema(format);
    if (!schema)
        return NULL;
    struct buffer text = {0};
    buffer_append_json(&text, schema);
    json_t *definition = json_pack("{ss}", "schema", buffer_text(&text));
    buffer_fini(&text);
    chat_copy_member(definition, "name", json_object_get(format, "json_schema"), "name");
    return json_pack("{ss s{so}}", "type", "json_schema", "structure", "jsonSchema", definition);
}

const struct field_rule BEDROCK_FIELD_RULES[] = {
    {"tools", "toolConfig.tools", translate_tools},
    {"tool_choice", "toolConfig.toolChoice", translate_tool_choice},
    {"response_format", "outputConfig.textFormat", translate_response_format},
    {"stop", "inferenceConfig.stopSequences", chat_stop_list},
    {"temperature", "inferenceConfig.temperature", NULL},
    {"top_p", "inferenceConfig.topP", NULL},

    /* Anthropic's, from a file of its requests. */
    {"stop_sequences", "inferenceConfig.stopSequences", NULL},
    {"thinking", "additionalModelRequestFields.thinking", NULL},
    {0},
};
