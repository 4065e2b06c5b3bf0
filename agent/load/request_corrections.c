#include "agent/load/request_corrections.h"

#include <string.h>

#include "agent/load/cache_marks.h"
#include "common/clock.h"

enum {
    SHORT_OUTPUT_TOKENS = 16
};

void corrections_init(struct request_corrections *corrections, struct llm_client *client,
                      int64_t usual_output_tokens)
{
    int64_t short_tokens = least(SHORT_OUTPUT_TOKENS, usual_output_tokens);
    *corrections = (struct request_corrections){
        .client = client,
        .short_limit = llm_client_output_limit(client, short_tokens),
        .own_limit = llm_client_output_limit(client, usual_output_tokens),
    };
    corrections_shorten_limit(corrections);
}

void corrections_shorten_limit(struct request_corrections *corrections)
{
    if (!corrections->needs_own_limit)
        corrections->limit = corrections->short_limit;
}

/* A thinking budget, or a model that reasons first, may need more than the short limit. */
static bool try_own_limit(struct request_corrections *corrections)
{
    if (corrections->limit >= corrections->own_limit)
        return false;
    corrections->limit = corrections->own_limit;
    return true;
}

bool corrections_insist_on_own_limit(struct request_corrections *corrections)
{
    if (!try_own_limit(corrections))
        return false;
    corrections->needs_own_limit = true;
    return true;
}

static void switch_limit_field(struct quirks *quirks)
{
    quirks->uses_max_completion_tokens = !quirks->uses_max_completion_tokens;
}

static bool try_other_limit_field(struct request_corrections *corrections)
{
    struct llm_client *client = corrections->client;
    if (corrections->tried_other_limit_field || !client->dialect->api->has_two_limit_fields)
        return false;
    corrections->tried_other_limit_field = true;
    switch_limit_field(&client->quirks);
    corrections->needs_own_limit = false;
    corrections_shorten_limit(corrections);
    return true;
}

static bool correct_rejection(struct request_corrections *corrections, const char *message)
{
    struct quirks *quirks = &corrections->client->quirks;
    if (corrections->switched_for_ignored_limit) {
        corrections->switched_for_ignored_limit = false;
        switch_limit_field(quirks);
        return true;
    }
    if (strstr(message, "stream_options") && !quirks->rejects_stream_options) {
        quirks->rejects_stream_options = true;
        return true;
    }
    /* A message that names only the field that was sent may be about its value. */
    bool names_both_fields =
        strstr(message, "max_tokens") && strstr(message, "max_completion_tokens");
    if (names_both_fields && try_other_limit_field(corrections))
        return true;
    if (corrections_insist_on_own_limit(corrections))
        return true;
    return strstr(message, quirks_limit_field(quirks)) && try_other_limit_field(corrections);
}

/* If the answer is far over its limit, tries the other limit field once. */
static bool correct_ignored_limit(struct request_corrections *corrections,
                                  const struct record *record)
{
    int64_t visible = record_answer_tokens(record);
    corrections->switched_for_ignored_limit =
        visible > 2 * corrections->limit && try_other_limit_field(corrections);
    return corrections->switched_for_ignored_limit;
}

static bool has_output(const struct request_corrections *corrections)
{
    return corrections->client->dialect->api->kind == CALL_GENERATION;
}

/* Text Embeddings Inference says that the field `texts` is missing. */
static bool correct_name_of_documents(struct quirks *quirks, const struct llm_result *result)
{
    if (quirks->calls_documents_texts || result->record.http_status / 100 != 4)
        return false;
    quirks->calls_documents_texts = strstr(result->message, "`texts`") != NULL;
    return quirks->calls_documents_texts;
}

bool corrections_limit_went_on_reasoning(const struct request_corrections *corrections,
                                         const struct record *record)
{
    return has_output(corrections) && record_has_status(record, STATUS_EMPTY) &&
           record->refused != 1 &&
           (record->reasoning_tokens > 0 || record->output_tokens >= corrections->limit ||
            finish_kind_of(span_of(record->finish_reason)) == FINISH_AT_LIMIT);
}

bool corrections_learn(struct request_corrections *corrections, const struct llm_result *result)
{
    const struct record *record = &result->record;
    if (!has_output(corrections))
        return correct_name_of_documents(&corrections->client->quirks, result);
    if (cache_marks_learn(corrections->client, result))
        return true;
    if (record->http_status == 400 || record->http_status == 422)
        return correct_rejection(corrections, result->message);
    if (corrections_limit_went_on_reasoning(corrections, record))
        return try_own_limit(corrections);
    /* A quota or a passing fault says nothing of the request's form. */
    if (record_failed(record))
        return false;
    return correct_ignored_limit(corrections, record);
}
