/* Whole conversations, the prefix cache and context overflows, from records. */

#include <math.h>

#include "coordinator/analysis/context_overflows.h"
#include "coordinator/analysis/conversations.h"
#include "coordinator/report/conversation_json.h"
#include "tests/unit/support.h"

struct fixture {
    struct plan plan;
    struct conversations *conversations;
    struct arena arena;
};

static void fixture_init(struct fixture *fixture)
{
    *fixture = (struct fixture){.plan = {.script_count = 1, .prompt.system = ""}};
    fixture->conversations = conversations_new(&fixture->plan);
}

static void fixture_fini(struct fixture *fixture)
{
    conversations_free(fixture->conversations);
    arena_fini(&fixture->arena);
}

/* As a command gets it from the API. */
static struct conversation_summary summarize_through_json(struct fixture *fixture)
{
    struct group_summary regions[] = {{.name = "eu"}, {.name = "us"}};
    struct conversation_summary summary = conversations_summarize(
        fixture->conversations, &(struct group_list){regions, 2}, &fixture->arena);
    struct json_mapper writer = json_mapper_to_write(NULL);
    map_conversation_summary(&writer, &summary);
    struct json_mapper reader =
        json_mapper_to_read(arena_adopt_json(&fixture->arena, writer.json), &fixture->arena);
    struct conversation_summary read = {0};
    map_conversation_summary(&reader, &read);
    return read;
}

struct request {
    int64_t conversation;
    int64_t turn;
    int64_t planned;
    int64_t from_s;
    int64_t to_s;
    enum request_status status;
};

static struct record record_of(struct request request)
{
    struct record record;
    record_init(&record);
    text_clean(record.region, sizeof record.region, "eu");
    record_set_status(&record, request.status);
    record.conversation = request.conversation;
    record.turn = request.turn;
    record.conversation_requests = request.planned;
    record.start_us = request.from_s * 1000000;
    record.e2e_us = (request.to_s - request.from_s) * 1000000;
    record.input_tokens = 100 * request.turn;
    record.output_tokens = 10;
    return record;
}

static void add_requests(struct fixture *fixture, const struct request *requests, size_t count,
                         bool backwards)
{
    for (size_t i = 0; i < count; i++) {
        struct record record = record_of(requests[backwards ? count - 1 - i : i]);
        conversations_add(fixture->conversations, &record, true);
    }
}

TEST(each_conversation_has_one_outcome_in_whatever_order_its_requests_come)
{
    static const struct request requests[] = {
        /* Three subagents overlap from 3 s to 9 s. */
        {0, 1, 5, 0, 2, STATUS_OK},
        {0, 2, 5, 3, 8, STATUS_OK},
        {0, 3, 5, 4, 5, STATUS_OK},
        {0, 4, 5, 6, 9, STATUS_OK},
        {0, 5, 5, 19, 20, STATUS_OK},
        /* Two subagents fail, and a third is cancelled. */
        {1, 1, 5, 0, 1, STATUS_OK},
        {1, 2, 5, 1, 2, STATUS_HTTP},
        {1, 3, 5, 1, 3, STATUS_TIMEOUT},
        {1, 4, 5, 1, 4, STATUS_CANCELLED},
        /* The run ends, or the user hangs up in the last answer. */
        {2, 1, 5, 0, 1, STATUS_OK},
        {3, 1, 2, 0, 1, STATUS_OK},
        {3, 2, 2, 1, 2, STATUS_CANCELLED},
        /* These start in the middle, and the second is cut off. */
        {4, 4, 5, 0, 1, STATUS_OK},
        {4, 5, 5, 1, 2, STATUS_OK},
        {5, 4, 5, 0, 1, STATUS_OK},
        {UNKNOWN, 5, 5, 0, 1, STATUS_OK},
    };
    for (int backwards = 0; backwards <= 1; backwards++) {
        struct fixture fixture;
        fixture_init(&fixture);
        add_requests(&fixture, requests, ARRAY_LENGTH(requests), backwards);
        struct conversation_group all = summarize_through_json(&fixture).all;
        assert_int_equal(all.began, 6);
        assert_int_equal(all.completed, 2);
        assert_int_equal(all.completed_from_middle, 1);
        assert_int_equal(all.failed, 1);
        assert_int_equal(all.cut_off, 3);
        assert_int_equal(all.requests_from_warmup, 1);
        static const double means[CONVERSATION_MEASURE_COUNT] = {20, 9, 5, 1500, 50};
        for (size_t i = 0; i < CONVERSATION_MEASURE_COUNT; i++) {
            assert_int_equal(all.measures[i].count, 1);
            assert_near(all.measures[i].mean, means[i], 0);
        }
        fixture_fini(&fixture);
    }
}

