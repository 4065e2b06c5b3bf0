/* common/plan/conversation_script.h: recorded conversations, packed for the wire.
 *
 * A script says of each request what it holds, which earlier ones it waits for, and for how long.
 * A trace of conversations is its scripts one after another, as a trace's attachment. Everything is
 * varints, and a run of bytes follows its length. No I/O. */
#pragma once

#include "common/buffer.h"

enum {
    MAX_SCRIPT_REQUESTS = 100 * 1000
};

#define CONTINUES_NONE INT64_C(-1)

/* It is due at the later of two times: `earliest_us` after its conversation began, and `pause_us`
 * after the last answer that it waits for, if any, or else after that beginning. A request is named
 * by its place in the script, from 0, and refers only to those before it. A conversation begins
 * with its first request, so that one's `earliest_us` is 0. */
struct scripted_request {
    int64_t earliest_us;
    int64_t pause_us;
    struct span waits_for; /* their places, as varints; may be empty */

    int64_t subagent;  /* 0 for the conversation's own requests; its subagents count from 1 */
    int64_t continues; /* the request whose history it carries on, or CONTINUES_NONE */

    int64_t input_tokens;  /* 0 if only `content` says */
    int64_t output_tokens; /* 0 if the trace has none */
    struct span blocks;    /* as in struct trace_row */

    /* Empty for random words. Otherwise JSON, in the form of OpenAI's chat API: {"kept": how many
     * leading messages of the request that it continues come first, "messages": [those that follow
     * them], "system": text, "fields": {more body}}. Any may be absent. Without "system" or
     * "fields", it has those of the request that it continues. */
    struct span content;
};

struct conversation_script {
    struct span name; /* as the trace has it */
    int64_t gap_us;   /* since the conversation before it began; 0 if the trace has no such times */
    int64_t request_count;
    struct span requests; /* from script_append_request */
};

void script_append_request(struct buffer *requests, const struct scripted_request *request);
void script_append(struct buffer *scripts, const struct conversation_script *script);

/* Each takes one off the front, in a time that does not grow with the bytes it refers to. False at
 * the end, or if it is out of range. */
bool script_take(struct span *scripts, struct conversation_script *script);
bool script_take_request(struct span *requests, int64_t place, struct scripted_request *request);
