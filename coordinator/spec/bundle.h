/* coordinator/spec/bundle.h: the files and environment variables that must be sent with a spec
 * for another machine to compile it. The caller owns each result. */
#pragma once

#include "coordinator/spec/document.h"

/* For all of a spec's files together. */
enum {
    MAX_BUNDLE_BYTES = 64 * 1024 * 1024
};

/* Path -> text, of the files that the spec names; NULL on failure. If one path names two different
 * files, it is changed in the document for the second. The images and sounds that a prompt file
 * names are among them, as struct media_source has them. A trace is as
 * import/trace_transfer.h says. */
json_t *bundle_files(struct document *document, struct error *error);

/* Whether such files are within the limit. An image or a sound counts as it was before base64. */
bool bundle_check_size(const json_t *files, struct error *error);

/* Name -> value, of the variables that its targets refer to and that are set. */
json_t *bundle_variables(const struct document *document);

/* The origins of the values that the spec has now. Only numbers and booleans keep their spellings,
 * so nothing is left of a text that a flag has replaced. */
json_t *bundle_origins(const struct document *document);

/* The spec's `target` or `targets`, as an array. */
json_t *bundle_targets(const struct document *document);

/* Whether a target's `extra_body` has an output limit under one of OpenAI's names. */
bool bundle_has_output_limit(const struct document *document);
