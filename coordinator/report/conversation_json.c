#include "coordinator/report/conversation_json.h"

#include "coordinator/analysis/summary.h"

static const char *const MEASURE_KEYS[CONVERSATION_MEASURE_COUNT] = {
    [CONVERSATION_DURATION] = "duration_s",      [CONVERSATION_WAITING] = "waiting_s",
    [CONVERSATION_REQUESTS] = "requests",        [CONVERSATION_INPUT_TOKENS] = "tokens_in",
    [CONVERSATION_OUTPUT_TOKENS] = "tokens_out",
};

static void map_statistics(struct json_mapper *parent, const char *key,
                           struct metric_summary *summary)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "count", &summary->count);
    map_number(&mapper, "mean", &summary->mean);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        map_number(&mapper, PERCENTILES[i].name, &summary->percentiles[i]);
}

static void map_conversation_group(struct json_mapper *parent, const char *key,
                                   struct conversation_group *group)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "began", &group->began);
    map_integer(&mapper, "completed", &group->completed);
    map_integer(&mapper, "failed", &group->failed);
    map_integer(&mapper, "cut_off", &group->cut_off);
    map_integer(&mapper, "completed_from_middle", &group->completed_from_middle);
    map_integer(&mapper, "requests_from_warmup", &group->requests_from_warmup);
    map_number(&mapper, "mean_planned_requests", &group->mean_planned_requests);
    map_flag(&mapper, "favors_short", &group->favors_short);
    for (size_t i = 0; i < CONVERSATION_MEASURE_COUNT; i++)
        map_statistics(&mapper, MEASURE_KEYS[i], &group->measures[i]);
}

static void map_conversations(struct json_mapper *parent, struct conversation_summary *summary)
{
    static const char key[] = "conversations";
    summary->has_conversations = map_is_present(parent, key, summary->has_conversations);
    if (!summary->has_conversations)
        return;
    struct json_mapper mapper = map_object(parent, key);
    summary->all.name = ALL_GROUP;
    map_conversation_group(&mapper, ALL_GROUP, &summary->all);
    MAP_BY_NAME(&mapper, "regions", summary->regions, summary->region_count,
                map_conversation_group);
}

static void map_cache_use(struct json_mapper *parent, const char *key, struct cache_use *use)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "requests", &use->requests);
    map_integer(&mapper, "input_tokens", &use->input_tokens);
    map_number(&mapper, "cacheable_share", &use->cacheable_share);
    map_number(&mapper, "cached_share", &use->cached_share);
}

static void map_prefix_cache(struct json_mapper *parent, struct conversation_summary *summary)
{
    static const char key[] = "prefix_cache";
    if (!map_is_present(parent, key, summary->cache_use.requests > 0))
        return;
    struct json_mapper mapper = map_object(parent, key);
    summary->cache_use.name = ALL_GROUP;
    map_cache_use(&mapper, ALL_GROUP, &summary->cache_use);
    MAP_BY_NAME(&mapper, "regions", summary->cache_use_by_region, summary->cache_region_count,
                map_cache_use);
}

static void map_idle_row(struct json_mapper *parent, const char *key, struct idle_row *row)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "name", &row->name);
    map_number(&mapper, "from_s", &row->from_s);
    map_number(&mapper, "to_s", &row->to_s);
    map_integer(&mapper, "requests", &row->requests);
    map_number(&mapper, "mean_input_tokens", &row->mean_input_tokens);
    map_number(&mapper, "cacheable_share", &row->cacheable_share);
    map_number(&mapper, "cached_share", &row->cached_share);
    map_integer(&mapper, "judged", &row->judged);
    map_number(&mapper, "hit_share", &row->hit_share);
    map_statistics(&mapper, "ttft_ms", &row->ttft);
}

static void map_hit_count(struct json_mapper *parent, const char *key, struct hit_count *count)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "judged", &count->judged);
    map_integer(&mapper, "hits", &count->hits);
}

static void map_expiry(struct json_mapper *parent, const char *key, struct cache_expiry *expiry)
{
    expiry->is_found = !map_is_null(parent, key, !expiry->is_found);
    if (!expiry->is_found)
        return;
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "kept_s", &expiry->kept_s);
    map_number(&mapper, "forgotten_s", &expiry->forgotten_s);
    map_flag(&mapper, "goes_by_ttft", &expiry->goes_by_ttft);
    map_hit_count(&mapper, "before", &expiry->before);
    map_hit_count(&mapper, "after", &expiry->after);
}

static void map_idle(struct json_mapper *parent, struct idle_summary *idle)
{
    static const char key[] = "idle";
    if (!map_is_present(parent, key, idle->row_count > 0))
        return;
    struct json_mapper mapper = map_object(parent, key);
    MAP_ARRAY(&mapper, "rows", idle->rows, idle->row_count, map_idle_row);
    map_integer(&mapper, "one_in", &idle->one_in);
    map_integer(&mapper, "shared_tokens", &idle->shared_tokens);
    map_expiry(&mapper, "expiry", &idle->expiry);
}

static void map_count_or_null(struct json_mapper *mapper, const char *key, int64_t *count)
{
    bool is_known = *count != UNKNOWN;
    map_integer_or_null(mapper, key, count, &is_known);
    if (!is_known)
        *count = UNKNOWN;
}

static void map_overlong(struct json_mapper *parent, const char *key,
                         struct overlong_request *request)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text_or_null(&mapper, "conversation_name", &request->conversation_name);
    map_count_or_null(&mapper, "conversation", &request->conversation);
    map_count_or_null(&mapper, "turn", &request->turn);
    map_count_or_null(&mapper, "input_tokens", &request->input_tokens);
}

static void map_overflow(struct json_mapper *parent, struct context_overflow *overflow)
{
    static const char key[] = "context_exceeded";
    if (!map_is_present(parent, key, overflow->requests > 0))
        return;
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "requests", &overflow->requests);
    map_integer(&mapper, "cut_answers", &overflow->cut_answers);
    map_integer(&mapper, "conversations", &overflow->conversations);
    MAP_ARRAY(&mapper, "shortest", overflow->shortest, overflow->shortest_count, map_overlong);
}

void map_conversation_summary(struct json_mapper *mapper, struct conversation_summary *summary)
{
    map_conversations(mapper, summary);
    map_prefix_cache(mapper, summary);
    map_idle(mapper, &summary->idle);
    map_overflow(mapper, &summary->overflow);
}
