/* Think times: what the spec takes, and what each request draws. */
#include "agent/load/conversation_flow.h"
#include "common/plan/features.h"
#include "common/plan/think_time.h"
#include "tests/unit/support.h"

static void init_fleet(struct test_fleet *fleet, const char *think_time)
{
    struct buffer spec = {0};
    buffer_format(&spec, "prompt: {turns: 3, think_time: %s}", think_time);
    test_fleet_init(fleet, spec.data, "a");
    buffer_fini(&spec);
}

static int64_t pause_ns(const struct plan *plan, int64_t conversation, int64_t turn)
{
    struct arrival arrival = {
        .conversation = conversation, .first_request = 3 * conversation, .turns = 3};
    return think_time_ns(plan, &arrival, turn);
}

TEST(one_duration_needs_no_newer_agent)
{
    struct test_fleet fleet;
    struct error error;
    static const struct plan_feature none[] = {{0}};
    init_fleet(&fleet, "2s");
    assert_int_equal(pause_ns(&fleet.plan, 5, 1), 2 * SECOND_NS);
    assert_true(plan_check_needs(fleet.plan.document, none, &error));
    test_fleet_fini(&fleet);
    init_fleet(&fleet, "[1s, 2s]");
    assert_false(plan_check_needs(fleet.plan.document, none, &error));
    test_fleet_fini(&fleet);
}

TEST(a_pause_counts_from_the_last_token_but_lasts_until_the_request_has_ended)
{
    static const struct {
        const char *think_time;
        int64_t due_ms;
    } cases[] = {{"100ms", 1060}, {"10ms", 1000}};
    const struct request_outcome outcome = {
        .ended_ns = SECOND_NS, .closing_ns = 40 * MILLISECOND_NS, .is_answered = true};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct test_fleet fleet;
        struct released_request next;
        init_fleet(&fleet, cases[i].think_time);
        struct conversation_flow *flow =
            conversation_flow_new(&fleet.plan, &(struct arrival){.turns = 3}, 0);
        conversation_flow_end_request(flow, 0, &outcome);
        assert_true(conversation_flow_take(flow, &next));
        assert_int_equal(next.due_ns, cases[i].due_ms * MILLISECOND_NS);
        conversation_flow_free(flow);
        test_fleet_fini(&fleet);
    }
}

TEST(each_time_of_a_list_is_as_common_on_every_turn_and_reaches_every_region)
{
    struct test_fleet fleet;
    init_fleet(&fleet, "[0s, 1s, 2s, 3s]");
    int64_t first_turns[4] = {0};
    int64_t in_one_of_four_regions[4] = {0};
    for (int64_t conversation = 0; conversation < 1600; conversation++) {
        int64_t first_s = pause_ns(&fleet.plan, conversation, 0) / SECOND_NS;
        assert_int_equal(pause_ns(&fleet.plan, conversation, 1) / SECOND_NS, (first_s + 1) % 4);
        assert_int_equal(first_turns[first_s]++, conversation / 4);
        in_one_of_four_regions[first_s] += conversation % 4 == 0;
    }
    for (size_t i = 0; i < 4; i++)
        assert_in_range(in_one_of_four_regions[i], 70, 130);
    test_fleet_fini(&fleet);
}

TEST(a_distribution_has_its_mean_and_its_bounds)
{
    static const struct {
        const char *think_time;
        double mean_s;
        int64_t shortest_s, longest_s;
    } cases[] = {
        {"{dist: lognormal, mean: 10s, stddev: 30s}", 10, 0, 100000},
        {"{dist: uniform, min: 1m, max: 3m}", 120, 60, 180},
        {"{dist: normal, mean: 10s, stddev: 5s, min: 8s, max: 12s}", 10, 8, 12},
        {"{dist: normal, mean: 1ms, stddev: 10s}", 3.99, 0, 100},
    };
    const int64_t draws = 50000;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct test_fleet fleet;
        double sum_s = 0;
        init_fleet(&fleet, cases[i].think_time);
        for (int64_t draw = 0; draw < draws; draw++) {
            int64_t drawn_ns = pause_ns(&fleet.plan, draw / 3, draw % 3);
            assert_in_range(drawn_ns, cases[i].shortest_s * SECOND_NS,
                            cases[i].longest_s * SECOND_NS);
            sum_s += (double)drawn_ns / SECOND_NS;
        }
        assert_near(sum_s / (double)draws, cases[i].mean_s, 0.05 * cases[i].mean_s);
        test_fleet_fini(&fleet);
    }
}

TEST(a_bad_think_time_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"[]", "1 to 1000 durations"},
        {"[1s, soon]", "think_time[1]"},
        {"[1s, null]", "it needs a duration"},
        {"{mean: 1s}", "needs `dist`"},
        {"{dist: lognormal, mean: 1s}", "needs `stddev`"},
        {"{dist: lognormal, mean: 0s, stddev: 1s}", "think_time.mean"},
        {"{dist: uniform, min: 2s, max: 1s}", "below `min`"},
        {"{dist: uniform, min: 1s, max: 2s, mean: 1s}", "mean"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_spec_refused(cases[i][1], "target: {url: localhost}\nprompt: {think_time: %s}",
                            cases[i][0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_duration_needs_no_newer_agent),
        cmocka_unit_test(a_pause_counts_from_the_last_token_but_lasts_until_the_request_has_ended),
        cmocka_unit_test(each_time_of_a_list_is_as_common_on_every_turn_and_reaches_every_region),
        cmocka_unit_test(a_distribution_has_its_mean_and_its_bounds),
        cmocka_unit_test(a_bad_think_time_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
