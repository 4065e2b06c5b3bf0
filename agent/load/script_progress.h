/* agent/load/script_progress.h: how far one replay of a script has come, for its flow. No I/O. */
#pragma once

#include "agent/load/conversation_flow.h"

/* The arrival's first request is released and taken already, and is due at `start_ns`. */
struct script_progress *script_progress_new(const struct unpacked_script *script,
                                            const struct arrival *arrival, int64_t start_ns);
void script_progress_free(struct script_progress *progress); /* accepts NULL */

/* These are as the flow's functions of like names. A pause counts from the answer's last token. */
void script_progress_start_request(struct script_progress *progress, int64_t turn);
void script_progress_add_answer(struct script_progress *progress, int64_t turn,
                                struct earlier_answer answer, int64_t now_ns);
bool script_progress_take(struct script_progress *progress, struct released_request *released);
bool script_progress_find_imminent(const struct script_progress *progress, int64_t turn,
                                   int64_t by_ns, int64_t *follower);
void script_progress_keep_draft(struct script_progress *progress, int64_t turn,
                                struct request_draft *draft);
const struct earlier_answer *script_progress_earlier_answer(const struct script_progress *progress,
                                                            int64_t turn);