TEST(regions_add_up_and_a_missing_count_makes_no_sum)
{
    struct fixture fixture;
    fixture_init(&fixture);
    for (int64_t i = 0; i < 6; i++) {
        struct record record = record_of((struct request){i / 2, i % 2 + 1, 2, 0, i, STATUS_OK});
        text_clean(record.region, sizeof record.region, i < 4 ? "eu" : "us");
        record.input_tokens = i == 5 ? UNKNOWN : 100;
        conversations_add(fixture.conversations, &record, true);
    }
    struct conversation_summary summary = summarize_through_json(&fixture);
    assert_int_equal(summary.regions[0].completed, 2);
    assert_string_equal(summary.regions[1].name, "us");
    assert_true(isnan(summary.regions[1].measures[CONVERSATION_INPUT_TOKENS].mean));
    assert_near(summary.all.measures[CONVERSATION_DURATION].percentiles[PERCENTILE_50], 3, 0);
    assert_near(summary.all.measures[CONVERSATION_INPUT_TOKENS].mean, 200, 0);
    fixture_fini(&fixture);
}

TEST(it_says_when_only_the_short_conversations_completed)
{
    static const struct {
        const char *name;
        struct request cut_off;
        bool favors_short;
    } cases[] = {
        {"a like one began late", {1, 1, 2, 9, 10, STATUS_OK}, false},
        {"one had more requests", {1, 1, 50, 9, 10, STATUS_OK}, true},
        {"one was slower", {1, 1, 2, 0, 10, STATUS_OK}, true},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const struct request requests[] = {
            {0, 1, 2, 0, 1, STATUS_OK}, {0, 2, 2, 2, 3, STATUS_OK}, cases[i].cut_off};
        struct fixture fixture;
        fixture_init(&fixture);
        add_requests(&fixture, requests, ARRAY_LENGTH(requests), false);
        if (summarize_through_json(&fixture).all.favors_short != cases[i].favors_short)
            fail_msg("%s", cases[i].name);
        fixture_fini(&fixture);
    }
}

TEST(single_requests_are_no_conversations)
{
    struct fixture fixture;
    fixture_init(&fixture);
    add_requests(&fixture, &(struct request){0, 1, 1, 0, 1, STATUS_OK}, 1, false);
    struct conversation_summary summary = summarize_through_json(&fixture);
    assert_false(summary.has_conversations);
    assert_int_equal(summary.cache_use.requests + summary.idle.row_count, 0);
    fixture_fini(&fixture);
}

TEST(cacheable_and_cached_tokens_are_of_the_same_requests_and_tokenizer)
{
    static const struct {
        const char *region;
        int64_t cacheable;
        int64_t cached;
        bool is_measured;
    } requests[] = {
        {"eu", 800, 1000, true},   {"eu", 400, UNKNOWN, true}, {"eu", UNKNOWN, 2000, true},
        {"eu", 1000, 2000, false}, {"us", 300, UNKNOWN, true},
    };
    struct fixture fixture;
    fixture_init(&fixture);
    for (size_t i = 0; i < ARRAY_LENGTH(requests); i++) {
        struct record record = record_of((struct request){0, 1, 9, 0, 1, STATUS_OK});
        text_clean(record.region, sizeof record.region, requests[i].region);
        record.asked_input_tokens = 1000;
        record.input_tokens = 2000;
        record.cacheable_tokens = requests[i].cacheable;
        record.cached_tokens = requests[i].cached;
        conversations_add(fixture.conversations, &record, requests[i].is_measured);
    }
    const struct cache_use *regions = summarize_through_json(&fixture).cache_use_by_region;
    assert_int_equal(regions[0].requests, 2);
    assert_near(regions[0].cacheable_share, 0.6, 0);
    assert_near(regions[0].cached_share, 0.25, 0);
    assert_near(regions[1].cacheable_share, 0.3, 0);
    assert_true(isnan(regions[1].cached_share));
    fixture_fini(&fixture);
}

