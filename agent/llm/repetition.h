/* agent/llm/repetition.h: whether a text ends in a runaway loop, which is one piece repeated byte
 * for byte. docs/checks.md gives the thresholds.
 *
 * It reads only the end of a text, in linear time. No I/O, and no allocation. */
#pragma once

#include "common/buffer.h"

enum {
    REPETITION_WINDOW_BYTES = 16 * 1024
};

bool repetition_ends(struct span text);

/* Appends to a text of which only the end is kept: as much as repetition_ends reads. */
void repetition_keep_end(struct buffer *end, struct span more);
