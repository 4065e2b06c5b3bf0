#include "agent/load/tool_history.h"

#include "agent/llm/dialect.h"
#include "common/json_fields.h"

/* An object, which is what some APIs and templates want of a result. */
static const char MADE_UP_RESULT[] = "{\"status\": \"ok\"}";
static const char MADE_UP_ANSWER[] = "Done.";

json_t *tool_history_parse_calls(struct span calls)
{
    json_t *list = calls.length ? json_loadb(calls.data, calls.length, JSON_ALLOW_NUL, NULL) : NULL;
    if (json_array_size(list) > 0)
        return list;
    json_decref(list);
    return NULL;
}

/* It comes with the first call; see agent/llm/tool_calls.h. */
static void move_reasoning(json_t *message, json_t *first_call)
{
    static const char key[] = "reasoning_content";
    if (field_is_set(first_call, key))
        json_object_set(message, key, json_object_get(first_call, key));
    json_object_del(first_call, key);
}

void tool_history_add(json_t *messages, json_t *calls)
{
    json_t *answer = json_array_get(messages, json_array_size(messages) - 1);
    json_object_set(answer, "tool_calls", calls);
    move_reasoning(answer, json_array_get(calls, 0));
    size_t i = 0;
    const json_t *call = NULL;
    json_array_foreach (calls, i, call) {
        json_t *result = dialect_new_message("tool", json_string(MADE_UP_RESULT));
        field_set_text(result, "tool_call_id", field_text(call, "id"));
        json_array_append_new(messages, result);
    }
    json_array_append_new(messages, dialect_new_message("assistant", json_string(MADE_UP_ANSWER)));
}