static struct record refusal(int64_t http_status, const char *message)
{
    struct record record = record_of((struct request){0, 1, 9, 0, 1, STATUS_HTTP});
    record.http_status = http_status;
    record.input_tokens = UNKNOWN;
    text_clean(record.error, sizeof record.error, message);
    return record;
}

TEST(each_servers_refusal_of_a_long_prompt_is_known)
{
    static const char *const messages[] = {
        "This model's maximum context length is 8192 tokens. However, you requested 8545 tokens.",
        "Your input exceeds the context window of this model.",
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        "The input (281421 tokens) is longer than the model's context length (204800 tokens).",
        "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).",
        "the request exceeds the available context size, try increasing it",
        "prompt is too long: 213462 tokens > 200000 maximum",
        "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000",
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        "validationException: Input is too long for requested model.",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(messages); i++) {
        struct record record = refusal(400, messages[i]);
        if (!record_exceeds_context(&record))
            fail_msg("%s", messages[i]);
    }
}

TEST(other_refusals_about_tokens_are_no_overflow)
{
    static const struct {
        int64_t http_status;
        const char *message;
    } cases[] = {
        {429, "Too many input tokens, please wait before trying again."},
        {400, "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens"},
        {400, "Unsupported parameter: 'max_tokens' is not supported with this model."},
        {413, "Request Entity Too Large"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct record record = refusal(cases[i].http_status, cases[i].message);
        if (record_exceeds_context(&record))
            fail_msg("%s", cases[i].message);
    }
}

TEST(overflows_are_counted_by_conversation_and_the_shortest_are_named_once)
{
    struct fixture fixture;
    fixture_init(&fixture);
    for (int64_t i = 0; i < 40; i++) {
        struct record record = refusal(400, "prompt is too long");
        record.conversation = i / 2;
        record.turn = 100 + i;
        record.asked_input_tokens = 9000 - i;
        snprintf(record.conversation_name, sizeof record.conversation_name, "trace_%d",
                 (int)(i / 2 % 10));
        conversations_add(fixture.conversations, &record, true);
    }
    struct record cut = record_of((struct request){20, 95, 99, 0, 1, STATUS_OK});
    text_clean(cut.finish_reason, sizeof cut.finish_reason, "model_context_window_exceeded");
    conversations_add(fixture.conversations, &cut, true);

    struct context_overflow overflow = summarize_through_json(&fixture).overflow;
    assert_int_equal(overflow.requests, 41);
    assert_int_equal(overflow.cut_answers, 1);
    assert_int_equal(overflow.conversations, 21);
    assert_int_equal(overflow.shortest_count, MOST_OVERFLOWS_NAMED);
    assert_string_equal(overflow.shortest[0].conversation_name, "trace_9");
    assert_string_equal(overflow.shortest[1].conversation_name, "trace_8");
    assert_int_equal(overflow.shortest[1].turn, 137);
    assert_int_equal(overflow.shortest[1].input_tokens, 8963);
    fixture_fini(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_conversation_has_one_outcome_in_whatever_order_its_requests_come),
        cmocka_unit_test(regions_add_up_and_a_missing_count_makes_no_sum),
        cmocka_unit_test(it_says_when_only_the_short_conversations_completed),
        cmocka_unit_test(single_requests_are_no_conversations),
        cmocka_unit_test(cacheable_and_cached_tokens_are_of_the_same_requests_and_tokenizer),
        cmocka_unit_test(each_servers_refusal_of_a_long_prompt_is_known),
        cmocka_unit_test(other_refusals_about_tokens_are_no_overflow),
        cmocka_unit_test(overflows_are_counted_by_conversation_and_the_shortest_are_named_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
