/* Checks that each target's API can carry all that the given prompts hold, and notes in the plan if
 * agents must translate them. */
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/plan/conversation_script.h"
#include "common/text.h"
#include "coordinator/spec/compile_target.h"

/* One target, and what it has met in the prompts so far. */
struct carrier {
    const struct api *api;
    unsigned carries;
    bool translates;
    struct error refused; /* what it cannot carry */
};

static bool carry(struct carrier *carrier, enum prompt_content content, const char *what)
{
    carrier->translates |= carrier->carries != CONTENT_ANY;
    return (carrier->carries & content) || FAIL(&carrier->refused, "%s", what);
}

static bool carry_other(struct carrier *carrier, const char *what, const char *name)
{
    struct error described;
    error_set(&described, "%s `%.40s`", what, name);
    return carry(carrier, CONTENT_OTHER, described.text);
}

static bool is_base64_url(const char *url)
{
    const char *marker = text_starts_with(url, "data:") ? strstr(url, ";base64,") : NULL;
    return marker && marker < strchr(url, ',');
}

static bool check_image(struct carrier *carrier, const json_t *image)
{
    const char *url = json_is_string(image) ? json_string_value(image) : field_text(image, "url");
    if (is_base64_url(url))
        return carry(carrier, CONTENT_IMAGE_DATA, "an image");
    if (!url[0] || text_starts_with(url, "data:"))
        return carry(carrier, CONTENT_OTHER, "an image that is neither base64 nor a URL");
    return carry(carrier, CONTENT_IMAGE_URL, "an image given by its URL");
}

static bool check_part(struct carrier *carrier, const json_t *part, const char *role)
{
    const char *type = field_text(part, "type");
    const char *document = field_text(json_object_get(part, "file"), "file_data");
    if (text_equals(type, "text") || text_equals(type, "refusal"))
        return true;
    if (!text_equals(type, "image_url") && !is_base64_url(document))
        return carry_other(carrier, "a part of the type", type);
    if (!text_equals(role, "user"))
        return carry_other(carrier, "an image or a document in a message of the role", role);
    if (document[0])
        return carry(carrier, CONTENT_DOCUMENT_DATA, "a document");
    return check_image(carrier, json_object_get(part, "image_url"));
}

static bool arguments_are_an_object(const json_t *function)
{
    const char *text = field_text(function, "arguments");
    json_t *parsed = json_loads(text, JSON_ALLOW_NUL, NULL);
    bool is_object = !text[0] || json_is_object(parsed);
    json_decref(parsed);
    return is_object;
}

static bool check_call(struct carrier *carrier, const json_t *call)
{
    const json_t *function = json_object_get(call, "function");
    if (!carry(carrier, CONTENT_TOOL_MESSAGES, "a tool call"))
        return false;
    if (!function)
        return carry_other(carrier, "a tool call of the type", field_text(call, "type"));
    if (!field_text(call, "id")[0] &&
        !carry(carrier, CONTENT_UNPAIRED_CALL, "a tool call with no `id`"))
        return false;
    return arguments_are_an_object(function) ||
           carry(carrier, CONTENT_LOOSE_ARGUMENTS,
                 "a tool call whose arguments are no JSON object");
}

static bool check_role(struct carrier *carrier, const json_t *message)
{
    const char *role = field_text(message, "role");
    if (field_is_set(message, "function_call"))
        return carry_other(carrier, "a message with a", "function_call");
    if (text_equals(role, "user") || text_equals(role, "assistant"))
        return true;
    if (text_equals(role, "system") || text_equals(role, "developer"))
        return carry(carrier, CONTENT_LATE_SYSTEM, "a system message among the others");
    if (!text_equals(role, "tool"))
        return carry_other(carrier, "a message of the role", role);
    return carry(carrier, CONTENT_TOOL_MESSAGES, "a tool's result") &&
           (field_text(message, "tool_call_id")[0] ||
            carry(carrier, CONTENT_UNPAIRED_CALL, "a tool's result with no `tool_call_id`"));
}

static bool check_message(struct carrier *carrier, const json_t *message)
{
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (json_object_get(message, "content"), i, item) {
        if (!check_part(carrier, item, field_text(message, "role")))
            return false;
    }
    json_array_foreach (json_object_get(message, "tool_calls"), i, item) {
        if (!check_call(carrier, item))
            return false;
    }
    return check_role(carrier, message);
}

