#include "agent/load/request_draft.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/llm/request_body.h"
#include "agent/load/recorded_text.h"
#include "agent/load/tool_history.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/plan/documents.h"

/* The most that a chat template or a gateway is taken to add to a prompt. */
static const int64_t MOST_ADDED_TOKENS = 1000;

static struct turn next_turn(const struct request_draft *draft)
{
    return (struct turn){
        .source = draft->source,
        .arrival = &draft->arrival,
        .index = draft->turn,
        .given = &draft->given,
        .script = draft->script,
        .needs_cache_marks = draft->client->dialect->api->caches_only_marks,
    };
}

static void forget_given_turn(struct request_draft *draft)
{
    given_turn_fini(&draft->given);
    draft->given = (struct given_turn){0};
}

static int64_t likely_body_bytes(const struct request_draft *draft, int64_t earlier_bytes)
{
    struct turn turn = next_turn(draft);
    if (plan_sends_documents(draft->source->plan))
        return documents_likely_bytes(&turn);
    if (draft->has_recorded_text)
        return recorded_text_likely_bytes(draft->script, draft->turn);
    return earlier_bytes + prompt_likely_added_bytes(&turn);
}

static void plan_turn(struct request_draft *draft, int64_t earlier_bytes)
{
    given_turn_init(&draft->given, draft->source->plan, &draft->arrival, draft->turn);
    draft->likely_body_bytes = likely_body_bytes(draft, earlier_bytes);
    draft->is_built = false;
}

bool request_draft_has_next_turn(const struct request_draft *draft)
{
    return !draft->script && draft->turn + 1 < draft->arrival.turns;
}

/* A cache mark stands at the end of a message, so it cannot serve a trace's rows, which share only
 * the start of theirs. A script's random words have marks of their own. */
static bool caches_messages(const struct request_draft *draft)
{
    enum cache_mode cache = draft->source->plan->prompt.cache;
    if (draft->script && !draft->has_recorded_text)
        return false;
    if (cache != CACHE_PREFIX)
        return cache == CACHE_FULL;
    return draft->arrival.turns > 1 || draft->prompt.history != NOT_IN_HISTORY;
}

/* The rows of one history are one conversation to a router. */
static struct request_names name_request(const struct request_draft *draft)
{
    const struct arrival *arrival = &draft->arrival;
    const char *start = draft->source->name_start;
    const char *warmup = arrival->warmup ? "w" : "";
    int64_t history = draft->prompt.history;
    bool is_in_history = history != NOT_IN_HISTORY;
    bool primes = arrival_primes_cache(arrival, draft->turn);
    int64_t number = primes ? arrival->conversation : arrival_request_index(arrival, draft->turn);
    struct request_names names;
    snprintf(names.request_id, sizeof names.request_id, "%s%s%s%lld", start, warmup,
             primes ? PRIMING_ID_MARK : "", (long long)number);
    snprintf(names.conversation, sizeof names.conversation, "%s%s%c%lld", start, warmup,
             is_in_history ? 'h' : 'c',
             (long long)(is_in_history ? history : arrival->conversation));
    return names;
}

static struct buffer write_body(const struct request_draft *draft)
{
    const struct plan *plan = draft->source->plan;
    const struct prompt *prompt = &draft->prompt;
    struct llm_request request = {
        .names = draft->names,
        .system = buffer_text(&prompt->system),
        .messages = prompt->messages,
        .fields = prompt->more_fields,
        .documents = draft->documents.texts,
        .query = buffer_text(&draft->documents.query),
        .encoded = buffer_span(&prompt->encoded),
        .output_tokens = prompt->output_tokens,
        .exact = plan->output.exact,
        .caches_system = plan->prompt.cache != CACHE_NONE,
        .caches_messages = caches_messages(draft),
    };
    return request_body_write(draft->client, request);
}

/* The parsed messages are the draft's own, so any thread may free them. The fields are still needed
 * for the answer's checks. */
static void add_recorded_turn(struct request_draft *draft, const struct turn *turn)
{
    draft->keeps_whole_history = recorded_text_read(&draft->given, draft->script, draft->turn);
    prompt_add_turn(&draft->prompt, turn);
    json_array_clear(draft->given.messages);
}

