#include "agent/llm/dialects/anthropic_request.h"

#include "agent/llm/chat_form.h"
#include "common/json_fields.h"

enum {
    MOST_CACHE_MARKS = 4 /* the API refuses more */
};

static json_t *write_media(struct chat_media media)
{
    json_t *source = media.base64[0]
                         ? json_pack("{ss ss% so}", "type", "base64", "media_type", media.type.data,
                                     media.type.length, "data", json_string_nocheck(media.base64))
                         : json_pack("{ss ss}", "type", "url", "url", media.url);
    return json_pack("{ss so}", "type", media.is_image ? "image" : "document", "source", source);
}

/* The API rejects an empty block. Gives the new one, borrowed, or NULL. */
static json_t *append_text(json_t *blocks, json_t *text)
{
    if (json_string_length(text) == 0)
        return NULL;
    json_t *block = json_pack("{ss sO}", "type", "text", "text", text);
    return json_array_append_new(blocks, block) == 0 ? block : NULL;
}

static void append_content(json_t *blocks, const json_t *message)
{
    size_t i = 0;
    const json_t *item = NULL;
    append_text(blocks, json_object_get(message, "content"));
    json_array_foreach (json_object_get(message, "content"), i, item) {
        struct chat_media media = chat_part_media(item);
        if (media.url[0])
            json_array_append_new(blocks, write_media(media));
        else
            chat_copy_member(append_text(blocks, chat_part_text(item)), "cache_control", item,
                             "cache_control");
    }
    json_array_foreach (json_object_get(message, "tool_calls"), i, item) {
        json_array_append_new(
            blocks, json_pack("{ss ss ss so}", "type", "tool_use", "id", field_text(item, "id"),
                              "name", chat_call_name(item), "input", chat_call_arguments(item)));
    }
}

/* Gives its list of blocks, borrowed. */
static json_t *append_message(json_t *messages, const char *role)
{
    json_t *blocks = json_array();
    json_array_append_new(messages, json_pack("{ss so}", "role", role, "content", blocks));
    return blocks;
}

static json_t *write_result(const json_t *message)
{
    return json_pack("{ss ss so}", "type", "tool_result", "tool_use_id",
                     field_text(message, "tool_call_id"), "content", chat_text(message));
}

/* Marks the last block. */
static void add_cache_control(json_t *blocks)
{
    json_object_set_new(json_array_get(blocks, json_array_size(blocks) - 1), "cache_control",
                        json_pack("{ss}", "type", "ephemeral"));
}

/* The results of one answer's calls go in one message. */
static json_t *write_messages(const struct llm_request *request)
{
    json_t *messages = json_array();
    json_t *blocks = NULL;
    bool follows_result = false;
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (request->messages, i, message) {
        if (chat_is_system(message))
            continue;
        bool is_result = field_is(message, "role", "tool");
        if (!is_result || !follows_result)
            blocks = append_message(messages, is_result ? "user" : field_text(message, "role"));
        if (is_result)
            json_array_append_new(blocks, write_result(message));
        else
            append_content(blocks, message);
        follows_result = is_result;
    }
    if (request->caches_messages)
        add_cache_control(blocks);
    return messages;
}

/* A lone block of text is sent as a string, which every server of this API takes. */
static void shorten_plain_messages(const json_t *messages)
{
    size_t i = 0;
    json_t *message = NULL;
    json_array_foreach (messages, i, message) {
        const json_t *blocks = json_object_get(message, "content");
        const json_t *first = json_array_get(blocks, 0);
        if (json_array_size(blocks) == 1 && !field_is_set(first, "cache_control"))
            chat_copy_member(message, "content", first, "text");
    }
}

static json_t *write_system(const struct llm_request *request)
{
    json_t *blocks = json_array();
    size_t i = 0;
    const json_t *message = NULL;
    json_t *messages = dialect_messages_with_system(request);
    json_array_foreach (messages, i, message) {
        if (chat_is_system(message))
            append_content(blocks, message);
    }
    json_decref(messages);
    if (request->caches_system)
        add_cache_control(blocks);
    return blocks;
}

static void collect_marked(json_t *marked, const json_t *blocks)
{
    size_t i = 0;
    json_t *block = NULL;
    json_array_foreach (blocks, i, block) {
        if (field_is_set(block, "cache_control"))
            json_array_append(marked, block);
        collect_marked(marked, json_object_get(block, "content"));
    }
}

