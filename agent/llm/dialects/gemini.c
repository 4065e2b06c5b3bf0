/* Google's Gemini API. The URL names the model and says whether to stream, and the finish reason is
 * the only end marker. */
#include "agent/llm/dialects/gemini_request.h"

/* The server runs a "toolCall" or "executableCode" itself, so only this kind is kept. */
static void read_function_call(struct response_stats *stats, const struct node *part)
{
    const struct node *call = node_member(part, "functionCall");
    if (!call)
        return;
    response_stats_add_tool_call(stats, call);
    struct call_piece piece = {
        .kind = CALL_OPENS,
        .id = node_member(call, "id"),
        .name = node_member(call, "name"),
        .arguments = node_member(call, "args"),
        .signature = node_member(part, "thoughtSignature"),
    };
    response_stats_keep_call(stats, &piece);
}

static void read_candidate(struct response_stats *stats, const struct node *candidate)
{
    const struct node *parts = node_member(node_member(candidate, "content"), "parts");
    JSON_EACH (part, parts) {
        if (node_is_truthy(node_member(part, "thought")))
            response_stats_add_reasoning_summary(stats, node_member(part, "text"));
        else
            response_stats_add_text(stats, node_member(part, "text"));
        read_function_call(stats, part);
        response_stats_add_tool_call(stats, node_member(part, "toolCall"));
        response_stats_add_tool_call(stats, node_member(part, "executableCode"));
    }
    const struct node *reason = node_member(candidate, "finishReason");
    /* Other APIs use this word for any reason that they have no name for. */
    if (node_equals(reason, "OTHER"))
        response_stats_fail_with_text(stats, span_of("the server stopped, and did not say why"));
    response_stats_finish(stats, reason);
}

static void read_feedback(struct response_stats *stats, const struct node *feedback)
{
    const struct node *reason = node_member(feedback, "blockReason");
    stats->refused |= node_has_text(reason);
    response_stats_finish(stats, reason);
}

static void read_usage(struct token_usage *counts, const struct node *usage)
{
    counts->output_leaves_out_reasoning = true;
    response_stats_read_count(&counts->input, node_member(usage, "promptTokenCount"));
    response_stats_read_count(&counts->output, node_member(usage, "candidatesTokenCount"));
    response_stats_read_count(&counts->total, node_member(usage, "totalTokenCount"));
    response_stats_read_count(&counts->cached, node_member(usage, "cachedContentTokenCount"));
    response_stats_read_count(&counts->reasoning, node_member(usage, "thoughtsTokenCount"));
    response_stats_read_count(&counts->tool_results, node_member(usage, "toolUsePromptTokenCount"));
}

static void read_event(struct response_stats *stats, const struct node *event)
{
    const struct node *candidates = node_member(event, "candidates");
    const struct node *feedback = node_member(event, "promptFeedback");
    const struct node *usage = node_member(event, "usageMetadata");
    stats->recognized |= candidates || feedback || usage;
    JSON_EACH (candidate, candidates)
        read_candidate(stats, candidate);
    read_feedback(stats, feedback);
    stats->ended = stats->finished;
    read_usage(&stats->usage, usage);
    response_stats_read_model(stats, event, "modelVersion");
}

/* Google takes each name in either spelling. */
static const char *const LIMIT_PATHS[] = {
    "generationConfig.maxOutputTokens", "generationConfig.max_output_tokens",
    "generation_config.maxOutputTokens", "generation_config.max_output_tokens", NULL};

static const struct api API = {
    .name = "gemini",
    .paths =
        {
            .version = "/v1beta",
            .call = "/models/" MODEL_IN_URL ":streamGenerateContent",
            .models = "/models",
            .unstreamed_call = "/models/" MODEL_IN_URL ":generateContent",
            .stream_query = "alt=sse",
            .signature = "generateContent",
        },
    .key_header = "x-goog-api-key: ",
    .limit_paths = LIMIT_PATHS,
    .host = "generativelanguage.googleapis.com",
    .compatible_base = "/openai",
    .carries = CONTENT_IMAGE_DATA | CONTENT_DOCUMENT_DATA | CONTENT_LATE_SYSTEM |
               CONTENT_TOOL_MESSAGES | CONTENT_UNPAIRED_CALL,
    .field_rules = GEMINI_FIELD_RULES,
};

const struct dialect GEMINI_DIALECT = {
    .api = &API,
    .model_list_key = "models",
    .model_name_key = "name",
    .write_body = gemini_write_body,
    .read_event = read_event,
};
