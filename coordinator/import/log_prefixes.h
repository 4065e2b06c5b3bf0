/* coordinator/import/log_prefixes.h: gives block ids to a log's prompts, so that random words share
 * as much of their start as the real texts did.
 *
 * It keeps four bytes of hash for each 64 bytes of text that it has not met before. The ids are
 * consecutive numbers, and say nothing of the text. */
#pragma once

#include "coordinator/import/hash_index.h"
#include "coordinator/import/log_prompt.h"

/* Set the first two members, and zero the rest. */
struct log_prefixes {
    int64_t block_tokens;
    struct buffer *blocks; /* each prompt's ids are appended, as in common/plan/packed_trace.h */

    struct prefix_branch *branches;
    size_t branch_count;
    size_t branch_capacity;
    struct hash_index branch_by_first_chunk;
    uint32_t *chunk_hashes;
    size_t chunk_count;
    size_t chunk_capacity;
    uint64_t next_id;
};

/* True if the prompt shares a block with an earlier one. */
bool log_prefixes_add(struct log_prefixes *prefixes, const struct log_prompt *prompt,
                      int64_t tokens);

/* For a prompt without text: appends as many of the `shared` ids as it has blocks, then new ones.
 * `shared` may lie in the prefixes' own buffer. */
void log_prefixes_extend(struct log_prefixes *prefixes, struct span shared, int64_t tokens);

void log_prefixes_fini(struct log_prefixes *prefixes);