static bool check_fields(struct carrier *carrier, json_t *fields)
{
    const char *refused = NULL;
    json_t *translated = api_translate_fields(carrier->api, fields, &refused);
    if (!translated)
        return FAIL(&carrier->refused, "the field `%.40s`, or that value of it", refused);
    carrier->translates |= fields && !json_equal(translated, fields);
    json_decref(translated);
    return true;
}

static bool check_prompt(struct carrier *carrier, const json_t *prompt)
{
    size_t i = 0;
    const json_t *turn = NULL;
    json_array_foreach (json_object_get(prompt, "turns"), i, turn) {
        for (size_t j = 0; j < json_array_size(turn); j++) {
            if (!check_message(carrier, json_array_get(turn, j)))
                return false;
        }
    }
    return check_fields(carrier, json_object_get(prompt, "fields"));
}

/* The number of the first prompt that it cannot carry, from 1; or 0. */
static size_t find_refused_prompt(struct carrier *carrier, const struct attachment *prompts)
{
    for (size_t i = 0; i < attachment_prompt_count(prompts); i++) {
        json_t *prompt = attachment_prompt(prompts, i);
        bool is_carried = check_prompt(carrier, prompt);
        json_decref(prompt);
        if (!is_carried)
            return i + 1;
    }
    return 0;
}

static bool check_scripted_request(struct carrier *carrier, const struct scripted_request *request)
{
    json_t *content = json_loadb(request->content.data, request->content.length, 0, NULL);
    const json_t *messages = json_object_get(content, "messages");
    bool is_carried = check_fields(carrier, json_object_get(content, "fields"));
    for (size_t i = 0; is_carried && i < json_array_size(messages); i++)
        is_carried = check_message(carrier, json_array_get(messages, i));
    json_decref(content);
    return is_carried;
}

static bool check_scripts(const struct target_draft *draft, struct carrier *carrier,
                          struct span scripts)
{
    struct conversation_script script;
    struct scripted_request request;
    while (script_take(&scripts, &script)) {
        for (int64_t place = 0; script_take_request(&script.requests, place, &request); place++) {
            if (!check_scripted_request(carrier, &request))
                return REFUSE_KEY(
                    draft->section, KEY_TARGET_API,
                    "the %s API cannot carry %s, which request %lld of the conversation %.*s in %s "
                    "has",
                    draft->api->name, carrier->refused.text, (long long)place + 1,
                    (int)least((int64_t)script.name.length, NAME_BYTES), script.name.data,
                    field_text(json_object_get(draft->plan, "load"), "trace"));
        }
    }
    return true;
}

bool target_check_prompts(const struct target_draft *draft, const struct attachment *prompts)
{
    json_t *plan = json_object_get(draft->plan, "prompt");
    struct carrier carrier = {.api = draft->api, .carries = draft->api->carries};
    if (target_body_holds_messages(draft))
        carrier.carries = CONTENT_ANY;
    bool takes_everything = carrier.carries == CONTENT_ANY && draft->api->takes_unlisted_fields;
    if (field_is_set(plan, "images") && !(carrier.carries & CONTENT_IMAGE_DATA))
        return REFUSE_KEY(draft->section, KEY_TARGET_API,
                          "the %s API cannot carry the images that `prompt.images` asks for",
                          draft->api->name);
    bool has_scripted_messages = field_flag(json_object_get(draft->plan, "load"), "has_content");
    if (takes_everything || (field_integer(plan, "given") == 0 && !has_scripted_messages))
        return true;
    if (has_scripted_messages && !check_scripts(draft, &carrier, attachment_trace(prompts)))
        return false;
    size_t number = find_refused_prompt(&carrier, prompts);
    if (number > 0)
        return REFUSE_KEY(draft->section, KEY_TARGET_API,
                          "the %s API cannot carry %s, which prompt %zu of %s has",
                          draft->api->name, carrier.refused.text, number, field_text(plan, "file"));
    if (carrier.translates)
        field_set_flag(plan, "is_translated", true);
    return true;
}
