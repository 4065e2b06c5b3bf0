#include "agent/load/cache_marks.h"

#include <string.h>

void cache_marks_try(const struct llm_client *client, const struct plan *plan,
                     struct llm_request *request)
{
    if (!client->dialect->may_reject_cache_marks || plan->prompt.cache == CACHE_NONE)
        return;
    request->caches_system = true;
    request->caches_messages = plan->prompt.cache == CACHE_FULL || plan->prompt.turns > 1 ||
                               plan->prompts || plan->replays_trace || plan->script_count > 0;
}

/* Bedrock answers 403 for a model that has no cache, and 400 for a mark where it takes none. */
bool cache_marks_learn(struct llm_client *client, const struct llm_result *result)
{
    if (!client->dialect->may_reject_cache_marks || client->quirks.rejects_cache_marks ||
        !record_failed(&result->record))
        return false;
    client->quirks.rejects_cache_marks =
        strcasestr(result->message, "prompt caching") || strcasestr(result->message, "cachePoint");
    return client->quirks.rejects_cache_marks;
}
