/* common/json_writer.h: compact JSON, byte for byte as jansson writes it, at about the speed of a
 * copy. jansson decodes every character again, which takes milliseconds for a long prompt.
 *
 * A long text need not be in the value at all. Encode it once into a buffer of such texts, and put
 * a reference to it anywhere in a string. A reference opens with a byte that UTF-8 never has, so no
 * text can pass for one, and it has no NUL. jansson takes such a string only through its `_nocheck`
 * functions, and cannot dump it. All other text must be valid UTF-8. No I/O. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"

/* Appends the value, with 15 significant digits for a real. References point into `encoded`. */
void json_writer_append(struct buffer *out, const json_t *value, struct span encoded);

/* The length of the value's compact JSON, with all 17 digits for a real. */
size_t json_writer_length(const json_t *value);

/* Appends the text as it would stand between a JSON string's quotes. */
void json_writer_encode(struct buffer *encoded, struct span text);

/* Appends to `string` a reference to the bytes of `encoded` from `start` on. */
void json_writer_refer(struct buffer *string, const struct buffer *encoded, size_t start);
