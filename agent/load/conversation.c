#include "agent/load/conversation.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/llm/request_body.h"
#include "common/clock.h"
#include "common/memory.h"

/* The most that a chat template or a gateway is taken to add to a prompt. */
static const int64_t MOST_ADDED_TOKENS = 1000;

static struct turn next_turn(const struct conversation *conversation)
{
    return (struct turn){
        .source = conversation->source,
        .arrival = &conversation->arrival,
        .index = conversation->turn,
        .given = &conversation->given,
    };
}

static void forget_given_turn(struct conversation *conversation)
{
    given_turn_fini(&conversation->given);
    conversation->given = (struct given_turn){0};
}

static void plan_turn(struct conversation *conversation, int64_t earlier_bytes)
{
    given_turn_init(&conversation->given, conversation->source->plan, &conversation->arrival,
                    conversation->turn);
    struct turn turn = next_turn(conversation);
    conversation->likely_body_bytes = earlier_bytes + prompt_likely_added_bytes(&turn);
    conversation->is_built = false;
}

bool conversation_has_next_turn(const struct conversation *conversation)
{
    return conversation->turn + 1 < conversation->arrival.turns;
}

/* A cache mark stands at the end of a message, so it cannot serve a trace's rows, which share only
 * the start of theirs. */
static bool caches_messages(const struct conversation *conversation)
{
    enum cache_mode cache = conversation->source->plan->prompt.cache;
    if (cache != CACHE_PREFIX)
        return cache == CACHE_FULL;
    return conversation->arrival.turns > 1 || conversation->prompt.history != NOT_IN_HISTORY;
}

/* The rows of one history are one conversation to a router. */
static struct request_names name_request(const struct conversation *conversation)
{
    const struct arrival *arrival = &conversation->arrival;
    const char *start = conversation->source->name_start;
    const char *warmup = arrival->warmup ? "w" : "";
    int64_t history = conversation->prompt.history;
    bool is_in_history = history != NOT_IN_HISTORY;
    struct request_names names;
    snprintf(names.request_id, sizeof names.request_id, "%s%s%lld", start, warmup,
             (long long)arrival->first_request + conversation->turn);
    snprintf(names.conversation, sizeof names.conversation, "%s%s%c%lld", start, warmup,
             is_in_history ? 'h' : 'c',
             (long long)(is_in_history ? history : arrival->conversation));
    return names;
}

static struct buffer write_body(const struct conversation *conversation)
{
    const struct plan *plan = conversation->source->plan;
    const struct prompt *prompt = &conversation->prompt;
    struct llm_request request = {
        .names = conversation->names,
        .system = buffer_text(&prompt->system),
        .messages = prompt->messages,
        .fields = prompt->more_fields,
        .encoded = buffer_span(&prompt->encoded),
        .output_tokens = prompt->output_tokens,
        .exact = plan->output.exact,
        .caches_system = plan->prompt.cache != CACHE_NONE,
        .caches_messages = caches_messages(conversation),
    };
    return request_body_write(conversation->client, request);
}

void conversation_build(struct conversation *conversation)
{
    struct prompt *prompt = &conversation->prompt;
    struct turn turn = next_turn(conversation);
    prompt_add_turn(prompt, &turn);
    prompt->output_tokens = llm_client_output_limit(conversation->client, prompt->output_tokens);
    conversation->names = name_request(conversation);
    conversation->body = write_body(conversation);
    conversation->body_bytes = (int64_t)conversation->body.length;
    conversation->is_built = true;
    if (!conversation_has_next_turn(conversation))
        prompt_fini(prompt);
}

struct buffer conversation_take_body(struct conversation *conversation)
{
    struct buffer body = conversation->body;
    conversation->body = (struct buffer){0};
    forget_given_turn(conversation);
    return body;
}

static void run_job(void *conversation)
{
    conversation_build(conversation);
}

static void free_memory(void *argument)
{
    struct conversation *conversation = argument;
    forget_given_turn(conversation);
    prompt_fini(&conversation->prompt);
    buffer_fini(&conversation->body);
    free(conversation);
}

struct conversation *conversation_new(const struct prompt_source *source,
                                      const struct llm_client *client,
                                      const struct arrival *arrival)
{
    struct conversation *conversation = memory_new(1, sizeof *conversation);
    conversation->source = source;
    conversation->client = client;
    conversation->job =
        (struct build_job){.build = run_job, .free_owner = free_memory, .owner = conversation};
    conversation->arrival = *arrival;
    plan_turn(conversation, 0);
    return conversation;
}

void conversation_free(struct conversation *conversation)
{
    if (conversation)
        build_job_discard(&conversation->job);
}

/* The server's own count, unless that is below what was sent, or holds what the next turn will not:
 * the results of a web search, say. */
static int64_t least_tokens_carried(const struct prompt *prompt, const struct record *record)
{
    bool is_inflated = record->input_tokens > 2 * prompt->likely_input_tokens + MOST_ADDED_TOKENS;
    return greatest(prompt->least_input_tokens, is_inflated ? 0 : record->input_tokens);
}

void conversation_continue(struct conversation *conversation, const struct llm_result *result)
{
    const struct record *record = &result->record;
    struct prompt *prompt = &conversation->prompt;
    int64_t input_tokens =
        record->input_tokens == UNKNOWN ? prompt->likely_input_tokens : record->input_tokens;
    prompt->earlier_tokens =
        greatest(input_tokens, prompt->least_input_tokens) + result->answer_tokens;
    prompt->least_input_tokens = least_tokens_carried(prompt, record);
    /* An answer of only reasoning or tool calls has no text, and servers refuse an empty one. */
    bool has_text = span_trimmed(result->answer).length > 0;
    prompt_add_answer(prompt, has_text ? result->answer : span_of("..."));
    conversation->turn++;
    plan_turn(conversation, conversation->body_bytes + (int64_t)result->answer.length);
}
