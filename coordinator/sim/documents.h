/* coordinator/sim/documents.h: the simulated server's embeddings and rankings. No I/O. */
#pragma once

#include "common/api.h"
#include "common/buffer.h"

/* Appends all that a model would read, which is each document after any query. Gives the number of
 * documents. */
int64_t sim_documents_append(struct buffer *prompt, const json_t *request, enum call_kind kind);

/* Writes a whole answer, whose vectors and scores mean nothing. */
void sim_documents_write_answer(struct buffer *out, enum call_kind kind, int64_t documents,
                                int64_t input_tokens);
