/* What the requests of a script hold, and share with each other. */
#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "tests/unit/script_replay.h"

static const json_t *content_of(size_t request)
{
    const json_t *messages = json_object_get(replay.sent[request].body, "messages");
    return json_object_get(json_array_get(messages, 0), "content");
}

static int64_t count_words(const char *text)
{
    int64_t words = 1;
    for (; *text; text++)
        words += *text == ' ';
    return words;
}

static int64_t shared_words(size_t one, size_t other)
{
    const char *left = json_string_value(content_of(one));
    const char *right = json_string_value(content_of(other));
    int64_t words = 0;
    for (; *left && *left == *right; left++, right++)
        words += *left == ' ';
    return words;
}

#define DROPS_HISTORY                                                                              \
    {                                                                                              \
        {.waits = "", .blocks = "abcd"}, {.waits = "0", .blocks = "abcdef"},                       \
            {.waits = "1", .blocks = "abxdef"},                                                    \
        {                                                                                          \
            .waits = "2", .blocks = "abcdeq"                                                       \
        }                                                                                          \
    }

TEST(requests_share_just_the_blocks_that_the_script_says_and_a_cache_may_serve_those)
{
    static const int64_t cacheable_blocks[] = {0, 4, 2, 5, 0, 4, 2, 5};
    replay_run(&(struct setup){.lines = DROPS_HISTORY, .scripts = 2});
    assert_int_equal(count_words(json_string_value(content_of(1))), 6 * BLOCK_TOKENS + 5);
    assert_int_equal(shared_words(0, 1), 4 * BLOCK_TOKENS);
    assert_int_equal(shared_words(1, 2), 2 * BLOCK_TOKENS);
    assert_int_equal(shared_words(1, 3), 5 * BLOCK_TOKENS);
    assert_int_equal(shared_words(0, 4), 0);
    assert_string_equal(replay.sent[0].names.conversation, replay.sent[3].names.conversation);
    assert_string_not_equal(replay.sent[0].names.conversation, replay.sent[4].names.conversation);
    for (size_t i = 0; i < ARRAY_LENGTH(cacheable_blocks); i++)
        assert_int_equal(replay.sent[i].cacheable_tokens, cacheable_blocks[i] * BLOCK_TOKENS);
    replay_end();

    replay_run(&(struct setup){.prompt = "'cache': 'none'", .lines = DROPS_HISTORY});
    assert_int_equal(shared_words(0, 1), 0);
    assert_int_equal(replay.sent[1].cacheable_tokens, 0);
    replay_end();
}

TEST(only_an_answered_request_makes_its_blocks_cacheable)
{
    replay_run(&(struct setup){
        .lines = {{.waits = "", .blocks = "ab"},
                  {.waits = "0", .blocks = "abcd"},
                  {.waits = "0", .pause_ms = 50, .blocks = "abcd"},
                  {.waits = "2", .blocks = "abcdef"},
                  {.waits = "", .earliest_ms = 1000, .blocks = "abcdef"}},
        .failing_turn = 4,
    });
    assert_int_equal(replay.sent[2].cacheable_tokens, 2 * BLOCK_TOKENS);
    assert_int_equal(replay.sent[4].cacheable_tokens, 4 * BLOCK_TOKENS);
    replay_end();
}

TEST(shared_blocks_are_common_to_one_pass_and_one_agent_of_several_cannot_count_them)
{
    struct setup setup = {
        .load = "'arrival': 'closed', 'shares_blocks': true, 'stages': [{'concurrency': 2, "
                "'requests': 6}]",
        .lines = {{.waits = "", .blocks = "abc"}},
        .scripts = 3,
    };
    replay_run(&setup);
    assert_int_equal(shared_words(0, 2), 3 * BLOCK_TOKENS);
    assert_int_equal(shared_words(2, 3), 0);
    assert_int_equal(shared_words(3, 5), 3 * BLOCK_TOKENS);
    assert_int_equal(replay.sent[2].cacheable_tokens, 3 * BLOCK_TOKENS);
    assert_int_equal(replay.sent[3].cacheable_tokens, 0);
    replay_end();

    setup.agents = 2;
    replay_run(&setup);
    assert_int_equal(replay.count, 3);
    assert_int_equal(shared_words(0, 1), 3 * BLOCK_TOKENS);
    assert_int_equal(replay.sent[1].cacheable_tokens, UNKNOWN);
    replay_end();
}

