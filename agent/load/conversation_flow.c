#include "agent/load/conversation_flow.h"

#include <stdlib.h>

#include "agent/load/request_draft.h"
#include "agent/load/script_progress.h"
#include "common/memory.h"
#include "common/plan/think_time.h"

struct conversation_flow *conversation_flow_new(const struct plan *plan,
                                                const struct arrival *arrival, int64_t start_ns)
{
    struct conversation_flow *flow = memory_new(1, sizeof *flow);
    flow->plan = plan;
    flow->arrival = *arrival;
    flow->until_ns = INT64_MAX;
    flow->open_requests = 1;
    if (plan->script_count > 0) {
        flow->script = script_unpack(&arrival->script);
        flow->progress = script_progress_new(flow->script, arrival, start_ns);
    }
    return flow;
}

void conversation_flow_free(struct conversation_flow *flow)
{
    request_draft_free(flow->next.draft);
    script_progress_free(flow->progress);
    script_release(flow->script);
    prefix_tree_fini(&flow->answered_prompts);
    free(flow);
}

static bool take_next_turn(struct conversation_flow *flow, struct released_request *released)
{
    if (!flow->has_next)
        return false;
    *released = flow->next;
    flow->has_next = false;
    flow->next.draft = NULL;
    return true;
}

bool conversation_flow_take(struct conversation_flow *flow, struct released_request *released)
{
    while (flow->script ? script_progress_take(flow->progress, released)
                        : take_next_turn(flow, released)) {
        if (released->due_ns < flow->until_ns) {
            flow->open_requests++;
            return true;
        }
        request_draft_free(released->draft);
    }
    return false;
}

void conversation_flow_start_request(struct conversation_flow *flow, int64_t turn)
{
    if (flow->script)
        script_progress_start_request(flow->progress, turn);
}

static int64_t last_token_ns(const struct request_outcome *outcome)
{
    return outcome->ended_ns - outcome->closing_ns;
}

void conversation_flow_end_request(struct conversation_flow *flow, int64_t turn,
                                   const struct request_outcome *outcome)
{
    struct earlier_answer answer = {last_token_ns(outcome), outcome->input_tokens};
    flow->open_requests--;
    if (!outcome->is_answered)
        return;
    if (flow->script) {
        script_progress_add_answer(flow->progress, turn, answer, outcome->ended_ns);
    } else if (turn + 1 < flow->arrival.turns) {
        flow->last_answer = answer;
        flow->has_next = true;
        flow->next.turn = turn + 1;
        flow->next.due_ns = conversation_flow_resume_ns(flow, turn, outcome);
    }
}

bool conversation_flow_is_over(const struct conversation_flow *flow)
{
    return flow->open_requests == 0;
}

int64_t conversation_flow_resume_ns(const struct conversation_flow *flow, int64_t turn,
                                    const struct request_outcome *outcome)
{
    int64_t think_ns = think_time_ns(flow->plan, &flow->arrival, turn);
    if (!outcome->has_failed)
        return greatest(outcome->ended_ns, last_token_ns(outcome) + think_ns);
    int64_t pause_ns = outcome->retry_after_ns ? outcome->retry_after_ns : PAUSE_AFTER_FAILURE_NS;
    return outcome->ended_ns + greatest(pause_ns, think_ns);
}

bool conversation_flow_find_imminent(const struct conversation_flow *flow, int64_t turn,
                                     int64_t by_ns, int64_t *follower)
{
    return flow->script && script_progress_find_imminent(flow->progress, turn, by_ns, follower);
}

void conversation_flow_keep_draft(struct conversation_flow *flow, int64_t turn,
                                  struct request_draft *draft)
{
    if (flow->script)
        script_progress_keep_draft(flow->progress, turn, draft);
    else
        flow->next.draft = draft;
}

const struct earlier_answer *conversation_flow_earlier_answer(const struct conversation_flow *flow,
                                                              int64_t turn)
{
    if (flow->script)
        return script_progress_earlier_answer(flow->progress, turn);
    return turn > 0 ? &flow->last_answer : NULL;
}
