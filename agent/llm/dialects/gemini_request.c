#include "agent/llm/dialects/gemini_request.h"

#include "agent/llm/chat_form.h"
#include "common/json_fields.h"

/* Gemini 3 rejects a call in the history that has no signature of its own, except with this one. */
static const char FOREIGN_CALL_SIGNATURE[] = "skip_thought_signature_validator";

static void append_text(json_t *parts, json_t *text)
{
    if (json_string_length(text) > 0)
        json_array_append_new(parts, json_pack("{sO}", "text", text));
}

static json_t *write_media(struct chat_media media)
{
    return json_pack("{s{ss% so}}", "inlineData", "mimeType", media.type.data, media.type.length,
                     "data", json_string_nocheck(media.base64));
}

/* NULL if it has none. */
static json_t *own_signature(const json_t *call)
{
    const json_t *google = json_object_get(json_object_get(call, "extra_content"), "google");
    return json_object_get(google, "thought_signature");
}

/* Gemini signs only the first of an answer's calls, and wants them back as it gave them. */
static json_t *write_call(const json_t *call, const json_t *first_call)
{
    json_t *part = json_pack("{s{ss so} sO*}", "functionCall", "name", chat_call_name(call), "args",
                             chat_call_arguments(call), "thoughtSignature", own_signature(call));
    if (!own_signature(call) && !own_signature(first_call))
        field_set_text(part, "thoughtSignature", FOREIGN_CALL_SIGNATURE);
    return part;
}

static json_t *write_result(const json_t *messages, size_t index)
{
    return json_pack("{s{ss s{so}}}", "functionResponse", "name", chat_result_name(messages, index),
                     "response", "output", chat_text(json_array_get(messages, index)));
}

static void append_parts(json_t *parts, const json_t *message)
{
    size_t i = 0;
    const json_t *item = NULL;
    append_text(parts, json_object_get(message, "content"));
    json_array_foreach (json_object_get(message, "content"), i, item) {
        struct chat_media media = chat_part_media(item);
        if (media.url[0])
            json_array_append_new(parts, write_media(media));
        else
            append_text(parts, chat_part_text(item));
    }
    const json_t *calls = json_object_get(message, "tool_calls");
    json_array_foreach (calls, i, item)
        json_array_append_new(parts, write_call(item, json_array_get(calls, 0)));
}

/* Gives its list of parts, borrowed. */
static json_t *append_content(json_t *contents, const json_t *message)
{
    const char *role = field_is(message, "role", "assistant") ? "model" : "user";
    json_t *parts = json_array();
    json_array_append_new(contents, json_pack("{ss so}", "role", role, "parts", parts));
    return parts;
}

/* The results of one answer's calls go in one content. System messages go to `system`. */
static json_t *write_contents(const json_t *messages, json_t *system)
{
    json_t *contents = json_array();
    json_t *results = NULL;
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (messages, i, message) {
        if (chat_is_system(message)) {
            append_parts(system, message);
        } else if (field_is(message, "role", "tool")) {
            results = results ? results : append_content(contents, message);
            json_array_append_new(results, write_result(messages, i));
        } else {
            results = NULL;
            append_parts(append_content(contents, message), message);
        }
    }
    return contents;
}

json_t *gemini_write_body(const struct llm_request *request)
{
    json_t *system = json_array();
    json_t *messages = dialect_messages_with_system(request);
    json_t *body = json_pack("{so}", "contents", write_contents(messages, system));
    json_decref(messages);
    field_set_integer(field_object(body, "generationConfig"), "maxOutputTokens",
                      request->output_tokens);
    if (json_array_size(system) > 0)
        json_object_set(field_object(body, "systemInstruction"), "parts", system);
    json_decref(system);
    return body;
}

/* Its `parameters` takes only a part of JSON Schema. */
static json_t *translate_tool(json_t *tool)
{
    const json_t *function = json_object_get(tool, "function");
    if (!function)
        return NULL;
    json_t *declaration = json_pack("{ss}", "name", field_text(function, "name"));
    chat_copy_member(declaration, "description", function, "description");
    chat_copy_member(declaration, "parametersJsonSchema", function, "parameters");
    return declaration;
}

static json_t *translate_tools(json_t *tools)
{
    return json_pack("[{so}]", "functionDeclarations", chat_translate_each(tools, translate_tool));
}

static json_t *translate_tool_choice(json_t *choice)
{
    static const char *const modes[] = {
        [TOOLS_AUTO] = "AUTO", [TOOLS_NONE] = "NONE", [TOOLS_REQUIRED] = "ANY"};
    enum tool_choice kind = chat_tool_choice(choice);
    if (kind == TOOLS_NAMED)
        return json_pack("{ss s[s]}", "mode", "ANY", "allowedFunctionNames",
                         chat_call_name(choice));
    return kind == TOOLS_OTHER ? NULL : json_pack("{ss}", "mode", modes[kind]);
}

static json_t *translate_response_format(json_t *format)
{
    json_t *schema = chat_response_schema(format);
    if (!schema && !field_is(format, "type", "json_object"))
        return NULL;
    return json_pack("{ss sO*}", "responseMimeType", "application/json", "responseJsonSchema",
                     schema);
}

const struct field_rule GEMINI_FIELD_RULES[] = {
    {"tools", "tools", translate_tools},
    {"tool_choice", "toolConfig.functionCallingConfig", translate_tool_choice},
    {"response_format", "generationConfig", translate_response_format},
    {"reasoning_effort", "generationConfig.thinkingConfig.thinkingLevel", chat_common_effort},
    {"stop", "generationConfig.stopSequences", chat_stop_list},
    {"temperature", "generationConfig.temperature", NULL},
    {"top_p", "generationConfig.topP", NULL},
    {"top_k", "generationConfig.topK", NULL},
    {"seed", "generationConfig.seed", NULL},
    {"frequency_penalty", "generationConfig.frequencyPenalty", NULL},
    {"presence_penalty", "generationConfig.presencePenalty", NULL},
    {"logprobs", "generationConfig.responseLogprobs", NULL},
    {"top_logprobs", "generationConfig.logprobs", NULL},
    {0},
};
