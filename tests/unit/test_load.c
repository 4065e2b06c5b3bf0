/* The sequence, its division among agents, and pacing, on a made-up clock. */
#include <math.h>

#include "agent/load/budget.h"
#include "agent/load/pacer.h"
#include "agent/load/unsent.h"
#include "common/plan/distribution.h"
#include "tests/unit/support.h"

enum {
    MOST_STARTS = 4000
};

struct trial {
    struct planned_request starts[MOST_STARTS];
    int64_t started_ns[MOST_STARTS];
    size_t count;
    size_t warmups;
    int64_t unsent;
};

/* One agent against a server that answers every request after `service_ns`. */
static void run_agent(struct trial *trial, const struct test_fleet *fleet, size_t agent,
                      int64_t service_ns)
{
    struct pacer pacer;
    pacer_init(&pacer, &fleet->plan, &fleet->agents[agent].share, 1000);
    *trial = (struct trial){0};
    size_t ended = 0;
    int64_t now_ns = 0;
    for (;;) {
        int64_t end_ns = ended < trial->count ? trial->started_ns[ended] + service_ns : NEVER_NS;
        int64_t next_ns = least(end_ns, pacer_next_ns(&pacer, now_ns));
        if (next_ns == NEVER_NS)
            break;
        now_ns = greatest(now_ns, next_ns);
        assert_true(trial->count < MOST_STARTS);
        if (end_ns <= now_ns) {
            pacer_end_request(&pacer, trial->starts[ended++],
                              (struct request_outcome){.ended_ns = now_ns});
        } else if (pacer_take(&pacer, now_ns, &trial->starts[trial->count])) {
            trial->warmups += trial->starts[trial->count].warmup;
            trial->started_ns[trial->count++] = now_ns;
        }
    }
    struct unsent unsent[8] = {0};
    pacer_count_unsent(&pacer, NEVER_NS, unsent);
    trial->unsent = unsent[0].count;
    pacer_fini(&pacer);
}

static struct trial trial;

TEST(every_arrival_has_one_owner_and_keeps_its_time_in_any_fleet)
{
    static const char spec[] = "load: {rate: 100, requests: 600}\nregions: {a: 3, b: 2, c: 1}";
    static const size_t shares[] = {150, 150, 200, 34, 33, 33};
    struct test_fleet alone;
    struct test_fleet fleet;
    int64_t due_ns[600];
    test_fleet_init(&alone, "load: {rate: 100, requests: 600}", "a");
    test_fleet_init(&fleet, spec, "aabccc");
    run_agent(&trial, &alone, 0, MILLISECOND_NS);
    for (size_t i = 0; i < 600; i++)
        due_ns[i] = trial.starts[i].due_ns;
    for (size_t agent = 0; agent < fleet.count; agent++) {
        run_agent(&trial, &fleet, agent, MILLISECOND_NS);
        assert_int_equal(trial.count, shares[agent]);
        for (size_t i = 0; i < trial.count; i++) {
            assert_int_equal(trial.starts[i].due_ns, due_ns[trial.starts[i].arrival.first_request]);
            due_ns[trial.starts[i].arrival.first_request] = -1;
        }
    }
    test_fleet_fini(&alone);
    test_fleet_fini(&fleet);
}

TEST(counts_are_exact)
{
    static const struct {
        const char *spec;
        size_t measured;
        size_t warmups;
        int64_t unsent;
    } cases[] = {
        {"", 20, 0, 0},
        {"load: {rate: 20, arrival: constant, duration: 10s}", 200, 0, 0},
        {"load: {rate: 0.3, arrival: constant, duration: 10s}", 3, 0, 0},
        {"load: {rate: 10, arrival: constant, duration: 2s, warmup: 1s}", 20, 10, 0},
        {"load: {rate: 10, arrival: constant, duration: 2s, warmup: 7}", 20, 7, 0},
        {"load: {rate: 10, arrival: constant}", 600, 0, 0},
        {"load: {rate: 100, arrival: constant, duration: 1s, concurrency: 2}", 20, 0, 80},
        {"load: {rate: 100, arrival: constant, duration: 1s, warmup: 1s, concurrency: 1}", 8, 12,
         92},
        {"load: {rate: 100, requests: 50, concurrency: 1}", 50, 0, 0},
        {"load: {concurrency: 4, duration: 1s}", 40, 0, 0},
        {"load: {concurrency: 4, duration: 1s, warmup: 8}", 40, 8, 0},
        {"load: {concurrency: 4, requests: 10, warmup: 500ms}", 10, 20, 0},
        {"load: {concurrency: 8, requests: 3}", 3, 0, 0},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct test_fleet fleet;
        test_fleet_init(&fleet, cases[i].spec, "a");
        run_agent(&trial, &fleet, 0, 100 * MILLISECOND_NS);
        if (trial.count - trial.warmups != cases[i].measured || trial.warmups != cases[i].warmups ||
            trial.unsent != cases[i].unsent)
            fail_msg("%s: %zu starts, %zu of them warm-up, %lld unsent", cases[i].spec, trial.count,
                     trial.warmups, (long long)trial.unsent);
        test_fleet_fini(&fleet);
    }
}

