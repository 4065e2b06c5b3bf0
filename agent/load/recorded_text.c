#include "agent/load/recorded_text.h"

#include <string.h>

#include "common/json_fields.h"

enum {
    MOST_LIKELY_BYTES_PER_TOKEN = 6
};

/* The sum is too high where history was dropped, which the recorded length shows. */
int64_t recorded_text_likely_bytes(const struct unpacked_script *script, int64_t place)
{
    const struct scripted_request *own = &script->requests[place];
    int64_t most_bytes =
        own->input_tokens > 0 ? own->input_tokens * MOST_LIKELY_BYTES_PER_TOKEN : INT64_MAX;
    int64_t bytes = 0;
    for (; place != CONTINUES_NONE && bytes < most_bytes; place = script->requests[place].continues)
        bytes += (int64_t)script->requests[place].content.length;
    return bytes;
}

static json_t *parse_content(struct span content)
{
    return json_loadb(content.data, content.length, JSON_ALLOW_NUL, NULL);
}

/* A prompt that is gathered from its last request back to its first. */
struct assembly {
    json_t *prompt; /* its "system" and "fields", once they are found */
    json_t *messages_reversed;
    int64_t missing_messages; /* how many of the leading ones */
};

static bool may_supply(const struct assembly *assembly, struct span content, const char *key)
{
    return !json_object_get(assembly->prompt, key) && content.length > 0 &&
           memmem(content.data, content.length, key, strlen(key));
}

/* Spares parsing every request of a long conversation that keeps no history. */
static bool is_needed(const struct assembly *assembly, struct span content)
{
    return assembly->missing_messages > 0 || may_supply(assembly, content, "system") ||
           may_supply(assembly, content, "fields");
}

static void inherit(struct assembly *assembly, const json_t *content, const char *key)
{
    json_t *value = json_object_get(content, key);
    if (value && !json_object_get(assembly->prompt, key))
        json_object_set(assembly->prompt, key, value);
}

static int64_t kept_count(const json_t *content)
{
    return greatest(0, least(field_integer(content, "kept"), INT32_MAX));
}

static int64_t message_count(const json_t *content)
{
    return kept_count(content) + (int64_t)json_array_size(json_object_get(content, "messages"));
}

static void gather(struct assembly *assembly, const json_t *content)
{
    const json_t *messages = json_object_get(content, "messages");
    int64_t kept = kept_count(content);
    for (int64_t end = least(assembly->missing_messages, message_count(content)); end > kept; end--)
        json_array_append(assembly->messages_reversed,
                          json_array_get(messages, (size_t)(end - 1 - kept)));
    assembly->missing_messages = least(assembly->missing_messages, kept);
    inherit(assembly, content, "system");
    inherit(assembly, content, "fields");
}

static json_t *reversed(const json_t *list)
{
    json_t *result = json_array();
    for (size_t end = json_array_size(list); end > 0; end--)
        json_array_append(result, json_array_get(list, end - 1));
    return result;
}

/* Gives whether it has the whole prompt of the request before it. */
static bool gather_history(struct assembly *assembly, const struct unpacked_script *script,
                           int64_t continued)
{
    bool may_be_whole = assembly->missing_messages > 0 && json_object_size(assembly->prompt) == 0;
    bool is_whole = false;
    for (int64_t place = continued; place != CONTINUES_NONE;
         place = script->requests[place].continues) {
        if (!is_needed(assembly, script->requests[place].content))
            continue;
        json_t *content = parse_content(script->requests[place].content);
        if (place == continued)
            is_whole =
                may_be_whole && content && assembly->missing_messages >= message_count(content);
        gather(assembly, content);
        json_decref(content);
    }
    return is_whole;
}

bool recorded_text_read(struct given_turn *given, const struct unpacked_script *script,
                        int64_t place)
{
    struct assembly assembly = {json_object(), json_array(), INT64_MAX};
    json_t *content = parse_content(script->requests[place].content);
    gather(&assembly, content);
    json_decref(content);
    bool is_whole = gather_history(&assembly, script, script->requests[place].continues);

    json_t *fields = json_object_get(assembly.prompt, "fields");
    given->opening_prompt = assembly.prompt;
    given->system = json_object_get(assembly.prompt, "system");
    given->fields = json_is_object(fields) ? fields : NULL;
    given->turns_prompt = reversed(assembly.messages_reversed);
    given->messages = given->turns_prompt;
    json_decref(assembly.messages_reversed);
    return is_whole;
}