/* A file's marks and ours may be too many together. Those of the earliest messages go first, since
 * a later mark covers all before it. The tools are shared between requests, and keep theirs. */
static void limit_cache_marks(const json_t *body)
{
    json_t *marked = json_array();
    collect_marked(marked, json_object_get(body, "messages"));
    collect_marked(marked, json_object_get(body, "system"));
    size_t removable = json_array_size(marked);
    collect_marked(marked, json_object_get(body, "tools"));
    for (size_t i = 0; i < removable && json_array_size(marked) - i > MOST_CACHE_MARKS; i++)
        json_object_del(json_array_get(marked, i), "cache_control");
    json_decref(marked);
}

json_t *anthropic_write_body(const struct llm_request *request)
{
    json_t *body = dialect_begin_body(request);
    json_t *messages = write_messages(request);
    json_t *system = write_system(request);
    shorten_plain_messages(messages);
    field_set_integer(body, "max_tokens", request->output_tokens);
    json_object_set_new(body, "messages", messages);
    if (json_array_size(system) > 0)
        json_object_set(body, "system", system);
    json_decref(system);
    limit_cache_marks(body);
    return body;
}

json_t *anthropic_write_vertex_body(const struct llm_request *request)
{
    json_t *body = anthropic_write_body(request);
    json_object_del(body, "model");
    field_set_text(body, "anthropic_version", "vertex-2023-10-16");
    return body;
}

void anthropic_complete_body(json_t *body)
{
    limit_cache_marks(body);
    /* The switch for parallel calls is a member of the tool choice, which needs a type beside it.
     */
    json_t *choice = json_object_get(body, "tool_choice");
    if (choice && !field_is_set(choice, "type"))
        field_set_text(choice, "type", "auto");
    if (field_is(choice, "type", "none"))
        json_object_del(choice, "disable_parallel_tool_use");
}

/* A tool with a name beside its type is one of Anthropic's own, such as its web search. */
static json_t *translate_tool(json_t *tool)
{
    const json_t *function = json_object_get(tool, "function");
    if (!function)
        return field_is_set(tool, "name") ? json_incref(tool) : NULL;
    json_t *translated = json_pack("{ss s{ss}}", "name", field_text(function, "name"),
                                   "input_schema", "type", "object");
    chat_copy_member(translated, "description", function, "description");
    json_object_update(json_object_get(translated, "input_schema"),
                       json_object_get(function, "parameters"));
    if (field_flag(function, "strict"))
        field_set_flag(translated, "strict", true);
    chat_copy_member(translated, "cache_control", tool, "cache_control");
    return translated;
}

static json_t *translate_tools(json_t *tools)
{
    return chat_translate_each(tools, translate_tool);
}

static json_t *translate_tool_choice(json_t *choice)
{
    static const char *const types[] = {[TOOLS_AUTO] = "auto",
                                        [TOOLS_NONE] = "none",
                                        [TOOLS_REQUIRED] = "any",
                                        [TOOLS_NAMED] = "tool"};
    enum tool_choice kind = chat_tool_choice(choice);
    if (kind == TOOLS_OTHER)
        return NULL;
    return json_pack("{ss ss*}", "type", types[kind], "name",
                     kind == TOOLS_NAMED ? chat_call_name(choice) : NULL);
}

static json_t *translate_parallel_calls(json_t *is_allowed)
{
    return json_is_false(is_allowed) ? json_true() : NULL;
}

static json_t *translate_response_format(json_t *format)
{
    return json_pack("{ss sO}", "type", "json_schema", "schema", chat_response_schema(format));
}

const struct field_rule ANTHROPIC_FIELD_RULES[] = {
    {"tools", "tools", translate_tools},
    {"tool_choice", "tool_choice", translate_tool_choice},
    {"parallel_tool_calls", "tool_choice.disable_parallel_tool_use", translate_parallel_calls},
    {"response_format", "output_config.format", translate_response_format},
    {"reasoning_effort", "output_config.effort", chat_common_effort},
    {"stop", "stop_sequences", chat_stop_list},
    {"user", "metadata.user_id", NULL},
    {"temperature", "temperature", NULL},
    {"top_p", "top_p", NULL},
    {"top_k", "top_k", NULL},

    /* Its own, from a file of its requests. */
    {"metadata", "metadata", NULL},
    {"output_config", "output_config", NULL},
    {"service_tier", "service_tier", NULL},
    {"stop_sequences", "stop_sequences", NULL},
    {"thinking", "thinking", NULL},
    {0},
};
