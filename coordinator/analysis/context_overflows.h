/* coordinator/analysis/context_overflows.h: counts and names the requests of one target that did
 * not fit in the server's context. A zeroed struct is empty. No I/O. */
#pragma once

#include "coordinator/analysis/arena.h"
#include "coordinator/analysis/conversation_summary.h"

enum {
    MOST_OVERFLOWS_NAMED = 5
};

struct named_overflow {
    char conversation_name[NAME_BYTES];
    int64_t conversation;
    int64_t turn;
    int64_t input_tokens;
};

struct context_overflows {
    int64_t requests;
    int64_t cut_answers;
    int64_t conversations;
    GHashTable *numbers;                                      /* of those conversations */
    struct named_overflow shortest[MOST_OVERFLOWS_NAMED + 1]; /* in order; the last is spare */
    size_t shortest_count;
};

/* Whether the server refused it for its length, or ended its answer for lack of room. */
bool record_exceeds_context(const struct record *record);

/* Takes any measured request. */
void context_overflows_add(struct context_overflows *overflows, const struct record *record);

struct context_overflow context_overflows_summarize(const struct context_overflows *overflows,
                                                    struct arena *arena);
void context_overflows_fini(struct context_overflows *overflows);
