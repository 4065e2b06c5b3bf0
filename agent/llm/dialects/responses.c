/* OpenAI's Responses API. Its closing events repeat what was streamed. */
#include <string.h>

#include "agent/llm/dialect.h"
#include "common/json_fields.h"
#include "common/memory.h"

static json_t *write_body(const struct llm_request *request)
{
    json_t *input = dialect_plain_messages(request);
    size_t i = 0;
    json_t *item = NULL;
    /* OpenAI assumes this type; llama.cpp needs it on an assistant's message. */
    json_array_foreach (input, i, item)
        field_set_text(item, "type", "message");
    json_t *body = dialect_begin_body(request);
    field_set_flag(body, "store", false);
    field_set_integer(body, "max_output_tokens", request->output_tokens);
    json_object_set_new(body, "input", input);
    return body;
}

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
static void read_piece(struct response_stats *stats, struct span kind, const struct node *piece,
                       bool repeats)
{
    if (mentions(kind, "reasoning")) {
        if (!repeats || !stats->reasoning_streamed)
            response_stats_add_reasoning(stats, piece);
    } else if (!repeats || answer_is_new(stats)) {
        if (mentions(kind, "call"))
            response_stats_add_tool_call(stats, piece);
        else
            response_stats_add_text(stats, piece);
    }
}

static void read_whole_item(struct response_stats *stats, const struct node *item)
{
    const struct node *type = node_member(item, "type");
    const struct node *lists[] = {node_member(item, "summary"), node_member(item, "content")};
    if (!type)
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        JSON_EACH (part, lists[i]) {
            read_piece(stats, type->text, node_member(part, "text"), true);
            read_piece(stats, type->text, node_member(part, "refusal"), true);
        }
    }
    read_piece(stats, type->text, node_member(item, "name"), true);
}

static void read_whole_response(struct response_stats *stats, const struct node *response)
{
    const struct node *output = node_member(response, "output");
    const struct node *usage = node_member(response, "usage");
    const struct node *status = node_member(response, "status");
    const struct node *reason = node_member(node_member(response, "incomplete_details"), "reason");
    if (node_equals(status, "failed"))
        response_stats_fail(stats, node_member(response, "error"));
    JSON_EACH (item, output)
        read_whole_item(stats, item);
    response_stats_read_count(&stats->usage.input, node_member(usage, "input_tokens"));
    response_stats_read_count(&stats->usage.output, node_member(usage, "output_tokens"));
    response_stats_read_count(&stats->usage.total, node_member(usage, "total_tokens"));
    response_stats_read_count(
        &stats->usage.cached,
        node_member(node_member(usage, "input_tokens_details"), "cached_tokens"));
    response_stats_read_count(
        &stats->usage.reasoning,
        node_member(node_member(usage, "output_tokens_details"), "reasoning_tokens"));
    response_stats_finish(stats, node_has_text(reason) ? reason : status);
    stats->ended = true;
}

static void read_typed_event(struct response_stats *stats, const struct node *event,
                             struct span type)
{
    const struct node *response = node_member(event, "response");
    if (mentions(type, ".delta")) {
        read_piece(stats, type, node_member(event, "delta"), false);
    } else if (span_equals(type, "response.output_item.added")) {
        response_stats_add_tool_call(stats, node_member(node_member(event, "item"), "name"));
    } else if (span_equals(type, "response.output_item.done")) {
        read_whole_item(stats, node_member(event, "item"));
    } else if (mentions(type, ".done")) {
        read_piece(stats, type, node_member(event, "text"), true);
        read_piece(stats, type, node_member(event, "refusal"), true);
        read_piece(stats, type, node_member(event, "arguments"), true);
    } else if (span_equals(type, "response.failed")) {
        response_stats_fail(stats, node_member(response, "error"));
    } else if (span_equals(type, "response.completed") ||
               span_equals(type, "response.incomplete")) {
        read_whole_response(stats, response);
    }
}

static void read_event(struct response_stats *stats, const struct node *event)
{
    const struct node *type = node_member(event, "type");
    if (node_equals(type, "error"))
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

static const struct api API = {
    .name = "responses",
    .paths = {.version = "/v1", .call = "/responses", .models = "/models"},
    .key_header = "Authorization: Bearer ",
    .takes_prompt_fields = true,
};

const struct dialect RESPONSES_DIALECT = {
    .api = &API,
    .model_list_key = "data",
    .model_name_key = "id",
    .write_body = write_body,
    .read_event = read_event,
};
