#include "agent/load/preflight_request.h"

#include <math.h>

#include "agent/llm/request_body.h"
#include "agent/load/cache_marks.h"
#include "agent/load/prompt.h"
#include "common/plan/distribution.h"
#include "common/plan/documents.h"

enum {
    LONGEST_FIT_TOKENS = 4000,
    TRACE_TYPICAL_TOKENS = 1000,
    TRACE_TYPICAL_DOCUMENT_TOKENS = 200, /* many models take no more than 256 or 512 */
    SAMPLED_ROWS = 100,
};

int64_t preflight_tokens_to_fit(const struct plan *plan)
{
    if (!plan->prompt.tokens)
        return plan_sends_documents(plan) ? TRACE_TYPICAL_DOCUMENT_TOKENS : TRACE_TYPICAL_TOKENS;
    return least(llround(distribution_mean(plan->prompt.tokens)), LONGEST_FIT_TOKENS);
}

int64_t preflight_usual_output_tokens(const struct plan *plan)
{
    if (plan_sends_documents(plan))
        return 0;
    if (plan->output.tokens)
        return llround(distribution_mean(plan->output.tokens));
    struct sequence sequence;
    struct arrival arrival;
    int64_t longest = 1;
    sequence_init(&sequence, plan, false);
    for (int row = 0; row < SAMPLED_ROWS && sequence_next(&sequence, &arrival); row++) {
        struct given_turn given;
        given_turn_init(&given, plan, &arrival, 0);
        longest = greatest(longest, given.output_tokens);
        given_turn_fini(&given);
    }
    return longest;
}

static bool has_system_prompt(const struct plan *plan)
{
    return plan->prompt.prefix_tokens > 0 || plan->prompt.system[0];
}

int64_t preflight_other_words(const struct plan *plan)
{
    if (plan_sends_queries(plan))
        return QUERY_WORDS;
    return has_system_prompt(plan) ? PREFLIGHT_SHORT_WORDS : 0;
}

struct llm_call preflight_call(const struct llm_client *client, const struct plan *plan,
                               const char *request_id, int64_t words, int64_t output_limit)
{
    struct random random = random_for(random_seed_from(request_id), RANDOM_OTHER, 0);
    struct buffer other = {0};
    struct buffer text = {0};
    random_text_append(&other, &random, preflight_other_words(plan));
    random_text_append(&text, &random, words);
    struct llm_request request = {
        .names = request_names_alone(request_id),
        .output_tokens = output_limit,
        .exact = plan->output.exact,
    };
    if (plan_sends_documents(plan)) {
        request.query = buffer_text(&other);
        request.documents = json_pack("[s]", buffer_text(&text));
    } else {
        request.system = buffer_text(&other);
        request.messages = json_array();
        prompt_add_message(request.messages, "user", buffer_span(&text));
        cache_marks_try(client, plan, &request);
    }
    struct llm_call call = {
        .names = request.names,
        .body = request_body_write(client, request),
        .inputs = (int64_t)json_array_size(request.documents),
        .is_preflight = true,
    };
    json_decref(request.messages);
    json_decref(request.documents);
    buffer_fini(&other);
    buffer_fini(&text);
    return call;
}
