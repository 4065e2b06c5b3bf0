/* agent/load/cacheable.h: how much of a prompt the workload allowed the server's cache to serve.
 *
 * That is its longest start that an earlier request had sent, if that one was answered before this
 * one started. Where this agent cannot be sure, as when other agents send the same blocks, it is
 * UNKNOWN. No I/O. */
#pragma once

#include "agent/load/assignment.h"
#include "agent/load/planned_request.h"
#include "agent/load/prefix_tree.h"

/* For one target. */
struct cacheable {
    const struct plan *plan;
    bool sees_shared_blocks; /* no other agent sends the blocks that its conversations share */
    struct prefix_tree shared_prompts;
};

void cacheable_init(struct cacheable *cacheable, const struct assignment *assignment);
void cacheable_fini(struct cacheable *cacheable);

/* For both, the request must have its draft, built. Ask as it starts. */
int64_t cacheable_tokens(struct cacheable *cacheable, const struct planned_request *planned);
void cacheable_add_answered(struct cacheable *cacheable, const struct planned_request *planned);
