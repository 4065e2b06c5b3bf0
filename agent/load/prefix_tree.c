#include "agent/load/prefix_tree.h"

#include <search.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

/* A run of consecutive ids from one node to another. Nodes are only numbers: a group's root is
 * negative, and the others count from 1. */
struct branch {
    int64_t from;
    uint64_t first_id;
    int64_t length;
    int64_t to;
};

/* A place in a prompt. */
struct walk {
    struct block_prompt rest;
    uint64_t id;
    int64_t left_in_run;
};

/* False at the prompt's end; otherwise `left_in_run` is not 0. */
static bool walk_has_more(struct walk *walk)
{
    uint64_t length = 0;
    while (walk->left_in_run == 0 && walk->rest.most_blocks > 0 &&
           span_take_varint(&walk->rest.blocks, &walk->id) &&
           span_take_varint(&walk->rest.blocks, &length)) {
        bool fits = length < (uint64_t)walk->rest.most_blocks;
        walk->left_in_run = fits ? (int64_t)length : walk->rest.most_blocks;
        walk->rest.most_blocks -= walk->left_in_run;
    }
    return walk->left_in_run > 0;
}

static void walk_on(struct walk *walk, int64_t blocks)
{
    walk->id += (uint64_t)blocks;
    walk->left_in_run -= blocks;
}

static int64_t root_of(struct block_prompt prompt)
{
    return -1 - prompt.group;
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *one = left;
    const struct branch *other = right;
    if (one->from != other->from)
        return one->from < other->from ? -1 : 1;
    return (one->first_id > other->first_id) - (one->first_id < other->first_id);
}

static struct branch *find_branch(const struct prefix_tree *tree, int64_t from, uint64_t first_id)
{
    struct branch wanted = {.from = from, .first_id = first_id};
    struct branch *const *found = tfind(&wanted, &tree->branches, compare_branches);
    return found ? *found : NULL;
}

/* It leads to a new node. */
static struct branch *add_branch(struct prefix_tree *tree, int64_t from, uint64_t first_id,
                                 int64_t length)
{
    struct branch *branch = memory_new(1, sizeof *branch);
    *branch = (struct branch){from, first_id, length, ++tree->branch_count};
    memory_checked(tsearch(branch, &tree->branches, compare_branches));
    return branch;
}

static void split_branch(struct prefix_tree *tree, struct branch *branch, int64_t length)
{
    int64_t middle = tree->branch_count + 1;
    struct branch *rest =
        add_branch(tree, middle, branch->first_id + (uint64_t)length, branch->length - length);
    rest->to = branch->to;
    branch->to = middle;
    branch->length = length;
}

void prefix_tree_add(struct prefix_tree *tree, struct block_prompt prompt)
{
    struct walk walk = {.rest = prompt};
    int64_t node = root_of(prompt);
    while (!prefix_tree_is_full(tree) && walk_has_more(&walk)) {
        struct branch *branch = find_branch(tree, node, walk.id);
        if (!branch)
            branch = add_branch(tree, node, walk.id, walk.left_in_run);
        else if (walk.left_in_run < branch->length)
            split_branch(tree, branch, walk.left_in_run);
        walk_on(&walk, branch->length);
        node = branch->to;
    }
}

int64_t prefix_tree_longest_match(const struct prefix_tree *tree, struct block_prompt prompt)
{
    struct walk walk = {.rest = prompt};
    int64_t node = root_of(prompt);
    int64_t matched = 0;
    while (walk_has_more(&walk)) {
        const struct branch *branch = find_branch(tree, node, walk.id);
        if (!branch)
            break;
        if (walk.left_in_run < branch->length)
            return matched + walk.left_in_run;
        walk_on(&walk, branch->length);
        matched += branch->length;
        node = branch->to;
    }
    return matched;
}

bool prefix_tree_is_full(const struct prefix_tree *tree)
{
    return tree->branch_count >= PREFIX_TREE_MOST_BRANCHES;
}

void prefix_tree_fini(struct prefix_tree *tree)
{
    tdestroy(tree->branches, free);
    *tree = (struct prefix_tree){0};
}

int64_t block_prompts_common_length(struct block_prompt one, struct block_prompt other)
{
    struct walk left = {.rest = one};
    struct walk right = {.rest = other};
    int64_t common = 0;
    while (one.group == other.group && walk_has_more(&left) && walk_has_more(&right) &&
           left.id == right.id) {
        int64_t length = least(left.left_in_run, right.left_in_run);
        walk_on(&left, length);
        walk_on(&right, length);
        common += length;
    }
    return common;
}