void request_draft_build(struct request_draft *draft)
{
    struct prompt *prompt = &draft->prompt;
    struct turn turn = next_turn(draft);
    if (plan_sends_documents(draft->source->plan))
        documents_init(&draft->documents, prompt, &turn);
    else if (draft->has_recorded_text)
        add_recorded_turn(draft, &turn);
    else
        prompt_add_turn(prompt, &turn);
    prompt->output_tokens = llm_client_output_limit(draft->client, prompt->output_tokens);
    draft->names = name_request(draft);
    draft->body = write_body(draft);
    draft->body_hash = aws_hash_body(draft->client->target, buffer_span(&draft->body));
    documents_fini(&draft->documents);
    draft->body_bytes = (int64_t)draft->body.length;
    draft->is_built = true;
    if (!request_draft_has_next_turn(draft))
        prompt_fini(prompt);
}

struct buffer request_draft_take_body(struct request_draft *draft)
{
    struct buffer body = draft->body;
    draft->body = (struct buffer){0};
    forget_given_turn(draft);
    return body;
}

static void run_job(void *draft)
{
    request_draft_build(draft);
}

static void free_memory(void *argument)
{
    struct request_draft *draft = argument;
    forget_given_turn(draft);
    prompt_fini(&draft->prompt);
    buffer_fini(&draft->body);
    script_release(draft->script);
    free(draft);
}

static struct request_draft *new_unplanned(const struct prompt_source *source,
                                           const struct llm_client *client,
                                           const struct arrival *arrival)
{
    struct request_draft *draft = memory_new(1, sizeof *draft);
    draft->source = source;
    draft->client = client;
    draft->job = (struct build_job){.build = run_job, .free_owner = free_memory, .owner = draft};
    draft->arrival = *arrival;
    return draft;
}

struct request_draft *request_draft_new_scripted(const struct prompt_source *source,
                                                 const struct llm_client *client,
                                                 const struct arrival *arrival,
                                                 struct unpacked_script *script, int64_t turn)
{
    const struct scripted_request *request = &script->requests[turn];
    struct request_draft *draft = new_unplanned(source, client, arrival);
    draft->script = script_share(script);
    draft->turn = turn;
    draft->arrival.row = row_of_scripted_request(request);
    draft->has_recorded_text = request->content.length > 0 && !source->plan->prompt.tokens;
    plan_turn(draft, 0);
    return draft;
}

static struct request_draft *new_opening_of_script(const struct prompt_source *source,
                                                   const struct llm_client *client,
                                                   const struct arrival *arrival)
{
    struct unpacked_script *script = script_unpack(&arrival->script);
    struct request_draft *draft =
        request_draft_new_scripted(source, client, arrival, script, arrival->first_turn);
    script_release(script);
    return draft;
}

struct request_draft *request_draft_new(const struct prompt_source *source,
                                        const struct llm_client *client,
                                        const struct arrival *arrival)
{
    if (source->plan->script_count > 0)
        return new_opening_of_script(source, client, arrival);
    struct request_draft *draft = new_unplanned(source, client, arrival);
    plan_turn(draft, 0);
    return draft;
}

void request_draft_free(struct request_draft *draft)
{
    if (draft)
        build_job_discard(&draft->job);
}

/* The server's own count, unless that is below what was sent, or holds what the next turn will not:
 * the results of a web search, say. */
static int64_t least_tokens_carried(const struct prompt *prompt, const struct record *record)
{
    bool is_inflated = record->input_tokens > 2 * prompt->likely_input_tokens + MOST_ADDED_TOKENS;
    return greatest(prompt->least_input_tokens, is_inflated ? 0 : record->input_tokens);
}

static void add_answer(struct request_draft *draft, const struct llm_result *result)
{
    bool carries_calls = draft->client->dialect->api->carries & CONTENT_TOOL_MESSAGES;
    json_t *calls = carries_calls ? tool_history_parse_calls(result->tool_calls) : NULL;
    prompt_add_answer(&draft->prompt, result->answer, calls);
    json_decref(calls);
}

void request_draft_continue(struct request_draft *draft, const struct llm_result *result)
{
    const struct record *record = &result->record;
    struct prompt *prompt = &draft->prompt;
    int64_t input_tokens =
        record->input_tokens == UNKNOWN ? prompt->likely_input_tokens : record->input_tokens;
    prompt->earlier_tokens =
        greatest(input_tokens, prompt->least_input_tokens) + result->answer_tokens;
    prompt->least_input_tokens = least_tokens_carried(prompt, record);
    add_answer(draft, result);
    draft->turn++;
    plan_turn(draft,
              draft->body_bytes + (int64_t)(result->answer.length + result->tool_calls.length));
}
