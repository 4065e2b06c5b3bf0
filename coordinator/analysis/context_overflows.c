#include "coordinator/analysis/context_overflows.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

enum {
    HTTP_TOO_MANY_REQUESTS = 429
};

/* Servers have no status for it, and a record keeps only their message. */
static const char *const REFUSALS[] = {
    "maximum context length",               /* OpenAI, Azure, vLLM, SGLang, OpenRouter */
    "exceeds the context window",           /* OpenAI's Responses */
    "context_length_exceeded",              /* OpenAI's code, which gateways pass on */
    "input tokens exceed the configured",   /* OpenAI */
    "longer than the maximum model length", /* vLLM */
    "model's context length",               /* SGLang, vLLM */
    "exceeds the maximum allowed length",   /* SGLang */
    "exceeds the available context size",   /* llama.cpp */
    "larger than the max context size",     /* llama.cpp */
    "prompt is too long",                   /* Anthropic */
    "exceed context limit",                 /* Anthropic, for the prompt and the answer together */
    "maximum number of tokens allowed",     /* Gemini */
    "input is too long",                    /* Bedrock */
    "too many input tokens",                /* Bedrock */
    "maximum prompt length",                /* xAI */
    "reduce the length of the messages",    /* Groq */
    "exceeds the context length",           /* Ollama */
};

static bool ran_out_of_room(const struct record *record)
{
    return text_equals(record->finish_reason, "model_context_window_exceeded");
}

/* A quota on tokens is refused in like words. */
bool record_exceeds_context(const struct record *record)
{
    if (ran_out_of_room(record))
        return true;
    bool has_servers_message =
        record_has_status(record, STATUS_HTTP) || record_has_status(record, STATUS_STREAM_ERROR);
    if (!has_servers_message || record->http_status == HTTP_TOO_MANY_REQUESTS)
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(REFUSALS); i++) {
        if (strcasestr(record->error, REFUSALS[i]))
            return true;
    }
    return false;
}

static bool is_new_conversation(struct context_overflows *overflows, int64_t conversation)
{
    if (conversation == UNKNOWN)
        return true;
    if (!overflows->numbers)
        overflows->numbers = g_hash_table_new(NULL, NULL);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): so each takes a few bytes */
    return g_hash_table_add(overflows->numbers, GSIZE_TO_POINTER(conversation));
}

/* An unknown length comes last. */
static int compare_lengths(const void *left, const void *right)
{
    const struct named_overflow *first = left;
    const struct named_overflow *second = right;
    if (first->input_tokens != second->input_tokens)
        return (uint64_t)first->input_tokens < (uint64_t)second->input_tokens ? -1 : 1;
    return (first->conversation > second->conversation) -
           (first->conversation < second->conversation);
}

/* The replays of one recorded conversation count as the same. */
static bool are_of_one_conversation(const struct named_overflow *left,
                                    const struct named_overflow *right)
{
    if (left->conversation_name[0])
        return text_equals(left->conversation_name, right->conversation_name);
    return left->conversation != UNKNOWN && left->conversation == right->conversation;
}

static void offer_to_shortest(struct context_overflows *overflows, const struct record *record)
{
    struct named_overflow offered = {
        .conversation = record->conversation,
        .turn = record->turn,
        .input_tokens =
            record->input_tokens == UNKNOWN ? record->asked_input_tokens : record->input_tokens,
    };
    memcpy(offered.conversation_name, record->conversation_name, sizeof offered.conversation_name);
    size_t place = 0;
    while (place < overflows->shortest_count &&
           !are_of_one_conversation(&offered, &overflows->shortest[place]))
        place++;
    if (place == overflows->shortest_count)
        overflows->shortest_count++;
    else if (compare_lengths(&offered, &overflows->shortest[place]) >= 0)
        return;
    overflows->shortest[place] = offered;
    qsort(overflows->shortest, overflows->shortest_count, sizeof offered, compare_lengths);
    overflows->shortest_count = MIN(overflows->shortest_count, MOST_OVERFLOWS_NAMED);
}

void context_overflows_add(struct context_overflows *overflows, const struct record *record)
{
    if (!record_exceeds_context(record))
        return;
    overflows->requests++;
    overflows->cut_answers += record_has_status(record, STATUS_OK);
    overflows->conversations += is_new_conversation(overflows, record->conversation);
    offer_to_shortest(overflows, record);
}

struct context_overflow context_overflows_summarize(const struct context_overflows *overflows,
                                                    struct arena *arena)
{
    struct context_overflow summary = {
        .requests = overflows->requests,
        .cut_answers = overflows->cut_answers,
        .conversations = overflows->conversations,
        .shortest = arena_allocate(arena, overflows->shortest_count, sizeof *summary.shortest),
        .shortest_count = overflows->shortest_count,
    };
    for (size_t i = 0; i < summary.shortest_count; i++) {
        const struct named_overflow *named = &overflows->shortest[i];
        summary.shortest[i] = (struct overlong_request){
            .conversation_name = named->conversation_name[0]
                                     ? arena_copy_text(arena, named->conversation_name)
                                     : NULL,
            .conversation = named->conversation,
            .turn = named->turn,
            .input_tokens = named->input_tokens,
        };
    }
    return summary;
}

void context_overflows_fini(struct context_overflows *overflows)
{
    g_clear_pointer(&overflows->numbers, g_hash_table_unref);
}
