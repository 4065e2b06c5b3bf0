/* Anthropic's Messages API. It caches a prompt only up to a `cache_control` block, and leaves
 * cached tokens out of its input count. */
#include "agent/llm/dialects/anthropic_request.h"

static void read_usage(struct response_stats *stats, const struct node *usage)
{
    struct token_usage *counts = &stats->usage;
    counts->input_leaves_out_cache = true;
    response_stats_read_count(&counts->input, node_member(usage, "input_tokens"));
    response_stats_read_count(&counts->output, node_member(usage, "output_tokens"));
    response_stats_read_count(&counts->cached, node_member(usage, "cache_read_input_tokens"));
    response_stats_read_count(&counts->cache_written,
                              node_member(usage, "cache_creation_input_tokens"));
    response_stats_read_count(
        &counts->reasoning,
        node_member(node_member(usage, "output_tokens_details"), "thinking_tokens"));
}

/* A whole block and a delta of one use the same names. */
static void read_block(struct response_stats *stats, const struct node *block)
{
    const struct node *thinking = node_member(block, "thinking");
    stats->timeline.may_have_summary |= node_has_text(thinking);
    response_stats_add_reasoning(stats, thinking);
    response_stats_add_text(stats, node_member(block, "text"));
}

static void read_delta(struct response_stats *stats, const struct node *event,
                       const struct node *delta)
{
    read_block(stats, delta);
    const struct node *arguments = node_member(delta, "partial_json");
    if (!arguments)
        return;
    response_stats_add_tool_call(stats, arguments);
    if (!stats->keeps_answer)
        return;
    struct call_piece piece = {
        .kind = CALL_CONTINUES, .index = node_member(event, "index"), .arguments = arguments};
    response_stats_keep_call(stats, &piece);
}

static void keep_new_call(struct response_stats *stats, const struct node *index,
                          const struct node *block)
{
    struct call_piece piece = {
        .kind = CALL_OPENS,
        .index = index,
        .id = node_member(block, "id"),
        .name = node_member(block, "name"),
        .arguments = node_member(block, "input"),
    };
    response_stats_keep_call(stats, &piece);
}

/* The calls that the server runs itself have other types, such as "server_tool_use". */
static void read_new_block(struct response_stats *stats, const struct node *index,
                           const struct node *block)
{
    const struct node *type = node_member(block, "type");
    if (node_equals(type, "thinking") || node_equals(type, "redacted_thinking"))
        token_timeline_note_reasoning_block(&stats->timeline);
    if (node_equals(type, "tool_use"))
        keep_new_call(stats, index, block);
    read_block(stats, block);
    response_stats_add_tool_call(stats, node_member(block, "name"));
    response_stats_add_tool_call(stats, node_member(block, "input"));
}

static void read_message(struct response_stats *stats, const struct node *message)
{
    const struct node *content = node_member(message, "content");
    JSON_EACH (block, content)
        read_new_block(stats, NULL, block);
    response_stats_read_model(stats, message, "model");
    read_usage(stats, node_member(message, "usage"));
    response_stats_finish(stats, node_member(message, "stop_reason"));
}

static void read_event(struct response_stats *stats, const struct node *event)
{
    const struct node *type = node_member(event, "type");
    const struct node *delta = node_member(event, "delta");
    if (node_equals(type, "content_block_delta")) {
        read_delta(stats, event, delta);
    } else if (node_equals(type, "content_block_start")) {
        read_new_block(stats, node_member(event, "index"), node_member(event, "content_block"));
    } else if (node_equals(type, "message_start")) {
        read_message(stats, node_member(event, "message"));
    } else if (node_equals(type, "message_delta")) {
        read_usage(stats, node_member(event, "usage"));
        response_stats_finish(stats, node_member(delta, "stop_reason"));
    } else if (node_equals(type, "message")) {
        read_message(stats, event);
        stats->ended = true;
    } else if (node_equals(type, "message_stop")) {
        stats->ended = true;
    } else if (node_equals(type, "error")) {
        response_stats_fail(stats, event);
    } else if (!node_equals(type, "ping")) {
        return;
    }
    stats->recognized = true;
}

static const char *const LIMIT_PATHS[] = {"max_tokens", NULL};

static const struct api API = {
    .name = "anthropic",
    .paths =
        {
            .version = "/v1",
            .always_has_version = true,
            .call = "/messages",
            .models = "/models",
        },
    .key_header = "x-api-key: ",
    .limit_paths = LIMIT_PATHS,
    .host = "api.anthropic.com",
    .carries = CONTENT_IMAGE_DATA | CONTENT_IMAGE_URL | CONTENT_DOCUMENT_DATA |
               CONTENT_LATE_SYSTEM | CONTENT_TOOL_MESSAGES,
    .field_rules = ANTHROPIC_FIELD_RULES,
    .caches_only_marks = true,
};

const struct dialect ANTHROPIC_DIALECT = {
    .api = &API,
    .fixed_header = "anthropic-version: 2023-06-01",
    .model_list_key = "data",
    .model_name_key = "id",
    .write_body = anthropic_write_body,
    .complete_body = anthropic_complete_body,
    .read_event = read_event,
};

/* On Google's Vertex AI, the URL names the model and says whether to stream. */
static const struct api VERTEX_API = {
    .name = "anthropic_vertex",
    .paths =
        {
            .version = "/v1",
            .call = "/publishers/anthropic/models/" MODEL_IN_URL ":streamRawPredict",
            .unstreamed_call = "/publishers/anthropic/models/" MODEL_IN_URL ":rawPredict",
            .signature = "rawPredict",
        },
    .key_header = "Authorization: Bearer ",
    .limit_paths = LIMIT_PATHS,
    .carries =
        CONTENT_IMAGE_DATA | CONTENT_DOCUMENT_DATA | CONTENT_LATE_SYSTEM | CONTENT_TOOL_MESSAGES,
    .field_rules = ANTHROPIC_FIELD_RULES,
    .caches_only_marks = true,
};

const struct dialect ANTHROPIC_VERTEX_DIALECT = {
    .api = &VERTEX_API,
    .write_body = anthropic_write_vertex_body,
    .complete_body = anthropic_complete_body,
    .read_event = read_event,
};
