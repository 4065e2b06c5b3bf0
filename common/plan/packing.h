/* common/plan/packing.h: the two things that packed traces are made of: a number, which is never
 * negative, as a varint; and bytes, which follow their length. */
#pragma once

#include "common/buffer.h"

void packing_append_number(struct buffer *packed, int64_t number);
void packing_append_bytes(struct buffer *packed, struct span bytes);

/* Each takes one off the front. False if it is cut short, or the number is too high. */
bool packing_take_number(struct span *packed, int64_t highest, int64_t *number);
bool packing_take_bytes(struct span *packed, struct span *bytes);
