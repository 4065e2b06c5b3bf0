#include "agent/llm/dialects/openai.h"

#include "common/json_fields.h"

json_t *openai_begin_body(const struct question *question, const char *limit_field)
{
    json_t *body = dialect_begin_body(question);
    field_set_integer(body, limit_field, question->output_tokens);
    if (question->stream && !question->quirks.rejects_stream_options)
        field_set_flag(field_object(body, "stream_options"), "include_usage", true);
    if (question->exact)
        field_set_flag(body, "ignore_eos", true);
    return body;
}

static void read_usage(struct tally *tally, const struct node *usage)
{
    if (!node_is(usage, NODE_OBJECT))
        return;
    struct token_usage *counts = &tally->usage;
    tally_count(&counts->input, node_member(usage, "prompt_tokens"));
    tally_count(&counts->output, node_member(usage, "completion_tokens"));
    tally_count(&counts->total, node_member(usage, "total_tokens"));
    tally_count(&counts->cached, node_member(usage, "cached_tokens"));
    tally_count(&counts->cached, node_member(usage, "prompt_cache_hit_tokens"));
    tally_count(&counts->cached,
                node_member(node_member(usage, "prompt_tokens_details"), "cached_tokens"));
    tally_count(&counts->reasoning, node_member(usage, "reasoning_tokens"));
    tally_count(&counts->reasoning,
                node_member(node_member(usage, "completion_tokens_details"), "reasoning_tokens"));
    /* Groq's, in seconds. */
    tally_duration(&tally->server_queue_us, node_member(usage, "queue_time"), 1e6);
    tally_duration(&tally->server_prefill_us, node_member(usage, "prompt_time"), 1e6);
}

void openai_read_event(struct tally *tally, const struct node *event,
                       void (*read_choice)(struct tally *, const struct node *))
{
    const struct node *choices = node_member(event, "choices");
    tally->recognized |= node_is(choices, NODE_ARRAY);
    JSON_EACH (choice, choices) {
        if (node_is_truthy(node_member(choice, "error")))
            tally_fail(tally, choice);
        read_choice(tally, choice);
        tally_finish(tally, node_member(choice, "finish_reason"));
        read_usage(tally, node_member(choice, "usage"));
    }
    read_usage(tally, node_member(node_member(event, "x_groq"), "usage"));
    read_usage(tally, node_member(event, "usage"));

    const struct node *llama_timings = node_member(event, "timings");
    tally_duration(&tally->server_prefill_us, node_member(llama_timings, "prompt_ms"), 1e3);
    if (tally->usage.cached == UNKNOWN)
        tally_count(&tally->usage.cached, node_member(llama_timings, "cache_n"));
}
