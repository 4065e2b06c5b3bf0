#include "agent/load/cacheable.h"

#include "agent/load/conversation_flow.h"
#include "agent/load/request_draft.h"

/* Each region's copy of a script has its own text, but the copies of a plain trace do not. */
static bool is_only_sender(const struct assignment *assignment)
{
    const struct plan *plan = &assignment->plan;
    const struct share *share = &assignment->share;
    bool has_own_copy = plan->script_count > 0 && plan->copies == (int64_t)share->region_count;
    return share->agents == 1 && (share->region_count == 1 || has_own_copy) &&
           !takeover_is_set(&assignment->takeover);
}

void cacheable_init(struct cacheable *cacheable, const struct assignment *assignment)
{
    *cacheable = (struct cacheable){
        .plan = &assignment->plan,
        .sees_shared_blocks = is_only_sender(assignment),
    };
}

void cacheable_fini(struct cacheable *cacheable)
{
    prefix_tree_fini(&cacheable->shared_prompts);
}

static bool is_made_of_blocks(const struct plan *plan, const struct request_draft *draft)
{
    if (plan->script_count > 0)
        return !draft->has_recorded_text;
    return draft->arrival.row.blocks.length > 0;
}

static bool shares_blocks(const struct plan *plan)
{
    return plan->script_count == 0 || plan->shares_blocks;
}

/* The earlier prompts that may share blocks with this one. NULL if they are not all known. */
static struct prefix_tree *prompts_beside(struct cacheable *cacheable,
                                          const struct planned_request *planned)
{
    if (planned->draft->prompt.asked_input_tokens == UNKNOWN)
        return NULL;
    if (!shares_blocks(cacheable->plan))
        return &planned->flow->answered_prompts;
    return cacheable->sees_shared_blocks ? &cacheable->shared_prompts : NULL;
}

static struct block_prompt whole_blocks(const struct plan *plan, const struct request_draft *draft)
{
    return (struct block_prompt){
        .group = draft->arrival.block_group * 2 + draft->arrival.warmup,
        .blocks = draft->arrival.row.blocks,
        .most_blocks = draft->prompt.asked_input_tokens / plan->block_tokens,
    };
}

static int64_t tokens_in_sent_blocks(struct cacheable *cacheable,
                                     const struct planned_request *planned)
{
    const struct plan *plan = cacheable->plan;
    const struct prefix_tree *earlier = prompts_beside(cacheable, planned);
    if (!earlier || prefix_tree_is_full(earlier))
        return UNKNOWN;
    return plan->block_tokens *
           prefix_tree_longest_match(earlier, whole_blocks(plan, planned->draft));
}

static int64_t tokens_in_history(const struct planned_request *planned)
{
    const struct earlier_answer *earlier =
        conversation_flow_earlier_answer(planned->flow, planned->turn);
    int64_t asked_tokens = planned->draft->prompt.asked_input_tokens;
    if (!earlier || (planned->flow->script && !planned->draft->keeps_whole_history))
        return UNKNOWN;
    return asked_tokens == UNKNOWN ? earlier->input_tokens
                                   : least(earlier->input_tokens, asked_tokens);
}

static bool opens_with_own_words(const struct plan *plan)
{
    return plan->prompt.cache == CACHE_NONE ||
           (!plan->prompts && plan->prompt.prefix_tokens == 0 && !plan->prompt.system[0]);
}

int64_t cacheable_tokens(struct cacheable *cacheable, const struct planned_request *planned)
{
    const struct plan *plan = cacheable->plan;
    bool has_blocks = is_made_of_blocks(plan, planned->draft);
    if (plan->prompt.cache == CACHE_NONE && (has_blocks || plan->script_count > 0))
        return 0;
    if (has_blocks)
        return tokens_in_sent_blocks(cacheable, planned);
    if (plan->script_count > 0 || planned->turn > 0)
        return tokens_in_history(planned);
    return planned->arrival.turns > 1 && opens_with_own_words(plan) ? 0 : UNKNOWN;
}

void cacheable_add_answered(struct cacheable *cacheable, const struct planned_request *planned)
{
    const struct plan *plan = cacheable->plan;
    if (plan->prompt.cache == CACHE_NONE || !is_made_of_blocks(plan, planned->draft))
        return;
    struct prefix_tree *earlier = prompts_beside(cacheable, planned);
    if (earlier)
        prefix_tree_add(earlier, whole_blocks(plan, planned->draft));
}
