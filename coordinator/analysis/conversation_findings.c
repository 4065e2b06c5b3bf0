#include "coordinator/analysis/conversation_findings.h"

#include "common/label.h"

enum {
    MOST_NAMED_IN_A_FINDING = 3
};

/* Such as "trace_7 at turn 41 (131,500 tokens)". */
static void describe_overlong(struct buffer *text, const struct overlong_request *request)
{
    if (request->conversation_name)
        buffer_append_text(text, request->conversation_name);
    else if (request->conversation != UNKNOWN)
        buffer_format(text, "number %lld", (long long)request->conversation);
    else
        buffer_append_text(text, "one from the warm-up");
    if (request->turn != UNKNOWN)
        buffer_format(text, " at turn %lld", (long long)request->turn);
    if (request->input_tokens != UNKNOWN)
        buffer_format(text, " (%s tokens)", label_count((double)request->input_tokens).text);
}

static void describe_conversations(struct buffer *text, const struct context_overflow *overflow)
{
    size_t named = MIN(overflow->shortest_count, MOST_NAMED_IN_A_FINDING);
    buffer_format(text, "%s %s outgrew the server's context%s ",
                  label_count((double)overflow->conversations).text,
                  overflow->conversations == 1 ? "conversation" : "conversations",
                  overflow->conversations > (int64_t)named ? ", such as" : ":");
    for (size_t i = 0; i < named; i++) {
        buffer_append_text(text, i > 0 ? ", " : "");
        describe_overlong(text, &overflow->shortest[i]);
    }
    buffer_append_text(text, ".");
}

static void describe_requests(struct buffer *text, const struct evidence *evidence)
{
    const struct context_overflow *overflow = &evidence->target->conversations.overflow;
    buffer_format(text, "%s of %s requests did not fit in the server's context",
                  label_count((double)overflow->requests).text,
                  label_count((double)evidence->all->requests.sent).text);
    if (overflow->shortest[0].input_tokens != UNKNOWN)
        buffer_format(text,
                      evidence->all->sends_documents
                          ? ", the shortest with %s tokens in all its texts"
                          : ", the shortest with a prompt of %s tokens",
                      label_count((double)overflow->shortest[0].input_tokens).text);
    buffer_append_text(text, ".");
}

void find_context_exceeded(const struct evidence *evidence)
{
    const struct conversation_summary *conversations = &evidence->target->conversations;
    const struct context_overflow *overflow = &conversations->overflow;
    if (overflow->requests == 0)
        return;
    bool sends_documents = evidence->all->sends_documents;
    struct buffer text = {0};
    if (conversations->has_conversations)
        describe_conversations(&text, overflow);
    else
        describe_requests(&text, evidence);
    if (overflow->cut_answers > 0)
        buffer_format(&text,
                      " In %s of %s cases the answer was cut short, and counts as successful.",
                      label_count((double)overflow->cut_answers).text,
                      label_count((double)overflow->requests).text);
    double longest = group_percentile(evidence->all, METRIC_INPUT_TOKENS, PERCENTILE_MAX);
    if (!isnan(longest))
        buffer_format(&text, " The longest %s that it answered had %s tokens.",
                      sends_documents ? "request" : "prompt", label_count(longest).text);
    FIND(evidence, "context_exceeded",
         "%s The run is lighter than planned. The context must hold %s: "
         "raise its length (--max-model-len in vLLM), or %s.",
         text.data, sends_documents ? "each text, with any query" : "a prompt and its answer",
         evidence->plan->script_count > 0 ? "take those conversations out of the trace"
                                          : "send less");
    buffer_fini(&text);
}

/* Such as "39 of 40". */
static struct label label_hits(struct hit_count count)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%.17s of %.17s", label_count((double)count.hits).text,
             label_count((double)count.judged).text);
    return label;
}

void find_cache_expiry(const struct evidence *evidence)
{
    const struct cache_expiry *expiry = &evidence->target->conversations.idle.expiry;
    if (!expiry->is_found)
        return;
    struct label kept = label_duration(llround(expiry->kept_s * SECOND_NS));
    struct label forgotten = label_duration(llround(expiry->forgotten_s * SECOND_NS));
    if (expiry->goes_by_ttft)
        FIND(evidence, "cache_expires",
             "The server seems to forget a conversation after between %s and %s of idle time. "
             "It reports no cached tokens, so this goes by TTFT among prompts of like length: "
             "%s requests were fast after up to %s, and %s from %s on. "
             "To be sure, have it report them (--enable-prompt-tokens-details in vLLM).",
             kept.text, forgotten.text, label_hits(expiry->before).text, kept.text,
             label_hits(expiry->after).text, forgotten.text);
    else
        FIND(evidence, "cache_expires",
             "The server forgets a conversation after between %s and %s of idle time: "
             "%s requests hit its cache after up to %s, and %s from %s on. "
             "A user who pauses longer waits for the prompt to be read again. "
             "Ask the provider for a longer lifetime, or give your own server a larger cache.",
             kept.text, forgotten.text, label_hits(expiry->before).text, kept.text,
             label_hits(expiry->after).text, forgotten.text);
}
