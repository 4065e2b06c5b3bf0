#include "agent/llm/dialects/responses_request.h"

#include "agent/llm/chat_form.h"
#include "common/json_fields.h"

static json_t *write_part(json_t *part)
{
    struct chat_media media = chat_part_media(part);
    if (!media.url[0])
        return json_pack("{ss sO}", "type", "input_text", "text", chat_part_text(part));
    if (!media.is_image) {
        json_t *file = json_pack("{ss ss}", "type", "input_file", "filename", "document");
        json_object_update(file, json_object_get(part, "file"));
        return file;
    }
    json_t *image = json_pack("{ss so ss}", "type", "input_image", "image_url",
                              json_string_nocheck(media.url), "detail", "auto");
    chat_copy_member(image, "detail", json_object_get(part, "image_url"), "detail");
    return image;
}

static json_t *write_call(const json_t *call)
{
    json_t *item =
        json_pack("{ss ss ss ss}", "type", "function_call", "call_id", field_text(call, "id"),
                  "name", chat_call_name(call), "arguments", "{}");
    chat_copy_member(item, "arguments", json_object_get(call, "function"), "arguments");
    return item;
}

/* Each call and each result is an item of its own. */
static void append_items(json_t *input, const json_t *message)
{
    if (field_is(message, "role", "tool")) {
        json_array_append_new(input, json_pack("{ss ss so}", "type", "function_call_output",
                                               "call_id", field_text(message, "tool_call_id"),
                                               "output", chat_text(message)));
        return;
    }
    const json_t *calls = json_object_get(message, "tool_calls");
    json_t *content = chat_has_media(message)
                          ? chat_translate_each(json_object_get(message, "content"), write_part)
                          : chat_text(message);
    /* OpenAI assumes the type; llama.cpp needs it on an assistant's message. */
    if (json_array_size(calls) == 0 || json_string_length(content) > 0)
        json_array_append_new(input, json_pack("{ss sO ss}", "role", field_text(message, "role"),
                                               "content", content, "type", "message"));
    json_decref(content);
    for (size_t i = 0; i < json_array_size(calls); i++)
        json_array_append_new(input, write_call(json_array_get(calls, i)));
}

json_t *responses_write_body(const struct llm_request *request)
{
    json_t *messages = dialect_messages_with_system(request);
    json_t *input = json_array();
    for (size_t i = 0; i < json_array_size(messages); i++)
        append_items(input, json_array_get(messages, i));
    json_decref(messages);
    json_t *body = dialect_begin_body(request);
    field_set_flag(body, "store", false);
    field_set_integer(body, "max_output_tokens", request->output_tokens);
    json_object_set_new(body, "input", input);
    return body;
}

/* The chat API keeps an object's details under the name of its type, and this API beside it. */
static json_t *flatten(json_t *value)
{
    const char *type = field_text(value, "type");
    json_t *details = json_object_get(value, type);
    if (!json_is_object(details))
        return json_incref(value);
    json_t *flat = json_pack("{ss}", "type", type);
    json_object_update(flat, details);
    return flat;
}

static json_t *translate_tool(json_t *tool)
{
    json_t *flat = flatten(tool);
    /* Here a function is strict unless it says otherwise. */
    if (flat != tool && field_is(flat, "type", "function") && !field_is_set(flat, "strict"))
        field_set_flag(flat, "strict", false);
    if (flat != tool && field_is_set(flat, "format"))
        json_object_set_new(flat, "format", flatten(json_object_get(flat, "format")));
    return flat;
}

static json_t *translate_tools(json_t *tools)
{
    return chat_translate_each(tools, translate_tool);
}

static json_t *translate_tool_choice(json_t *choice)
{
    json_t *flat = flatten(choice);
    if (flat != choice && field_is_set(flat, "tools"))
        json_object_set_new(flat, "tools",
                            chat_translate_each(json_object_get(flat, "tools"), flatten));
    return flat;
}

const struct field_rule RESPONSES_FIELD_RULES[] = {
    {"tools", "tools", translate_tools},
    {"tool_choice", "tool_choice", translate_tool_choice},
    {"response_format", "text.format", flatten},
    {"reasoning_effort", "reasoning.effort", NULL},
    {"verbosity", "text.verbosity", NULL},
    {"parallel_tool_calls", "parallel_tool_calls", NULL},
    {"temperature", "temperature", NULL},
    {"top_p", "top_p", NULL},
    {"top_logprobs", "top_logprobs", NULL},
    {"metadata", "metadata", NULL},
    {"prompt_cache_key", "prompt_cache_key", NULL},
    {"prompt_cache_retention", "prompt_cache_retention", NULL},
    {"safety_identifier", "safety_identifier", NULL},
    {"service_tier", "service_tier", NULL},
    {"store", "store", NULL},
    {"user", "user", NULL},

    /* Its own, from a file of its requests. */
    {"include", "include", NULL},
    {"instructions", "instructions", NULL},
    {"max_tool_calls", "max_tool_calls", NULL},
    {"reasoning", "reasoning", NULL},
    {"truncation", "truncation", NULL},
    {0},
};
