/* coordinator/analysis/conversations.h: hands one target's records to each analysis of its
 * conversations and its prefix cache, and gathers their results. No I/O. */
#pragma once

#include "coordinator/analysis/summary.h"

/* Whether a conversation of that plan may have several requests. */
bool conversations_are_possible(const struct plan *plan);

/* The record's columns that it reads in a run of that plan, besides those of groups and dimensions;
 * NULL-terminated. There are none unless the plan has conversations or a trace. */
const char *const *conversations_columns(const struct plan *plan);

struct conversations;

struct conversations *conversations_new(const struct plan *plan);
void conversations_free(struct conversations *conversations);

/* Call it for every record. Those of the warm-up, and outside the summary's window, are not
 * measured. */
void conversations_add(struct conversations *conversations, const struct record *record,
                       bool is_measured);

/* Call it once, after the last record. Regions come in the order of `regions`. */
struct conversation_summary conversations_summarize(struct conversations *conversations,
                                                    const struct group_list *regions,
                                                    struct arena *arena);