TEST(a_request_that_the_cap_holds_back_keeps_its_due_time)
{
    struct test_fleet fleet;
    test_fleet_init(&fleet, "load: {rate: 100, arrival: constant, requests: 5, concurrency: 1}",
                    "a");
    run_agent(&trial, &fleet, 0, SECOND_NS);
    assert_int_equal(trial.starts[4].due_ns, 40 * MILLISECOND_NS);
    assert_int_equal(trial.started_ns[4], 4 * SECOND_NS);
    test_fleet_fini(&fleet);
}

TEST(gaps_have_the_mean_and_spread_of_their_pattern)
{
    static const struct {
        const char *spec;
        double variation;
    } cases[] = {
        {"load: {rate: 50, requests: 200k, arrival: constant}", 0},
        {"load: {rate: 50, requests: 200k}", 1},
        {"load: {rate: 50, requests: 200k, arrival: gamma, burstiness: 0.25}", 2},
        {"load: {rate: 50, requests: 200k, arrival: gamma, burstiness: 4}", 0.5},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct test_fleet fleet;
        struct sequence sequence;
        struct arrival arrival = {0};
        double squares = 0;
        test_fleet_init(&fleet, cases[i].spec, "a");
        sequence_init(&sequence, &fleet.plan, false);
        for (int64_t last_ns = 0; sequence_next(&sequence, &arrival); last_ns = arrival.due_ns)
            squares += pow((double)(arrival.due_ns - last_ns) / 20e6 - 1, 2);
        assert_near((double)arrival.due_ns / 200e3, 20e6, 0.3e6);
        assert_near(sqrt(squares / 200e3), cases[i].variation, 0.03);
        test_fleet_fini(&fleet);
    }
}

TEST(lengths_have_the_stated_mean_and_deviation)
{
    static const struct {
        const char *spec;
        double mean;
        double deviation;
    } cases[] = {
        {"prompt: {tokens: 77}", 77, 0},
        {"prompt: {tokens: {dist: uniform, min: 1, max: 3}}", 2, 0.8165},
        {"prompt: {tokens: {dist: normal, mean: 1000, stddev: 100}}", 1000, 100},
        {"prompt: {tokens: {dist: lognormal, mean: 1200, stddev: 600}}", 1200, 600},
        {"prompt: {tokens: {dist: normal, mean: 1000, stddev: 10, max: 500}}", 500, 0},
        {"prompt: {tokens: {dist: mix, parts: [{weight: 9, tokens: 100}, {tokens: 1100}]}}", 200,
         300},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct test_fleet fleet;
        double sum = 0;
        double squares = 0;
        test_fleet_init(&fleet, cases[i].spec, "a");
        for (uint64_t index = 0; index < 100000; index++) {
            struct random random = random_for(1, RANDOM_INPUT_LENGTH, index);
            double tokens = (double)distribution_draw(fleet.plan.prompt.tokens, &random).tokens;
            sum += tokens;
            squares += pow(tokens - cases[i].mean, 2);
        }
        assert_near(sum / 1e5, cases[i].mean, cases[i].mean / 100);
        assert_near(sqrt(squares / 1e5), cases[i].deviation, cases[i].deviation / 50);
        test_fleet_fini(&fleet);
    }
}

TEST(budgets_add_up_to_the_limit_and_spare_agents_get_none)
{
    struct test_fleet fleet;
    test_fleet_init(&fleet, "load: {concurrency: 4}\nregions: {a: 3, b: 1}\nlimits: {tokens: 1200}",
                    "aabbc");
    static const double budgets[] = {600, 300, 300, 0, 0};
    for (size_t i = 0; i < fleet.count; i++) {
        assert_near(fleet.agents[i].share.token_budget, budgets[i], 1e-9);
        assert_int_equal(fleet.agents[i].takes_part, budgets[i] > 0);
    }
    test_fleet_fini(&fleet);
}

TEST(a_budget_counts_what_is_in_flight_and_gets_back_what_was_not_used)
{
    struct price price = {.input = 1e6, .cached = 0, .output = 2e6};
    struct budget budget = {.cost_limit = 700};
    struct reservation reservation = {&price, 100, 100};
    struct record record;
    record_init(&record);
    record.output_tokens = 0;
    assert_int_equal(budget_reserve(&budget, &reservation), LIMIT_NONE);
    assert_int_equal(budget_reserve(&budget, &reservation), LIMIT_NONE);
    assert_int_equal(budget_reserve(&budget, &reservation), LIMIT_COST);
    budget_settle(&budget, &reservation, &record);
    assert_near(budget.cost, 400, 1e-9);
    assert_int_equal(budget_reserve(&budget, &reservation), LIMIT_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_arrival_has_one_owner_and_keeps_its_time_in_any_fleet),
        cmocka_unit_test(counts_are_exact),
        cmocka_unit_test(a_request_that_the_cap_holds_back_keeps_its_due_time),
        cmocka_unit_test(gaps_have_the_mean_and_spread_of_their_pattern),
        cmocka_unit_test(lengths_have_the_stated_mean_and_deviation),
        cmocka_unit_test(budgets_add_up_to_the_limit_and_spare_agents_get_none),
        cmocka_unit_test(a_budget_counts_what_is_in_flight_and_gets_back_what_was_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
