/* How often each verdict on a share's growth is given, in seeded simulations whose truth is known.
 */
#include "common/random.h"
#include "coordinator/statistics/share_growth.h"
#include "tests/unit/support.h"

#include <stdlib.h>

enum {
    RUNS = 400,
    LIGHT_LOAD = 4,
    HEAVY_LOAD = 16,
};

/* The first half of a run is light, and the second heavy. */
struct scenario {
    const char *name;
    size_t trials;
    double light_share;
    double heavy_share;
    size_t burst;                   /* so many trials in a row share one fate */
    double least_grows, most_grows; /* shares of the runs */
    double least_none, most_none;
};

static enum growth_verdict simulate(const struct scenario *scenario, uint64_t seed)
{
    struct random random = random_for(seed, RANDOM_UNIQUE_TAG, 0);
    struct load_trial *trials = memory_new(scenario->trials, sizeof *trials);
    size_t phase = random_below(&random, scenario->burst);
    double fate = random_unit(&random);
    for (size_t i = 0; i < scenario->trials; i++) {
        bool is_heavy = i >= scenario->trials / 2;
        if (i % scenario->burst == phase)
            fate = random_unit(&random);
        trials[i].load = (is_heavy ? HEAVY_LOAD : LIGHT_LOAD) - (double)random_below(&random, 2);
        trials[i].is_hit = fate < (is_heavy ? scenario->heavy_share : scenario->light_share);
    }
    enum growth_verdict verdict = share_growth_of_trials(trials, scenario->trials).verdict;
    free(trials);
    return verdict;
}

TEST(a_verdict_is_given_only_as_often_as_the_data_allows)
{
    static const struct scenario scenarios[] = {
        {"the same share, few trials", 40, 0.1, 0.1, 1, 0, 0.02, 0, 0.05},
        {"the same share, many trials", 2000, 0.2, 0.2, 1, 0, 0.02, 0.85, 1},
        {"the same rare share", 1000, 0.005, 0.005, 1, 0, 0.02, 0, 0.1},
        {"the same share, in short bursts", 1000, 0.1, 0.1, 10, 0, 0.02, 0, 1},
        {"the same share, in long bursts", 1000, 0.1, 0.1, 40, 0, 0.02, 0, 1},
        {"all of them", 100, 1, 1, 1, 0, 0, 1, 1},
        {"a fall", 1000, 0.3, 0.1, 1, 0, 0, 0.95, 1},
        {"a rise by half", 1000, 0.1, 0.15, 1, 0, 1, 0, 0.04},
        {"a rise by half, in bursts", 1000, 0.1, 0.15, 20, 0, 1, 0, 0.05},
        {"only when busy", 200, 0, 0.3, 1, 0.95, 1, 0, 0},
        {"only when busy, and rarely", 2000, 0, 0.02, 1, 0.9, 1, 0, 0},
        {"only when busy, in bursts", 2000, 0, 0.3, 10, 0.95, 1, 0, 0},
        {"only when busy, too few to tell", 12, 0, 0.3, 1, 0, 0.02, 0, 0},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(scenarios); i++) {
        const struct scenario *scenario = &scenarios[i];
        int counts[GROWTH_SHOWN + 1] = {0};
        for (uint64_t seed = 0; seed < RUNS; seed++)
            counts[simulate(scenario, seed)]++;
        double grows = (double)counts[GROWTH_SHOWN] / RUNS;
        double none = (double)counts[GROWTH_NONE] / RUNS;
        print_message("%s: grows in %.3f, does not in %.3f\n", scenario->name, grows, none);
        assert_true(grows >= scenario->least_grows && grows <= scenario->most_grows);
        assert_true(none >= scenario->least_none && none <= scenario->most_none);
    }
}

TEST(one_glitch_under_heavy_load_shows_no_growth)
{
    struct load_trial trials[1000];
    for (size_t start = 500; start < 970; start += 7) {
        for (size_t i = 0; i < ARRAY_LENGTH(trials); i++)
            trials[i] = (struct load_trial){i < 500 ? LIGHT_LOAD : HEAVY_LOAD,
                                            i >= start && i < start + 30};
        assert_int_equal(share_growth_of_trials(trials, ARRAY_LENGTH(trials)).verdict,
                         GROWTH_TOO_FEW);
    }
}

TEST(a_load_that_only_flickers_tells_nothing)
{
    struct load_trial trials[1000];
    for (size_t i = 0; i < ARRAY_LENGTH(trials); i++)
        trials[i] = (struct load_trial){(double)(15 + i % 2), i % 2 == 1};
    assert_int_equal(share_growth_of_trials(trials, ARRAY_LENGTH(trials)).verdict, GROWTH_ONE_LOAD);
}

TEST(levels_are_parted_by_their_loads)
{
    struct share_at_load levels[] = {
        {32, 32, {30, 100}}, {1, 1, {0, 100}}, {64, 64, {0, 0}},
        {16, 16, {1, 100}},  {2, 2, {0, 100}},
    };
    struct share_growth growth = share_growth_of_levels(levels, ARRAY_LENGTH(levels), 1);
    assert_int_equal(growth.verdict, GROWTH_SHOWN);
    assert_near(growth.light.most_load, 2, 0);
    assert_near(growth.heavy.most_load, 32, 0);
    assert_int_equal(growth.heavy.share.hits, 31);
    assert_int_equal(share_growth_of_levels(levels, ARRAY_LENGTH(levels), 15).verdict,
                     GROWTH_TOO_FEW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_verdict_is_given_only_as_often_as_the_data_allows),
        cmocka_unit_test(one_glitch_under_heavy_load_shows_no_growth),
        cmocka_unit_test(a_load_that_only_flickers_tells_nothing),
        cmocka_unit_test(levels_are_parted_by_their_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
