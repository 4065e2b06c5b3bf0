/* OpenAI's plain completions: text in, text out, with no chat template. */
#include "agent/llm/dialects/openai.h"

static json_t *write_body(const struct llm_request *request)
{
    struct buffer prompt = {0};
    dialect_append_transcript(&prompt, request);
    json_t *body = openai_begin_body(request, "max_tokens");
    json_object_set_new(body, "prompt", json_stringn_nocheck(buffer_text(&prompt), prompt.length));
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

/* The last is llama.cpp's. */
static const char *const LIMIT_PATHS[] = {"max_tokens", "n_predict", NULL};

/* Without a chat template, nothing would put tools into the prompt. */
static const struct field_rule FIELD_RULES[] = {
    {.name = "tools"},
    {.name = "tool_choice"},
    {.name = "parallel_tool_calls"},
    {.name = "functions"},
    {.name = "function_call"},
    {.name = "reasoning_effort"},
    {0},
};

static const struct api API = {
    .name = "completions",
    .paths = {.version = "/v1", .call = "/completions", .models = "/models"},
    .key_header = "Authorization: Bearer ",
    .limit_paths = LIMIT_PATHS,
    .vllm_backend = "openai",
    .carries = CONTENT_LATE_SYSTEM,
    .field_rules = FIELD_RULES,
    .takes_unlisted_fields = true,
};

const struct dialect COMPLETIONS_DIALECT = {
    .api = &API,
    .model_list_key = "data",
    .model_name_key = "id",
    .write_body = write_body,
    .read_event = read_event,
};
