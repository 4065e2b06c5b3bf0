/* coordinator/spec/json_reader.h: a spec in JSON into a tree, with the line of each key. It refuses
 * repeated keys, and nesting past MAX_SPEC_DEPTH. */
#pragma once

#include "coordinator/spec/document.h"

/* Notes each key's line in the document. The caller owns the result, which is NULL on failure. */
json_t *json_reader_read(struct document *document, const char *name, const char *text,
                         struct error *error);
