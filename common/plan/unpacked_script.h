/* common/plan/unpacked_script.h: a script's requests in an array, to be read in any order.
 *
 * It never changes, so any thread may read it; only one may share and release it. Its spans point
 * into the trace. No I/O. */
#pragma once

#include "common/plan/conversation_script.h"
#include "common/random.h"

struct unpacked_script {
    int64_t user_count;
    int64_t request_count;
    struct scripted_request requests[];
};

/* Whether the trace is that many whole scripts, and nothing else. */
bool scripts_are_whole(struct span trace, int64_t count);

/* The script must be whole. */
struct unpacked_script *script_unpack(const struct conversation_script *script);

/* Each user releases it, and the last one frees it. Releasing accepts NULL. */
struct unpacked_script *script_share(struct unpacked_script *script);
void script_release(struct unpacked_script *script);

/* Draws a place from a quarter to three quarters of the way through, which is not the last, and at
 * which no subagent is at work. 0 if there is none. */
int64_t script_draw_middle(const struct unpacked_script *script, struct random *random);
