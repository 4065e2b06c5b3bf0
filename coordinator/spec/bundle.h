/* coordinator/spec/bundle.h: what must travel with a spec for another machine to compile it.
 * The caller owns each result. */
#pragma once

#include "coordinator/spec/document.h"

/* Path as written -> text. Two files that are written alike get different paths in the spec. */
json_t *bundle_files(struct document *document, size_t limit_bytes, struct error *error);

/* Name -> value, of the variables that its targets refer to and that are set. */
json_t *bundle_variables(const struct document *document);

/* Its `target`, or its `targets`, as an array. */
json_t *bundle_targets(const struct document *document);
