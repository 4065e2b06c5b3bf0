#include "coordinator/analysis/conversations.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/cache_use.h"
#include "coordinator/analysis/context_overflows.h"
#include "coordinator/analysis/idle_times.h"
#include "coordinator/analysis/whole_conversations.h"

struct region {
    struct whole_conversations *whole;
    struct cache_totals cache;
};

struct conversations {
    bool are_possible;
    bool has_several_requests; /* some conversation was planned with more than one */
    GHashTable *regions;       /* by name */
    struct cache_totals cache;
    struct idle_times *idle_times;
    struct context_overflows overflows;
};

bool conversations_are_possible(const struct plan *plan)
{
    if (plan->prompt.turns == 0 && field_flag(plan->document, "single_turns"))
        return false;
    return plan->script_count > 0 || plan->prompt.turns != 1;
}

const char *const *conversations_columns(const struct plan *plan)
{
    static const char *const none[] = {NULL};
    static const char *const columns[] = {"conversation_name", "conversation_requests", "idle_us",
                                          "cacheable_tokens",  "finish_reason",         NULL};
    static const char *const of_a_trace[] = {"cacheable_tokens", NULL};
    if (conversations_are_possible(plan))
        return columns;
    return plan->replays_trace ? of_a_trace : none;
}

static void region_free(void *argument)
{
    struct region *region = argument;
    whole_conversations_free(region->whole);
    free(region);
}

/* Conversations that begin together all miss, and so do not show what they have in common. */
static int64_t planned_shared_tokens(const struct prompt_plan *prompt)
{
    const int64_t bytes_per_token = 4;
    return prompt->prefix_tokens + (int64_t)strlen(prompt->system) / bytes_per_token;
}

struct conversations *conversations_new(const struct plan *plan)
{
    struct conversations *conversations = memory_new(1, sizeof *conversations);
    conversations->are_possible = conversations_are_possible(plan);
    conversations->regions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, region_free);
    conversations->idle_times = idle_times_new(planned_shared_tokens(&plan->prompt));
    return conversations;
}

void conversations_free(struct conversations *conversations)
{
    g_hash_table_unref(conversations->regions);
    idle_times_free(conversations->idle_times);
    context_overflows_fini(&conversations->overflows);
    free(conversations);
}

static struct region *region_named(struct conversations *conversations, const char *name)
{
    struct region *region = g_hash_table_lookup(conversations->regions, name);
    if (region)
        return region;
    region = memory_new(1, sizeof *region);
    region->whole = whole_conversations_new();
    g_hash_table_insert(conversations->regions, g_strdup(name), region);
    return region;
}

static void add_measured(struct conversations *conversations, const struct record *record)
{
    struct region *region = region_named(conversations, record->region);
    conversations->has_several_requests |= record->conversation_requests > 1;
    if (record->conversation_requests > 0)
        whole_conversations_add(region->whole, record);
    if (!record_has_status(record, STATUS_OK))
        return;
    struct prompt_tokens prompt = prompt_tokens_of(record);
    cache_totals_add(&region->cache, prompt);
    cache_totals_add(&conversations->cache, prompt);
    idle_times_add(conversations->idle_times, record);
}

void conversations_add(struct conversations *conversations, const struct record *record,
                       bool is_measured)
{
    if (is_measured)
        context_overflows_add(&conversations->overflows, record);
    if (conversations->are_possible && record_has_status(record, STATUS_OK))
        idle_times_note_opening(conversations->idle_times, record);
    if (is_measured && (conversations->are_possible || record->cacheable_tokens != UNKNOWN))
        add_measured(conversations, record);
}

static void summarize_whole(struct conversation_summary *summary,
                            struct conversations *conversations, const struct group_list *regions,
                            struct arena *arena)
{
    GPtrArray *parts = g_ptr_array_new();
    summary->has_conversations = true;
    summary->region_count = regions->count;
    summary->regions = arena_allocate(arena, regions->count, sizeof *summary->regions);
    for (size_t i = 0; i < regions->count; i++) {
        struct whole_conversations *part =
            region_named(conversations, regions->items[i].name)->whole;
        whole_conversations_finish(part);
        g_ptr_array_add(parts, part);
        summary->regions[i] = whole_conversations_summarize(&part, 1);
        summary->regions[i].name = regions->items[i].name;
    }
    summary->all =
        whole_conversations_summarize((struct whole_conversations **)parts->pdata, parts->len);
    summary->all.name = ALL_GROUP;
    g_ptr_array_unref(parts);
}

static void summarize_cache_use(struct conversation_summary *summary,
                                struct conversations *conversations,
                                const struct group_list *regions, struct arena *arena)
{
    summary->cache_use = cache_totals_summarize(&conversations->cache);
    summary->cache_use.name = ALL_GROUP;
    summary->cache_region_count = regions->count;
    summary->cache_use_by_region = arena_allocate(arena, regions->count, sizeof summary->cache_use);
    for (size_t i = 0; i < regions->count; i++) {
        const char *name = regions->items[i].name;
        summary->cache_use_by_region[i] =
            cache_totals_summarize(&region_named(conversations, name)->cache);
        summary->cache_use_by_region[i].name = name;
    }
}

struct conversation_summary conversations_summarize(struct conversations *conversations,
                                                    const struct group_list *regions,
                                                    struct arena *arena)
{
    struct conversation_summary summary = {
        .idle = idle_times_summarize(conversations->idle_times, arena),
        .overflow = context_overflows_summarize(&conversations->overflows, arena),
    };
    if (conversations->has_several_requests)
        summarize_whole(&summary, conversations, regions, arena);
    if (conversations->cache.requests > 0)
        summarize_cache_use(&summary, conversations, regions, arena);
    return summary;
}
