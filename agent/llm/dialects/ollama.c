/* Ollama's own chat API: a JSON object a line, with counts and timings on the last. */
#include "agent/llm/dialect.h"
#include "common/json_fields.h"

static json_t *write_body(const struct question *question)
{
    json_t *body = dialect_begin_body(question);
    field_set_integer(field_object(body, "options"), "num_predict", question->output_tokens);
    json_object_set_new(body, "messages", dialect_plain_messages(question));
    return body;
}

static void read_event(struct tally *tally, const struct node *event)
{
    const struct node *done = node_member(event, "done");
    const struct node *message = node_member(event, "message");
    tally->recognized |= done != NULL;
    tally_reasoning(tally, node_member(message, "thinking"));
    tally_text(tally, node_member(message, "content"));
    tally_tool_call(tally, node_member(message, "tool_calls"));
    if (!node_is(done, NODE_TRUE))
        return;
    tally->ended = true;
    tally_finish(tally, node_member(event, "done_reason"));
    tally_count(&tally->usage.input, node_member(event, "prompt_eval_count"));
    tally_count(&tally->usage.output, node_member(event, "eval_count"));
    tally_duration(&tally->server_prefill_us, node_member(event, "prompt_eval_duration"), 1e-3);
    tally_duration(&tally->server_processing_us, node_member(event, "total_duration"), 1e-3);
}

const struct dialect OLLAMA_DIALECT = {
    .name = "ollama",
    .key_header = "Authorization: Bearer ",
    .model_list = "models",
    .model_key = "name",
    .write_body = write_body,
    .read_event = read_event,
};
