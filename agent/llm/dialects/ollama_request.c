#include "agent/llm/dialects/ollama_request.h"

#include "agent/llm/chat_form.h"
#include "common/json_fields.h"

static json_t *write_call(json_t *call)
{
    json_t *written = json_pack("{s{ss so}}", "function", "name", chat_call_name(call), "arguments",
                                chat_call_arguments(call));
    chat_copy_member(written, "id", call, "id");
    return written;
}

/* As bare base64, beside the text. */
static json_t *write_images(const json_t *message)
{
    json_t *images = json_array();
    size_t i = 0;
    const json_t *part = NULL;
    json_array_foreach (json_object_get(message, "content"), i, part) {
        struct chat_media media = chat_part_media(part);
        if (media.base64[0])
            json_array_append_new(images, json_string_nocheck(media.base64));
    }
    return images;
}

static json_t *write_message(const json_t *messages, size_t index)
{
    const json_t *message = json_array_get(messages, index);
    const char *role = chat_is_system(message) ? "system" : field_text(message, "role");
    json_t *calls = json_object_get(message, "tool_calls");
    json_t *written = json_pack("{ss so so*}", "role", role, "content", chat_text(message),
                                "tool_calls", chat_translate_each(calls, write_call));
    if (chat_has_media(message))
        json_object_set_new(written, "images", write_images(message));
    if (field_is(message, "role", "tool"))
        field_set_text(written, "tool_name", chat_result_name(messages, index));
    chat_copy_member(written, "tool_call_id", message, "tool_call_id");
    chat_copy_member(written, "thinking", message, "reasoning_content");
    return written;
}

json_t *ollama_write_body(const struct llm_request *request)
{
    json_t *messages = dialect_messages_with_system(request);
    json_t *written = json_array();
    for (size_t i = 0; i < json_array_size(messages); i++)
        json_array_append_new(written, write_message(messages, i));
    json_decref(messages);
    json_t *body = dialect_begin_body(request);
    field_set_integer(field_object(body, "options"), "num_predict", request->output_tokens);
    json_object_set_new(body, "messages", written);
    return body;
}

static json_t *translate_tool(json_t *tool)
{
    return field_is_set(tool, "function") ? json_incref(tool) : NULL;
}

static json_t *translate_tools(json_t *tools)
{
    return chat_translate_each(tools, translate_tool);
}

static json_t *translate_response_format(json_t *format)
{
    return field_is(format, "type", "json_object") ? json_string("json")
                                                   : json_incref(chat_response_schema(format));
}

/* A limit here would override the run's. */
static json_t *translate_options(json_t *options)
{
    return field_is_set(options, "num_predict") ? NULL : json_incref(options);
}

const struct field_rule OLLAMA_FIELD_RULES[] = {
    {"tools", "tools", translate_tools},
    {"response_format", "format", translate_response_format},
    {"reasoning_effort", "think", chat_common_effort},
    {"stop", "options.stop", chat_stop_list},
    {"temperature", "options.temperature", NULL},
    {"top_p", "options.top_p", NULL},
    {"top_k", "options.top_k", NULL},
    {"min_p", "options.min_p", NULL},
    {"seed", "options.seed", NULL},
    {"frequency_penalty", "options.frequency_penalty", NULL},
    {"presence_penalty", "options.presence_penalty", NULL},
    {"logprobs", "logprobs", NULL},
    {"top_logprobs", "top_logprobs", NULL},

    /* Its own, from a file of its requests. */
    {"format", "format", NULL},
    {"keep_alive", "keep_alive", NULL},
    {"options", "options", translate_options},
    {"think", "think", NULL},
    {0},
};
