/* coordinator/spec/yaml_reader.h: YAML into a tree, with the checks that libyaml leaves out:
 * repeated keys, depth, and aliases that multiply a small file into a huge one. */
#pragma once

#include "coordinator/spec/document.h"

/* Notes each value's line in the document. The caller owns the result. */
json_t *yaml_reader_read(struct document *document, const char *name, struct span text,
                         struct error *error);
