/* coordinator/import/weka_trace.h: reads WEKA's traces of coding agents, in which each JSON object
 * is a session. Private to this folder. */
#pragma once

#include "coordinator/import/conversation_reader.h"
#include "coordinator/import/id_lists.h"

/* The sessions of one trace, which may be in several files. Start with {.reader = ...}. */
struct weka_trace {
    struct conversation_reader *reader;
    struct id_lists lists;
    int64_t sessions;
    int64_t block_tokens;
    bool states_block_size;

    int64_t empty_sessions;
    int64_t overlapping_requests;
    int64_t pauses_with_answers; /* they include the time that the answer before took */
    int64_t requests_with_spare_ids;
    int64_t subagents_timed_by_end;
};

bool weka_trace_read(struct weka_trace *trace, struct text_file *file);

/* After the last file: completes the facts. */
void weka_trace_finish(const struct weka_trace *trace);

void weka_trace_fini(struct weka_trace *trace);
