#include "agent/load/conversation_flow.h"

#include <stdlib.h>

#include "agent/load/request_draft.h"
#include "common/memory.h"

struct conversation_flow *conversation_flow_new(const struct plan *plan,
                                                const struct arrival *arrival)
{
    struct conversation_flow *flow = memory_new(1, sizeof *flow);
    flow->plan = plan;
    flow->arrival = *arrival;
    flow->open_requests = 1;
    return flow;
}

void conversation_flow_free(struct conversation_flow *flow)
{
    request_draft_free(flow->next.draft);
    free(flow);
}

void conversation_flow_keep_draft(struct conversation_flow *flow, int64_t turn,
                                  struct request_draft *draft)
{
    flow->next = (struct released_request){.turn = turn, .draft = draft};
}

int64_t conversation_flow_resume_ns(const struct conversation_flow *flow,
                                    const struct request_outcome *outcome)
{
    int64_t think_ns = flow->plan->prompt.think_ns;
    if (!outcome->has_failed)
        return outcome->ended_ns + think_ns;
    int64_t pause_ns = outcome->retry_after_ns ? outcome->retry_after_ns : PAUSE_AFTER_FAILURE_NS;
    return outcome->ended_ns + greatest(pause_ns, think_ns);
}

void conversation_flow_end_request(struct conversation_flow *flow, int64_t turn,
                                   const struct request_outcome *outcome)
{
    flow->open_requests--;
    if (!outcome->is_answered || turn + 1 == flow->arrival.turns)
        return;
    flow->open_requests++;
    flow->has_next = true;
    flow->next.turn = turn + 1;
    flow->next.due_ns = conversation_flow_resume_ns(flow, outcome);
}

bool conversation_flow_take(struct conversation_flow *flow, struct released_request *released)
{
    if (!flow->has_next)
        return false;
    *released = flow->next;
    flow->has_next = false;
    flow->next.draft = NULL;
    return true;
}

bool conversation_flow_is_over(const struct conversation_flow *flow)
{
    return flow->open_requests == 0;
}
