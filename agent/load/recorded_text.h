/* agent/load/recorded_text.h: puts together the prompt of a script's request that has content, from
 * its own and that of the requests that it continues. No I/O. */
#pragma once

#include "common/plan/sequence.h"
#include "common/plan/unpacked_script.h"

/* Roughly the prompt's length. It reads no text. */
int64_t recorded_text_likely_bytes(const struct unpacked_script *script, int64_t place);

/* Sets the system prompt, the fields and all of the messages, of a turn that has none. Gives
 * whether they begin with the whole prompt of the request that it continues. */
bool recorded_text_read(struct given_turn *given, const struct unpacked_script *script,
                        int64_t place);
