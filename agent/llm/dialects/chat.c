/* OpenAI's chat completions, as most servers speak it. */
#include "agent/llm/dialects/openai.h"

static json_t *write_body(const struct llm_request *request)
{
    json_t *body = openai_begin_body(request, quirks_limit_field(&request->quirks));
    json_object_set_new(body, "messages", dialect_messages_with_system(request));
    return body;
}

static void read_content_part(struct response_stats *stats, const struct node *part)
{
    const struct node *thinking = node_member(part, "thinking");
    response_stats_add_reasoning(stats, thinking);
    JSON_EACH (thought, thinking)
        response_stats_add_reasoning(stats, node_member(thought, "text"));
    response_stats_add_text(stats, node_is(part, NODE_OBJECT) ? node_member(part, "text") : part);
    response_stats_add_refusal(stats, node_member(part, "refusal"));
}

static void keep_function(struct response_stats *stats, const struct node *call,
                          const struct node *function)
{
    const struct node *google = node_member(node_member(call, "extra_content"), "google");
    struct call_piece piece = {
        .kind = CALL_EITHER,
        .index = node_member(call, "index"),
        .id = node_member(call, "id"),
        .name = node_member(function, "name"),
        .arguments = node_member(function, "arguments"),
        .signature = node_member(google, "thought_signature"),
    };
    response_stats_keep_call(stats, &piece);
}

/* `call` is NULL for the older "function_call", which stands alone. */
static void read_function(struct response_stats *stats, const struct node *call,
                          const struct node *function)
{
    if (!function)
        return;
    if (stats->keeps_answer)
        keep_function(stats, call, function);
    response_stats_add_tool_call(stats, node_member(function, "name"));
    response_stats_add_tool_call(stats, node_member(function, "arguments"));
}

/* A call holds its name and input under the name of its type: "function", "custom" or another. */
static void read_call(struct response_stats *stats, const struct node *call)
{
    const struct node *function = node_member(call, "function");
    const struct node *custom = node_member(call, "custom");
    read_function(stats, call, function);
    response_stats_add_tool_call(stats, node_member(custom, "name"));
    response_stats_add_tool_call(stats, node_member(custom, "input"));
    if (function || custom)
        return;
    const struct node *type = node_member(call, "type");
    if (!node_equals(type, "function") && !node_equals(type, "custom") && node_has_text(type))
        response_stats_add_tool_call(stats, call);
    else if (stats->keeps_answer)
        keep_function(stats, call, NULL);
}

static void read_calls(struct response_stats *stats, const struct node *message)
{
    const struct node *calls = node_member(message, "tool_calls");
    JSON_EACH (call, calls)
        read_call(stats, call);
    read_function(stats, NULL, node_member(message, "function_call"));
}

static void read_reasoning_content(struct response_stats *stats, const struct node *text)
{
    if (!text)
        return;
    response_stats_add_reasoning(stats, text);
    if (stats->keeps_answer)
        tool_calls_add_reasoning(&stats->calls, scanner_text(stats->scanner, text));
}

/* Gateways send the same reasoning under several names, and it counts once. */
static void read_reasoning(struct response_stats *stats, const struct node *message)
{
    const struct node *details = node_member(message, "reasoning_details");
    JSON_EACH (detail, details) {
        response_stats_add_reasoning(stats, node_member(detail, "text"));
        response_stats_add_reasoning_summary(stats, node_member(detail, "summary"));
    }
    if (stats->event.reasoning.bytes == 0)
        read_reasoning_content(stats, node_member(message, "reasoning_content"));
    if (stats->event.reasoning.bytes == 0)
        response_stats_add_reasoning(stats, node_member(message, "reasoning"));
}

static void read_message(struct response_stats *stats, const struct node *message)
{
    read_reasoning(stats, message);
    const struct node *content = node_member(message, "content");
    response_stats_add_text(stats, content);
    JSON_EACH (part, content)
        read_content_part(stats, part);
    response_stats_add_refusal(stats, node_member(message, "refusal"));
    read_calls(stats, message);
}

/* A whole message is an answer that was not streamed, or repeats one that was. */
static void read_whole_message(struct response_stats *stats, const struct node *message)
{
    if (stats->chunks == 0)
        read_message(stats, message);
    else if (stats->timeline.all.call_events == 0)
        read_calls(stats, message);
}

static void read_choice(struct response_stats *stats, const struct node *choice)
{
    const struct node *delta = node_member(choice, "delta");
    read_message(stats, delta);
    if (stats->event.answer.bytes > 0 || stats->event.reasoning.bytes > 0)
        return;
    const struct node *whole = node_member(choice, "message");
    read_whole_message(stats, whole);
    stats->finished |= node_is(whole, NODE_OBJECT) && !node_is(delta, NODE_OBJECT);
}

static void read_event(struct response_stats *stats, const struct node *event)
{
    openai_read_event(stats, event, read_choice);
}

/* The last is llama.cpp's. */
static const char *const LIMIT_PATHS[] = {"max_tokens", "max_completion_tokens", "n_predict", NULL};

static const struct api API = {
    .name = "chat",
    .paths = {.version = "/v1", .call = "/chat/completions", .models = "/models"},
    .key_header = "Authorization: Bearer ",
    .limit_paths = LIMIT_PATHS,
    .vllm_backend = "openai-chat",
    .carries = CONTENT_ANY,
    .takes_unlisted_fields = true,
    .has_two_limit_fields = true,
};

const struct dialect CHAT_DIALECT = {
    .api = &API,
    .model_list_key = "data",
    .model_name_key = "id",
    .write_body = write_body,
    .read_event = read_event,
};
