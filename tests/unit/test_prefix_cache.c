/* The simulator's prefix cache. */

#include "coordinator/sim/prefix_cache.h"
#include "tests/unit/support.h"

/* `shared` words that every prompt has, and then `own` words that go by the letter. */
static struct hashed_prompt make_prompt(int shared, char letter, int own)
{
    struct buffer text = {0};
    for (int i = 0; i < shared + own; i++)
        buffer_format(&text, " %c%d", i < shared ? '_' : letter, i);
    struct hashed_prompt prompt = hashed_prompt_of(text.data);
    buffer_fini(&text);
    return prompt;
}

/* Serves the prompt, which it takes over, and returns its cached tokens. */
static int64_t serve(struct prefix_cache *cache, struct hashed_prompt prompt, int64_t now_ns)
{
    int64_t cached = prefix_cache_find(cache, &prompt, now_ns);
    prefix_cache_store(cache, &prompt, now_ns);
    hashed_prompt_fini(&prompt);
    return cached;
}

TEST(whole_blocks_hit_as_far_as_a_prompt_starts_alike)
{
    struct prefix_cache *cache = prefix_cache_new(1000000, 0);
    assert_int_equal(serve(cache, make_prompt(40, 'a', 99970), 0), 0);
    assert_int_equal(serve(cache, make_prompt(40, 'b', 99970), 1), 32);
    assert_int_equal(serve(cache, make_prompt(40, 'a', 100500), INT64_MAX), 100000);
    assert_int_equal(serve(cache, make_prompt(0, 'a', 100500), INT64_MAX), 0);
    prefix_cache_free(cache);
}

TEST(a_read_renews_only_the_blocks_that_it_has)
{
    struct prefix_cache *cache = prefix_cache_new(1000, 100);
    serve(cache, make_prompt(32, 'a', 32), 0);
    assert_int_equal(serve(cache, make_prompt(32, 'a', 32), 100), 64);
    assert_int_equal(serve(cache, make_prompt(32, 'a', 32), 200), 64);
    assert_int_equal(serve(cache, make_prompt(32, 'b', 32), 290), 32);
    assert_int_equal(serve(cache, make_prompt(32, 'a', 32), 301), 32);
    assert_int_equal(serve(cache, make_prompt(32, 'a', 32), 402), 0);
    prefix_cache_free(cache);
}

TEST(a_full_cache_drops_the_end_of_its_oldest_prompt)
{
    struct prefix_cache *cache = prefix_cache_new(160, 0);
    serve(cache, make_prompt(0, 'a', 96), 0);
    serve(cache, make_prompt(0, 'b', 96), 1);
    assert_int_equal(serve(cache, make_prompt(0, 'b', 96), 2), 96);
    assert_int_equal(serve(cache, make_prompt(0, 'a', 96), 3), 64);
    serve(cache, make_prompt(0, 'c', 1000), 4);
    assert_int_equal(serve(cache, make_prompt(0, 'c', 1000), 5), 160);
    prefix_cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_blocks_hit_as_far_as_a_prompt_starts_alike),
        cmocka_unit_test(a_read_renews_only_the_blocks_that_it_has),
        cmocka_unit_test(a_full_cache_drops_the_end_of_its_oldest_prompt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
