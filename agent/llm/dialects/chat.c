/* OpenAI's chat completions, as most servers speak it. */
#include "agent/llm/dialects/openai.h"

static json_t *write_body(const struct question *question)
{
    json_t *body = openai_begin_body(question, quirks_limit_field(&question->quirks));
    json_object_set_new(body, "messages", dialect_messages_with_system(question));
    return body;
}

static void read_content_part(struct tally *tally, const struct node *part)
{
    const struct node *thinking = node_member(part, "thinking");
    tally_reasoning(tally, thinking);
    JSON_EACH (thought, thinking)
        tally_reasoning(tally, node_member(thought, "text"));
    tally_text(tally, node_is(part, NODE_OBJECT) ? node_member(part, "text") : part);
    tally_text(tally, node_member(part, "refusal"));
}

static void read_function(struct tally *tally, const struct node *function)
{
    tally_tool_call(tally, node_member(function, "name"));
    tally_tool_call(tally, node_member(function, "arguments"));
}

static void read_message(struct tally *tally, const struct node *message)
{
    tally_reasoning(tally, node_member(message, "reasoning_content"));
    tally_reasoning(tally, node_member(message, "reasoning"));
    const struct node *details = node_member(message, "reasoning_details");
    JSON_EACH (detail, details) {
        tally_reasoning(tally, node_member(detail, "text"));
        tally_reasoning(tally, node_member(detail, "summary"));
    }

    const struct node *content = node_member(message, "content");
    tally_text(tally, content);
    JSON_EACH (part, content)
        read_content_part(tally, part);
    tally_text(tally, node_member(message, "refusal"));

    const struct node *calls = node_member(message, "tool_calls");
    JSON_EACH (call, calls)
        read_function(tally, node_member(call, "function"));
    read_function(tally, node_member(message, "function_call"));
}

static void read_choice(struct tally *tally, const struct node *choice)
{
    const struct node *delta = node_member(choice, "delta");
    if (node_is(delta, NODE_OBJECT)) {
        read_message(tally, delta);
        return;
    }
    /* A whole message is an answer that was not streamed, or repeats one that was. */
    const struct node *whole = node_member(choice, "message");
    if (tally->chunks == 0)
        read_message(tally, whole);
    tally->finished |= node_is(whole, NODE_OBJECT);
}

static void read_event(struct tally *tally, const struct node *event)
{
    openai_read_event(tally, event, read_choice);
}

const struct dialect CHAT_DIALECT = {
    .name = "chat",
    .key_header = "Authorization: Bearer ",
    .model_list = "data",
    .model_key = "id",
    .write_body = write_body,
    .read_event = read_event,
};
