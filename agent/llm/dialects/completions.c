/* OpenAI's plain completions: text in, text out, with no chat template. */
#include "agent/llm/dialects/openai.h"
#include "common/json_fields.h"

static json_t *write_body(const struct llm_request *request)
{
    struct buffer prompt = {0};
    dialect_append_transcript(&prompt, request);
    json_t *body = openai_begin_body(request, "max_tokens");
    field_set_text(body, "prompt", buffer_text(&prompt));
    buffer_fini(&prompt);
    return body;
}

static void read_choice(struct response_stats *stats, const struct node *choice)
{
    response_stats_add_text(stats, node_member(choice, "text"));
}

static void read_event(struct response_stats *stats, const struct node *event)
{
    openai_read_event(stats, event, read_choice);
}

static const struct api API = {
    .name = "completions",
    .paths = {.version = "/v1", .call = "/completions", .models = "/models"},
    .key_header = "Authorization: Bearer ",
    .vllm_backend = "openai",
    .takes_prompt_fields = true,
};

const struct dialect COMPLETIONS_DIALECT = {
    .api = &API,
    .model_list_key = "data",
    .model_name_key = "id",
    .write_body = write_body,
    .read_event = read_event,
};
