/* coordinator/import/document_file.h: the user's own texts to embed or to rank, as an attachment in
 * the form of common/plan/documents.h.
 *
 * Either each row is one text, or each is a whole request with a list of them. docs/embeddings.md
 * has the shapes. */
#pragma once

#include "coordinator/import/prompt_file.h"

/* Marks a prompt that is a whole request. If the first is, all are. */
#define WHOLE_REQUEST_KEY "is_whole"

/* `takes_queries` is for rerank. The caller releases the prompts; NULL on failure. Call
 * reading_fini on the facts' reading whether or not it succeeds. */
struct attachment *document_file_read(struct text_file *file, const struct named_columns *named,
                                      bool takes_queries, struct prompt_facts *facts,
                                      struct error *error);
