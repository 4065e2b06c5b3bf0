/* How many connections the preflight opens for a load. */
#include "agent/load/expected_streams.h"
#include "tests/unit/support.h"

/* For the first agent, when an answer takes 995 ms. */
static int64_t streams_for(const char *spec, const char *regions, int64_t stream_limit)
{
    struct test_fleet fleet;
    test_fleet_init(&fleet, spec, regions);
    int64_t streams =
        expected_streams(&fleet.plan, &fleet.agents[0].share, stream_limit, 995 * MILLISECOND_NS);
    test_fleet_fini(&fleet);
    return streams;
}

TEST(a_closed_loop_needs_one_for_each_user_of_its_first_minute)
{
    assert_int_equal(streams_for("load: {concurrency: 40, duration: 1h}", "a", 1000), 40);
    assert_int_equal(streams_for("load: {concurrency: 40, duration: 1h}", "aaaa", 1000), 10);
    assert_int_equal(streams_for("load: {concurrency: 40, requests: 7}", "a", 1000), 7);
    static const char stages[] =
        "load: {stages: [{concurrency: 5, duration: 30s},"
        " {concurrency: 9, duration: 60s}, {concurrency: 90, duration: 9s}]}";
    assert_int_equal(streams_for(stages, "a", 1000), 9);
}

TEST(an_open_loop_needs_its_rate_times_the_length_of_an_answer)
{
    static const char steady[] = "load: {rate: 100, arrival: constant, duration: 1h}";
    static const char capped[] = "load: {rate: 100, concurrency: 30, duration: 1h}";
    static const char turns[] = "load: {rate: 100, arrival: constant, duration: 1h}\n"
                                "prompt: {turns: 2}";
    assert_int_equal(streams_for(steady, "a", 1000), 100);
    assert_int_equal(streams_for(steady, "aa", 1000), 50);
    assert_int_equal(streams_for(steady, "a", 60), 60);
    assert_int_equal(streams_for(capped, "a", 1000), 30);
    assert_in_range(streams_for(turns, "a", 1000), 99, 200);
    assert_in_range(streams_for("load: {rate: 100, duration: 1h}", "a", 1000), 115, 150);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_closed_loop_needs_one_for_each_user_of_its_first_minute),
        cmocka_unit_test(an_open_loop_needs_its_rate_times_the_length_of_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
