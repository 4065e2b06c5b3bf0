/* OpenAI's Responses API. Its closing events repeat what was streamed. */
#include <string.h>

#include "agent/llm/dialects/openai.h"
#include "agent/llm/dialects/responses_request.h"
#include "common/memory.h"

static bool mentions(struct span type, const char *part)
{
    return memmem(type.data, type.length, part, strlen(part)) != NULL;
}

static bool answer_is_new(const struct response_stats *stats)
{
    return stats->chunks == 0 ||
           (!stats->answer_streamed && stats->thinking.state == THINKING_OVER);
}

/* `kind` is the type of the event or of the item that holds the piece. `repeats` is set for a
 * closing event, whose text counts only if it was not streamed before. */
static void read_text(struct response_stats *stats, struct span kind, const struct node *piece,
                      bool repeats)
{
    bool is_reasoning = mentions(kind, "reasoning") || mentions(kind, "summary");
    if (repeats && (is_reasoning ? stats->reasoning_streamed : !answer_is_new(stats)))
        return;
    if (mentions(kind, "summary"))
        response_stats_add_reasoning_summary(stats, piece);
    else if (is_reasoning)
        response_stats_add_reasoning(stats, piece);
    else if (mentions(kind, "refusal"))
        response_stats_add_refusal(stats, piece);
    else
        response_stats_add_text(stats, piece);
}

static void read_text_item(struct response_stats *stats, const struct node *item, struct span type)
{
    const struct node *summary = node_member(item, "summary");
    const struct node *content = node_member(item, "content");
    JSON_EACH (part, summary)
        read_text(stats, span_of("summary"), node_member(part, "text"), true);
    JSON_EACH (part, content) {
        read_text(stats, type, node_member(part, "text"), true);
        read_text(stats, span_of("refusal"), node_member(part, "refusal"), true);
    }
}

static struct span type_of(const struct node *object)
{
    const struct node *type = node_member(object, "type");
    return type ? type->text : span_of("");
}

/* Such as function_call, computer_call or web_search_call; not the result of one. */
static bool is_call(struct span type)
{
    return (mentions(type, "_call") && !mentions(type, "_call_output")) ||
           span_equals(type, "mcp_approval_request");
}

/* The bit in `streamed_calls` for the item that an event is about. */
static uint64_t call_bit(const struct node *event)
{
    int64_t index = 0;
    response_stats_read_count(&index, node_member(event, "output_index"));
    return UINT64_C(1) << (index % 64);
}

/* Each kind of call has its own name for what it passes to the tool. */
static const struct node *arguments_of(const struct node *holder)
{
    static const char *const keys[] = {"arguments", "input", "action", "actions",
                                       "operation", "code",  "queries"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        const struct node *arguments = node_member(holder, keys[i]);
        if (node_is_truthy(arguments))
            return arguments;
    }
    return NULL;
}

static void read_arguments(struct response_stats *stats, const struct node *event,
                           const struct node *arguments, bool repeats)
{
    uint64_t bit = call_bit(event);
    if (!node_is_truthy(arguments) || (repeats && (stats->streamed_calls & bit)))
        return;
    stats->streamed_calls |= bit;
    response_stats_add_tool_call(stats, arguments);
}

static void read_opened_item(struct response_stats *stats, const struct node *event)
{
    const struct node *item = node_member(event, "item");
    if (span_equals(type_of(item), "reasoning"))
        token_timeline_note_reasoning_block(&stats->timeline);
    response_stats_add_tool_call(stats, node_member(item, "name"));
    read_arguments(stats, event, arguments_of(item), false);
}

/* A closed item is whole, so a call's deltas need not be kept. */
static void keep_function_call(struct response_stats *stats, const struct node *item)
{
    if (!span_equals(type_of(item), "function_call"))
        return;
    struct call_piece piece = {
        .kind = CALL_OPENS,
        .id = node_member(item, "call_id"),
        .name = node_member(item, "name"),
        .arguments = node_member(item, "arguments"),
    };
    response_stats_keep_call(stats, &piece);
}

static void read_closed_item(struct response_stats *stats, const struct node *event)
{
    const struct node *item = node_member(event, "item");
    const struct node *arguments = arguments_of(item);
    if (!is_call(type_of(item)))
        read_text_item(stats, item, type_of(item));
    else if (arguments)
        read_arguments(stats, event, arguments, true);
    else if (stats->timeline.all.call_events == 0)
        response_stats_add_tool_call(stats, node_member(item, "type"));
    stats->streamed_calls &= ~call_bit(event);
    keep_function_call(stats, item);
}

