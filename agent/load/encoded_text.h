/* agent/load/encoded_text.h: moves a prompt's long texts into a buffer of encoded ones, and leaves
 * references in their place, as common/json_writer.h describes. No I/O. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"

/* Appends the text to `string`, or a reference if it is long. */
void encoded_text_append(struct buffer *string, struct buffer *encoded, struct span text);

/* Changes its long texts and images into references, so none of its values may be shared. */
void encoded_text_replace_in_message(struct buffer *encoded, json_t *message);
