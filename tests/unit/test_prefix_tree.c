/* The prefix tree, against comparing a prompt with each earlier one. */
#include "agent/load/prefix_tree.h"
#include "common/plan/packed_trace.h"
#include "common/random.h"
#include "tests/unit/support.h"

enum {
    PROMPTS = 300,
    MOST_BLOCKS = 12,
};

struct example {
    uint64_t ids[MOST_BLOCKS];
    struct buffer blocks;
    struct block_prompt prompt;
};

/* Mostly consecutive ids, so that prompts often part inside a run. */
static void draw_example(struct example *example, struct random *random)
{
    uint64_t id = 0;
    for (size_t i = 0; i < MOST_BLOCKS; i++) {
        id = random_below(random, 5) > 0 ? id + 1 : random_below(random, 4);
        example->ids[i] = id;
    }
    trace_append_blocks(&example->blocks, example->ids, MOST_BLOCKS);
    example->prompt = (struct block_prompt){
        .group = (int64_t)random_below(random, 2),
        .blocks = buffer_span(&example->blocks),
        .most_blocks = (int64_t)random_below(random, MOST_BLOCKS + 1),
    };
}

static int64_t common_length(const struct example *one, const struct example *other)
{
    int64_t most = least(one->prompt.most_blocks, other->prompt.most_blocks);
    int64_t length = 0;
    while (length < most && one->ids[length] == other->ids[length])
        length++;
    return one->prompt.group == other->prompt.group ? length : 0;
}

TEST(a_match_is_the_longest_start_in_common_with_any_earlier_prompt)
{
    static struct example examples[PROMPTS];
    struct random random = random_for(1, RANDOM_OTHER, 0);
    struct prefix_tree tree = {0};
    for (struct example *example = examples; example < examples + PROMPTS; example++) {
        draw_example(example, &random);
        int64_t longest = 0;
        for (const struct example *earlier = examples; earlier < example; earlier++) {
            int64_t length = common_length(example, earlier);
            assert_int_equal(block_prompts_common_length(example->prompt, earlier->prompt), length);
            longest = greatest(longest, length);
        }
        assert_int_equal(prefix_tree_longest_match(&tree, example->prompt), longest);
        prefix_tree_add(&tree, example->prompt);
    }
    prefix_tree_fini(&tree);
    for (size_t i = 0; i < PROMPTS; i++)
        buffer_fini(&examples[i].blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_match_is_the_longest_start_in_common_with_any_earlier_prompt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
