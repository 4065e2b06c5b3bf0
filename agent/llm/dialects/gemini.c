/* Google's Gemini API. The URL names the model and says whether to stream, and the finish reason is
 * the only end marker. */
#include "agent/llm/dialect.h"
#include "common/json_fields.h"

static json_t *write_body(const struct question *question)
{
    json_t *body = json_pack("{s[]}", "contents");
    json_t *settings = field_object(body, "generationConfig");
    field_set_integer(settings, "maxOutputTokens", question->output_tokens);
    json_t *messages = dialect_plain_messages(question);
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (messages, i, message) {
        json_t *content =
            json_pack("{s[{sO}]}", "parts", "text", json_object_get(message, "content"));
        if (i == 0 && question->system[0]) {
            json_object_set_new(body, "systemInstruction", content);
            continue;
        }
        field_set_text(content, "role", field_is(message, "role", "assistant") ? "model" : "user");
        json_array_append_new(json_object_get(body, "contents"), content);
    }
    json_decref(messages);
    return body;
}

static void read_candidate(struct tally *tally, const struct node *candidate)
{
    const struct node *parts = node_member(node_member(candidate, "content"), "parts");
    JSON_EACH (part, parts) {
        if (node_is_truthy(node_member(part, "thought")))
            tally_reasoning(tally, node_member(part, "text"));
        else
            tally_text(tally, node_member(part, "text"));
        tally_tool_call(tally, node_member(part, "functionCall"));
    }
    tally_finish(tally, node_member(candidate, "finishReason"));
}

static void read_event(struct tally *tally, const struct node *event)
{
    const struct node *candidates = node_member(event, "candidates");
    const struct node *feedback = node_member(event, "promptFeedback");
    const struct node *usage = node_member(event, "usageMetadata");
    tally->recognized |= candidates || feedback || usage;
    JSON_EACH (candidate, candidates)
        read_candidate(tally, candidate);
    tally_finish(tally, node_member(feedback, "blockReason"));
    tally->ended = tally->finished;

    tally->usage.output_leaves_out_reasoning = true;
    tally_count(&tally->usage.input, node_member(usage, "promptTokenCount"));
    tally_count(&tally->usage.output, node_member(usage, "candidatesTokenCount"));
    tally_count(&tally->usage.cached, node_member(usage, "cachedContentTokenCount"));
    tally_count(&tally->usage.reasoning, node_member(usage, "thoughtsTokenCount"));
}

const struct dialect GEMINI_DIALECT = {
    .name = "gemini",
    .key_header = "x-goog-api-key: ",
    .model_list = "models",
    .model_key = "name",
    .write_body = write_body,
    .read_event = read_event,
};
