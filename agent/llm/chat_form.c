#include "agent/llm/chat_form.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/text.h"

bool chat_is_system(const json_t *message)
{
    return field_is(message, "role", "system") || field_is(message, "role", "developer");
}

json_t *chat_part_text(const json_t *part)
{
    return json_object_get(part, field_is(part, "type", "refusal") ? "refusal" : "text");
}

static void append_string(struct buffer *out, const json_t *string)
{
    if (json_is_string(string))
        buffer_append(out, json_string_value(string), json_string_length(string));
}

void chat_append_text(struct buffer *out, const json_t *message)
{
    size_t i = 0;
    const json_t *part = NULL;
    const json_t *content = json_object_get(message, "content");
    append_string(out, content);
    json_array_foreach (content, i, part)
        append_string(out, chat_part_text(part));
}

json_t *chat_text(const json_t *message)
{
    json_t *content = json_object_get(message, "content");
    if (json_is_string(content))
        return json_incref(content);
    struct buffer joined = {0};
    chat_append_text(&joined, message);
    json_t *text = json_stringn_nocheck(buffer_text(&joined), joined.length);
    buffer_fini(&joined);
    return text;
}

struct chat_media chat_part_media(const json_t *part)
{
    static const char scheme[] = "data:";
    const json_t *image = json_object_get(part, "image_url");
    struct chat_media media = {.is_image = image != NULL, .type = span_of(""), .base64 = ""};
    if (image)
        media.url = json_is_string(image) ? json_string_value(image) : field_text(image, "url");
    else
        media.url = field_text(json_object_get(part, "file"), "file_data");
    const char *comma = text_starts_with(media.url, scheme) ? strchr(media.url, ',') : NULL;
    if (comma) {
        const char *type = media.url + strlen(scheme);
        media.type = (struct span){type, strcspn(type, ";,")};
        media.base64 = comma + 1;
    }
    return media;
}

bool chat_has_media(const json_t *message)
{
    size_t i = 0;
    const json_t *part = NULL;
    json_array_foreach (json_object_get(message, "content"), i, part) {
        if (chat_part_media(part).url[0])
            return true;
    }
    return false;
}

const char *chat_call_name(const json_t *call)
{
    return field_text(json_object_get(call, "function"), "name");
}

json_t *chat_call_arguments(const json_t *call)
{
    json_t *arguments = json_object_get(json_object_get(call, "function"), "arguments");
    if (json_is_object(arguments))
        return json_incref(arguments);
    json_t *parsed = json_loads(json_is_string(arguments) ? json_string_value(arguments) : "",
                                JSON_ALLOW_NUL, NULL);
    return parsed ? parsed : json_object();
}

/* Results with no id are in the order of their calls. */
const char *chat_result_name(const json_t *messages, size_t index)
{
    const json_t *result = json_array_get(messages, index);
    for (size_t distance = 1; distance <= index; distance++) {
        const json_t *calls =
            json_object_get(json_array_get(messages, index - distance), "tool_calls");
        const json_t *call = field_is_set(result, "tool_call_id")
                                 ? fields_find(calls, "id", field_text(result, "tool_call_id"))
                                 : json_array_get(calls, distance - 1);
        if (call)
            return chat_call_name(call);
    }
    return field_text(result, "name");
}

enum tool_choice chat_tool_choice(const json_t *choice)
{
    static const char *const words[] = {
        [TOOLS_AUTO] = "auto", [TOOLS_NONE] = "none", [TOOLS_REQUIRED] = "required", NULL};
    if (chat_call_name(choice)[0])
        return TOOLS_NAMED;
    int index = json_is_string(choice) ? text_index(words, json_string_value(choice)) : -1;
    return index < 0 ? TOOLS_OTHER : (enum tool_choice)index;
}

void chat_copy_member(json_t *to, const char *to_key, const json_t *from, const char *from_key)
{
    if (field_is_set(from, from_key))
        json_object_set(to, to_key, json_object_get(from, from_key));
}

json_t *chat_translate_each(json_t *list, json_t *(*translate)(json_t *item))
{
    if (json_array_size(list) == 0)
        return NULL;
    json_t *translated = json_array();
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_array_append_new(translated, translate(json_array_get(list, i))) != 0) {
            json_decref(translated);
            return NULL;
        }
    }
    return translated;
}

json_t *chat_stop_list(json_t *stop)
{
    return json_is_array(stop) ? json_incref(stop) : json_pack("[O]", stop);
}

json_t *chat_common_effort(json_t *effort)
{
    static const char *const levels[] = {"low", "medium", "high", NULL};
    bool is_common = json_is_string(effort) && text_index(levels, json_string_value(effort)) >= 0;
    return is_common ? json_incref(effort) : NULL;
}

json_t *chat_response_schema(const json_t *format)
{
    return json_object_get(json_object_get(format, "json_schema"), "schema");
}