static void read_output(struct response_stats *stats, const struct node *output)
{
    bool repeats_calls = stats->calls.count > 0;
    JSON_EACH (item, output) {
        if (!repeats_calls)
            keep_function_call(stats, item);
        if (!is_call(type_of(item))) {
            read_text_item(stats, item, type_of(item));
        } else if (stats->timeline.all.call_events == 0) {
            const struct node *arguments = arguments_of(item);
            response_stats_add_tool_call(stats, arguments ? arguments : node_member(item, "type"));
        }
    }
}

static void read_usage(struct token_usage *counts, const struct node *usage)
{
    const struct node *details = node_member(usage, "output_tokens_details");
    response_stats_read_count(&counts->input, node_member(usage, "input_tokens"));
    response_stats_read_count(&counts->output, node_member(usage, "output_tokens"));
    response_stats_read_count(&counts->total, node_member(usage, "total_tokens"));
    response_stats_read_count(&counts->reasoning, node_member(details, "reasoning_tokens"));
    openai_read_cache_usage(counts, usage, "input_tokens_details");
}

static void read_whole_response(struct response_stats *stats, const struct node *response)
{
    const struct node *status = node_member(response, "status");
    const struct node *reason = node_member(node_member(response, "incomplete_details"), "reason");
    if (node_equals(status, "failed"))
        response_stats_fail(stats, node_member(response, "error"));
    read_output(stats, node_member(response, "output"));
    read_usage(&stats->usage, node_member(response, "usage"));
    response_stats_finish(stats, node_has_text(reason) ? reason : status);
    response_stats_read_model(stats, response, "model");
    stats->ended = true;
}

static void read_delta(struct response_stats *stats, const struct node *event, struct span type)
{
    if (mentions(type, "call"))
        read_arguments(stats, event, node_member(event, "delta"), false);
    else
        read_text(stats, type, node_member(event, "delta"), false);
}

static void read_closed_part(struct response_stats *stats, const struct node *event,
                             struct span type)
{
    if (mentions(type, "call")) {
        read_arguments(stats, event, arguments_of(event), true);
        return;
    }
    read_text(stats, type, node_member(event, "text"), true);
    read_text(stats, type, node_member(event, "refusal"), true);
}

static void read_typed_event(struct response_stats *stats, const struct node *event,
                             struct span type)
{
    const struct node *response = node_member(event, "response");
    if (mentions(type, ".delta")) {
        read_delta(stats, event, type);
    } else if (span_equals(type, "response.output_item.added")) {
        read_opened_item(stats, event);
    } else if (span_equals(type, "response.output_item.done")) {
        read_closed_item(stats, event);
    } else if (mentions(type, ".done")) {
        read_closed_part(stats, event, type);
    } else if (span_equals(type, "response.failed") || span_equals(type, "response.cancelled")) {
        response_stats_fail(stats, node_member(response, "error"));
        read_usage(&stats->usage, node_member(response, "usage"));
    } else if (span_equals(type, "response.completed") ||
               span_equals(type, "response.incomplete")) {
        read_whole_response(stats, response);
    }
    response_stats_read_model(stats, response, "model");
}

static void read_event(struct response_stats *stats, const struct node *event)
{
    const struct node *type = node_member(event, "type");
    if (node_equals(type, "error") || node_equals(type, "response.error"))
        response_stats_fail(stats, event);
    else if (type && mentions(type->text, "response."))
        read_typed_event(stats, event, type->text);
    else if (node_is(node_member(event, "output"), NODE_ARRAY))
        read_whole_response(stats, event);
    else
        return;
    stats->recognized = true;
    response_stats_read_duration(&stats->server_prefill_us,
                                 node_member(node_member(event, "timings"), "prompt_ms"), 1e3);
}

static const char *const LIMIT_PATHS[] = {"max_output_tokens", NULL};

static const struct api API = {
    .name = "responses",
    .paths = {.version = "/v1", .call = "/responses", .models = "/models"},
    .key_header = "Authorization: Bearer ",
    .limit_paths = LIMIT_PATHS,
    .least_output_limit = 16,
    .carries = CONTENT_IMAGE_DATA | CONTENT_IMAGE_URL | CONTENT_DOCUMENT_DATA |
               CONTENT_LATE_SYSTEM | CONTENT_TOOL_MESSAGES | CONTENT_LOOSE_ARGUMENTS,
    .field_rules = RESPONSES_FIELD_RULES,
};

const struct dialect RESPONSES_DIALECT = {
    .api = &API,
    .model_list_key = "data",
    .model_name_key = "id",
    .write_body = responses_write_body,
    .read_event = read_event,
};
