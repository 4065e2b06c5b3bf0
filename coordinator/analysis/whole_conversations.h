/* coordinator/analysis/whole_conversations.h: puts one region's requests together into
 * conversations, and says how those ended and how long they took.
 *
 * Requests may come in any order. A conversation's are kept only until it has ended, so memory
 * grows with the conversations that are open at once. No I/O. */
#pragma once

#include "coordinator/analysis/conversation_summary.h"
#include "coordinator/statistics/samples.h"

struct whole_conversations;

struct whole_conversations *whole_conversations_new(void);
void whole_conversations_free(struct whole_conversations *conversations);

/* Takes a measured request whose conversation_requests is known. */
void whole_conversations_add(struct whole_conversations *conversations,
                             const struct record *record);

/* Call it once, after the last request. */
void whole_conversations_finish(struct whole_conversations *conversations);

/* Of one or more finished parts together. The result has no name yet. */
struct conversation_group whole_conversations_summarize(struct whole_conversations *const *parts,
                                                        size_t count);
