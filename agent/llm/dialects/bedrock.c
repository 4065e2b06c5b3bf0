/* Amazon Bedrock's Converse API. The URL names the model and says whether to stream. Each kind of
 * event has members of its own, and a whole answer has those of the last two, so the name in an
 * event's headers is not needed. The usage follows the stop reason, and ends the stream. */
#include "agent/llm/dialects/bedrock_request.h"

static void read_reasoning(struct response_stats *stats, const struct node *reasoning)
{
    const struct node *whole = node_member(reasoning, "reasoningText");
    const struct node *text = node_member(whole ? whole : reasoning, "text");
    if (reasoning)
        token_timeline_note_reasoning_block(&stats->timeline);
    stats->timeline.may_have_summary |= node_has_text(text);
    response_stats_add_reasoning(stats, text);
}

/* Only the start of a call has its name. The server runs some tools itself. */
static void read_call(struct response_stats *stats, const struct node *index,
                      const struct node *call)
{
    if (!call)
        return;
    const struct node *name = node_member(call, "name");
    struct call_piece piece = {
        .kind = name ? CALL_OPENS : CALL_CONTINUES,
        .index = index,
        .id = node_member(call, "toolUseId"),
        .name = name,
        .arguments = node_member(call, "input"),
    };
    response_stats_add_tool_call(stats, piece.name);
    response_stats_add_tool_call(stats, piece.arguments);
    if (!node_equals(node_member(call, "type"), "server_tool_use"))
        response_stats_keep_call(stats, &piece);
}

/* A whole block, its start and a delta of it use the same names. */
static void read_block(struct response_stats *stats, const struct node *index,
                       const struct node *block)
{
    read_reasoning(stats, node_member(block, "reasoningContent"));
    response_stats_add_text(stats, node_member(block, "text"));
    read_call(stats, index, node_member(block, "toolUse"));
}

static void read_usage(struct token_usage *counts, const struct node *usage)
{
    counts->input_leaves_out_cache = true;
    response_stats_read_count(&counts->input, node_member(usage, "inputTokens"));
    response_stats_read_count(&counts->output, node_member(usage, "outputTokens"));
    response_stats_read_count(&counts->cached, node_member(usage, "cacheReadInputTokens"));
    response_stats_read_count(&counts->cache_written, node_member(usage, "cacheWriteInputTokens"));
}

static void read_ending(struct response_stats *stats, const struct node *event)
{
    const struct node *reason = node_member(event, "stopReason");
    const struct node *usage = node_member(event, "usage");
    const struct node *latency = node_member(node_member(event, "metrics"), "latencyMs");
    const struct node *router = node_member(node_member(event, "trace"), "promptRouter");
    const struct node *message = node_member(node_member(event, "output"), "message");
    const struct node *content = node_member(message, "content");
    JSON_EACH (block, content)
        read_block(stats, NULL, block);
    response_stats_finish(stats, reason);
    read_usage(&stats->usage, usage);
    response_stats_read_duration(&stats->server_processing_us, latency, 1000);
    response_stats_read_model(stats, router, "invokedModelId");
    stats->recognized |= reason || latency;
    stats->ended = stats->finished && stats->usage.output != UNKNOWN;
}

static void read_event(struct response_stats *stats, const struct node *event)
{
    const struct node *index = node_member(event, "contentBlockIndex");
    const struct node *delta = node_member(event, "delta");
    const struct node *piece = delta ? delta : node_member(event, "start");
    /* Other APIs have a delta too. */
    if (index)
        read_block(stats, index, piece);
    else
        read_ending(stats, event);
    stats->recognized |= index || (node_member(event, "role") && !node_member(event, "content"));
}

static const char *const LIMIT_PATHS[] = {"inferenceConfig.maxTokens", NULL};

static const struct api API = {
    .name = "bedrock",
    .paths =
        {
            .version = "",
            .call = "/model/" MODEL_IN_URL "/converse-stream",
            .unstreamed_call = "/model/" MODEL_IN_URL "/converse",
            .signature = "/converse",
        },
    .key_header = "Authorization: Bearer ",
    .limit_paths = LIMIT_PATHS,
    .carries =
        CONTENT_IMAGE_DATA | CONTENT_DOCUMENT_DATA | CONTENT_LATE_SYSTEM | CONTENT_TOOL_MESSAGES,
    .field_rules = BEDROCK_FIELD_RULES,
    .caches_only_marks = true,
};

const struct dialect BEDROCK_DIALECT = {
    .api = &API,
    .may_reject_cache_marks = true,
    .write_body = bedrock_write_body,
    .read_event = read_event,
};
