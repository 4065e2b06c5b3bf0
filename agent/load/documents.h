/* agent/load/documents.h: builds the texts of one request for embeddings or a ranking.
 *
 * As with any prompt, lengths depend on the plan's seed and the request's index, and words on the
 * run's nonce too. Any thread may build them. No I/O. */
#pragma once

#include "agent/load/prompt.h"

/* A zeroed struct has none. Its texts may refer to their prompt's encoded ones. */
struct documents {
    json_t *texts;
    struct buffer query;
    int64_t count;
};

/* Roughly how long the request's body will be. It reads no text. */
int64_t documents_likely_bytes(const struct turn *turn);

/* Takes the place of prompt_add_turn. The prompt gets its numbers and its encoded texts. */
void documents_init(struct documents *documents, struct prompt *prompt, const struct turn *turn);

/* Frees the texts and leaves the count. It may be called again. */
void documents_fini(struct documents *documents);
