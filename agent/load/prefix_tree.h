/* agent/load/prefix_tree.h: a set of prompts, as lists of block ids, that says how much of another
 * prompt's start it holds.
 *
 * It is a radix tree over runs of consecutive ids, so its size follows the number of prompts and
 * not their length. Prompts of different groups have nothing in common. A zeroed struct is empty.
 * No I/O. */
#pragma once

#include "common/buffer.h"

enum {
    PREFIX_TREE_MOST_BRANCHES = 500 * 1000 /* about 40 MB */
};

struct prefix_tree {
    void *branches; /* for tsearch */
    int64_t branch_count;
};

struct block_prompt {
    int64_t group;       /* not negative */
    struct span blocks;  /* as in struct trace_row */
    int64_t most_blocks; /* any further ones are left out */
};

void prefix_tree_add(struct prefix_tree *tree, struct block_prompt prompt);

/* In blocks. */
int64_t prefix_tree_longest_match(const struct prefix_tree *tree, struct block_prompt prompt);

/* A full tree takes no more, so its matches may be too short. */
bool prefix_tree_is_full(const struct prefix_tree *tree);

void prefix_tree_fini(struct prefix_tree *tree);

/* How many leading blocks two prompts have in common. */
int64_t block_prompts_common_length(struct block_prompt one, struct block_prompt other);
