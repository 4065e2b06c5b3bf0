/* The prompts make a radix tree of chunks of text. Each branch is the part of one prompt that no
 * earlier one had. */
#include "coordinator/import/log_prefixes.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/plan/packed_trace.h"

enum {
    CHUNK_BYTES = 64
};

/* A place in a prompt. */
struct extent {
    int64_t bytes;
    int64_t tokens;
};

struct prefix_branch {
    struct extent start;
    struct extent end;
    size_t first_chunk; /* in `chunk_hashes` */
    size_t end_chunk;
    size_t blocks_offset; /* of its whole prompt */
    size_t block_bytes;
};

/* One prompt's way through the tree. */
struct walk {
    struct log_prefixes *prefixes;
    uint64_t hash; /* of all its text so far */
    int64_t bytes;

    const struct prefix_branch *branch; /* the last that it matched, or NULL */
    size_t next_chunk;                  /* in that */
    int64_t shared_bytes;
    uint64_t first_new_hash; /* 0 while it matches */
};

static bool follow_tree(struct walk *walk)
{
    const struct log_prefixes *prefixes = walk->prefixes;
    if (walk->branch && walk->next_chunk < walk->branch->end_chunk &&
        prefixes->chunk_hashes[walk->next_chunk] == (uint32_t)walk->hash) {
        walk->next_chunk++;
        return true;
    }
    uint32_t number = hash_index_get(&prefixes->branch_by_first_chunk, walk->hash);
    if (number == 0)
        return false;
    walk->branch = &prefixes->branches[number - 1];
    walk->next_chunk = walk->branch->first_chunk + 1;
    return true;
}

static void add_chunk(struct walk *walk, struct span chunk, size_t bytes)
{
    struct log_prefixes *prefixes = walk->prefixes;
    walk->hash = hash_continue(walk->hash, chunk);
    walk->bytes += (int64_t)bytes;
    if (!walk->first_new_hash && follow_tree(walk)) {
        walk->shared_bytes = walk->bytes;
        return;
    }
    if (!walk->first_new_hash)
        walk->first_new_hash = walk->hash;
    prefixes->chunk_hashes = memory_grow(prefixes->chunk_hashes, &prefixes->chunk_capacity,
                                         prefixes->chunk_count + 1, sizeof(uint32_t));
    prefixes->chunk_hashes[prefixes->chunk_count++] = (uint32_t)walk->hash;
}

/* An image is one chunk. */
static void add_text(void *walk, struct span text, size_t bytes)
{
    while (bytes == text.length && bytes > CHUNK_BYTES) {
        add_chunk(walk, (struct span){text.data, CHUNK_BYTES}, CHUNK_BYTES);
        text = span_after(text, CHUNK_BYTES);
        bytes -= CHUNK_BYTES;
    }
    add_chunk(walk, text, bytes);
}

/* A prompt that repeats a whole earlier one shares all its tokens. Otherwise they are spread evenly
 * over the branch, but never more than one a byte: a log may show only a part of a prompt, as it
 * plainly does where equal texts have different lengths. */
static int64_t shared_tokens(const struct walk *walk, int64_t tokens)
{
    const struct prefix_branch *branch = walk->branch;
    if (!branch)
        return 0;
    if (walk->shared_bytes == branch->end.bytes &&
        (walk->first_new_hash || tokens == branch->end.tokens))
        return least(tokens, branch->end.tokens);
    int64_t bytes = walk->shared_bytes - branch->start.bytes;
    int64_t spread = bytes * (branch->end.tokens - branch->start.tokens) /
                     (branch->end.bytes - branch->start.bytes);
    return least(tokens, branch->start.tokens + least(bytes, spread));
}

static void append_ids(struct log_prefixes *prefixes, struct span shared, int64_t most_shared,
                       int64_t count)
{
    struct block_cursor cursor = {.runs = shared};
    uint64_t *ids = memory_new((size_t)count, sizeof *ids);
    for (int64_t i = 0; i < count; i++) {
        if (i >= most_shared || !trace_take_block(&cursor, &ids[i]))
            ids[i] = prefixes->next_id++;
    }
    trace_append_blocks(prefixes->blocks, ids, (size_t)count);
    free(ids);
}

static void add_branch(struct log_prefixes *prefixes, uint64_t first_hash,
                       const struct prefix_branch *branch)
{
    prefixes->branches = memory_grow(prefixes->branches, &prefixes->branch_capacity,
                                     prefixes->branch_count + 1, sizeof *branch);
    prefixes->branches[prefixes->branch_count++] = *branch;
    hash_index_set(&prefixes->branch_by_first_chunk, first_hash, (uint32_t)prefixes->branch_count);
}

bool log_prefixes_add(struct log_prefixes *prefixes, const struct log_prompt *prompt,
                      int64_t tokens)
{
    struct prefix_branch own = {.first_chunk = prefixes->chunk_count,
                                .blocks_offset = prefixes->blocks->length};
    struct walk walk = {.prefixes = prefixes};
    log_prompt_visit(prompt, &(struct text_visitor){add_text, &walk});
    own.start = (struct extent){walk.shared_bytes, shared_tokens(&walk, tokens)};
    own.end = (struct extent){walk.bytes, tokens};
    own.end_chunk = prefixes->chunk_count;

    struct span shared = {0};
    if (walk.branch)
        shared = (struct span){buffer_text(prefixes->blocks) + walk.branch->blocks_offset,
                               walk.branch->block_bytes};
    int64_t shared_blocks = own.start.tokens / prefixes->block_tokens;
    append_ids(prefixes, shared, shared_blocks, tokens / prefixes->block_tokens);
    own.block_bytes = prefixes->blocks->length - own.blocks_offset;
    if (walk.first_new_hash)
        add_branch(prefixes, walk.first_new_hash, &own);
    return shared_blocks > 0;
}

void log_prefixes_extend(struct log_prefixes *prefixes, struct span shared, int64_t tokens)
{
    int64_t count = tokens / prefixes->block_tokens;
    append_ids(prefixes, shared, count, count);
}

void log_prefixes_fini(struct log_prefixes *prefixes)
{
    free(prefixes->branches);
    free(prefixes->chunk_hashes);
    hash_index_fini(&prefixes->branch_by_first_chunk);
}