TEST(small_blocks_do_not_drift_whatever_the_fit)
{
    static const char blocks[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWX";
    struct word_fit fit = {.overhead_tokens = 30, .tokens_per_word = 1.3};
    replay_run(&(struct setup){
        .lines = {{.waits = "", .blocks = blocks},
                  {.waits = "0", .blocks = blocks, .tokens = 2000}},
        .fit = fit,
    });
    double words = (double)count_words(json_string_value(content_of(1)));
    assert_near(30 + 1.3 * words, 2000, 1);
    assert_near(30 + 1.3 * (double)shared_words(0, 1), 50 * BLOCK_TOKENS, 1);
    replay_end();
}

/* The words in each part, with a star for a mark. */
static void assert_parts(size_t request, const char *want)
{
    struct buffer got = {0};
    size_t i = 0;
    const json_t *part = NULL;
    json_array_foreach (content_of(request), i, part)
        buffer_format(&got, "%s%lld%s", i ? " " : "",
                      (long long)count_words(field_text(part, "text") + 1),
                      field_is_set(part, "cache_control") ? "*" : "");
    assert_string_equal(buffer_text(&got), want);
    buffer_fini(&got);
}

TEST(an_api_that_caches_at_marks_gets_one_wherever_a_later_request_reads)
{
    replay_run(&(struct setup){.api = "anthropic", .lines = DROPS_HISTORY});
    assert_parts(0, "32* 32* 5");
    assert_parts(1, "32 32* 16* 21");
    assert_parts(2, "32* 69");
    assert_parts(3, "32 32 16* 21");
    for (size_t part = 0; part < 3; part++)
        assert_string_equal(field_text(json_array_get(content_of(1), part), "text"),
                            field_text(json_array_get(content_of(3), part), "text"));
    replay_end();
}

static void assert_messages(size_t request, const char *want)
{
    struct buffer got = {0};
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (json_object_get(replay.sent[request].body, "messages"), i, message)
        buffer_format(&got, "%s%s", i ? " " : "", field_text(message, "content"));
    assert_string_equal(buffer_text(&got), want);
    buffer_fini(&got);
}

#define USER(text) "{'role': 'user', 'content': '" text "'}"

TEST(recorded_text_is_put_together_from_what_each_request_keeps)
{
    struct setup setup = {
        .prompt = "'cache': 'full'",
        .lines = {{.waits = "", .content = "{'fields': {'seed': 3}, 'messages': [" USER("a") "]}"},
                  {.waits = "0",
                   .content = "{'kept': 1, 'messages': [" USER("b") "," USER("c") "]}"},
                  {.waits = "1", .content = "{'kept': 2, 'messages': [" USER("d") "]}"},
                  {.waits = "2",
                   .content = "{'kept': 3, 'system': 'S', 'messages': [" USER("e") "]}"},
                  {.waits = "3", .content = "{'messages': [" USER("f") "]}"}},
        .scripts = 2,
    };
    static const char *const messages[] = {"a", "a b c", "a b d", "S a b d e", "S f"};
    static const int64_t cacheable[] = {UNKNOWN, 1000, UNKNOWN, UNKNOWN, UNKNOWN};
    replay_run(&setup);
    for (size_t i = 0; i < ARRAY_LENGTH(messages); i++) {
        assert_messages(i, messages[i]);
        assert_int_equal(field_integer(replay.sent[i].body, "seed"), 3);
        assert_int_equal(replay.sent[i].cacheable_tokens, cacheable[i]);
    }
    replay_end();

    setup.prompt = NULL;
    replay_run(&setup);
    assert_true(json_equal(content_of(0), content_of(2)));
    assert_false(json_equal(content_of(0), content_of(5)));
    replay_end();

    setup.prompt = "'cache': 'none'";
    replay_run(&setup);
    assert_false(json_equal(content_of(0), content_of(2)));
    replay_end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            requests_share_just_the_blocks_that_the_script_says_and_a_cache_may_serve_those),
        cmocka_unit_test(only_an_answered_request_makes_its_blocks_cacheable),
        cmocka_unit_test(
            shared_blocks_are_common_to_one_pass_and_one_agent_of_several_cannot_count_them),
        cmocka_unit_test(small_blocks_do_not_drift_whatever_the_fit),
        cmocka_unit_test(an_api_that_caches_at_marks_gets_one_wherever_a_later_request_reads),
        cmocka_unit_test(recorded_text_is_put_together_from_what_each_request_keeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
