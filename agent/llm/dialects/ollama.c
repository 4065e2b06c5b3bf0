/* Ollama's own chat API: one JSON object on each line, with counts and timings in the last. */
#include "agent/llm/dialects/ollama_request.h"

static void read_calls(struct response_stats *stats, const struct node *calls)
{
    if (!calls)
        return;
    response_stats_add_tool_call(stats, calls);
    JSON_EACH (call, calls) {
        const struct node *function = node_member(call, "function");
        struct call_piece piece = {
            .kind = CALL_OPENS,
            .id = node_member(call, "id"),
            .name = node_member(function, "name"),
            .arguments = node_member(function, "arguments"),
        };
        response_stats_keep_call(stats, &piece);
    }
}

static void read_event(struct response_stats *stats, const struct node *event)
{
    const struct node *done = node_member(event, "done");
    const struct node *message = node_member(event, "message");
    stats->recognized |= done != NULL;
    response_stats_add_reasoning(stats, node_member(message, "thinking"));
    response_stats_add_text(stats, node_member(message, "content"));
    read_calls(stats, node_member(message, "tool_calls"));
    response_stats_read_model(stats, event, "model");
    if (!node_is(done, NODE_TRUE))
        return;
    stats->ended = true;
    response_stats_finish(stats, node_member(event, "done_reason"));
    response_stats_read_count(&stats->usage.input, node_member(event, "prompt_eval_count"));
    response_stats_read_count(&stats->usage.output, node_member(event, "eval_count"));
    response_stats_read_duration(&stats->server_prefill_us,
                                 node_member(event, "prompt_eval_duration"), 1e-3);
    response_stats_read_duration(&stats->server_processing_us, node_member(event, "total_duration"),
                                 1e-3);
}

static const char *const LIMIT_PATHS[] = {"options.num_predict", NULL};

static const struct api API = {
    .name = "ollama",
    .paths =
        {
            .version = "/api",
            .always_has_version = true,
            .call = "/chat",
            .models = "/tags",
            .signature = "/api/chat",
        },
    .key_header = "Authorization: Bearer ",
    .limit_paths = LIMIT_PATHS,
    .carries =
        CONTENT_IMAGE_DATA | CONTENT_LATE_SYSTEM | CONTENT_TOOL_MESSAGES | CONTENT_UNPAIRED_CALL,
    .field_rules = OLLAMA_FIELD_RULES,
};

const struct dialect OLLAMA_DIALECT = {
    .api = &API,
    .model_list_key = "models",
    .model_name_key = "name",
    .write_body = ollama_write_body,
    .read_event = read_event,
};
