/* Intervals against seeded simulations whose true percentiles are known. */
#include <math.h>

#include "common/random.h"
#include "coordinator/statistics/confidence_interval.h"
#include "tests/unit/support.h"

enum {
    SEED = 1,
    TRIALS = 1000,
    REQUESTS = 1000
};

static const double SIGMA = 0.5;

static const struct {
    double percent;
    double normal_deviations;
} PERCENTILES[] = {{50, 0}, {95, 1.6448536}};

/* A queue at `load`, or independent lognormal times where that is 0. */
struct source {
    const char *name;
    double load;
};

static const struct source INDEPENDENT = {"independent", 0};
static const struct source HALF_LOAD = {"queue at 50%", 0.5};
static const struct source HEAVY_LOAD = {"queue at 80%", 0.8};

struct run_outcome {
    struct interval of[ARRAY_LENGTH(PERCENTILES)];
};

struct tally {
    double given;
    double hits;
};

static double exponential(struct random *random, double rate)
{
    return -log(random_unit(random)) / rate;
}

static struct samples lognormal(struct random *random, int64_t count, double median)
{
    struct samples samples = {0};
    for (int64_t i = 0; i < count; i++)
        samples_add(&samples, median * exp(SIGMA * random_normal(random)), i);
    return samples;
}

/* M/M/1 by Lindley's recursion, from its steady state, with a mean service time of 1. */
static struct samples queue(struct random *random, double load)
{
    struct samples samples = {0};
    double in_system = exponential(random, 1 - load);
    double now = 0;
    for (size_t i = 0; i < REQUESTS; i++) {
        double gap = exponential(random, load);
        now += gap;
        in_system = fmax(0, in_system - gap) + exponential(random, 1);
        samples_add(&samples, in_system, llround(now * 1e6));
    }
    return samples;
}

static double truth(struct source source, size_t index)
{
    if (source.load > 0)
        return -log1p(-PERCENTILES[index].percent / 100) / (1 - source.load);
    return exp(SIGMA * PERCENTILES[index].normal_deviations);
}

static struct interval consume(struct samples samples, double percent)
{
    struct interval interval = interval_of_percentile(&samples, percent);
    samples_fini(&samples);
    return interval;
}

static struct run_outcome simulate(struct source source, uint64_t trial)
{
    struct random random = random_for(SEED, RANDOM_OTHER, trial);
    struct samples samples =
        source.load > 0 ? queue(&random, source.load) : lognormal(&random, REQUESTS, 1);
    struct run_outcome outcome;
    for (size_t i = 0; i < ARRAY_LENGTH(PERCENTILES); i++)
        outcome.of[i] = interval_of_percentile(&samples, PERCENTILES[i].percent);
    samples_fini(&samples);
    return outcome;
}

static void count_in(struct tally *tally, struct interval interval, double wanted)
{
    tally->given += interval.quality == INTERVAL_GIVEN;
    tally->hits += interval.low <= wanted && wanted <= interval.high;
}

static void assert_coverage(struct source source, double least_covered, double least_given)
{
    struct tally tallies[ARRAY_LENGTH(PERCENTILES)] = {0};
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        struct run_outcome outcome = simulate(source, trial);
        for (size_t i = 0; i < ARRAY_LENGTH(PERCENTILES); i++)
            count_in(&tallies[i], outcome.of[i], truth(source, i));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(PERCENTILES); i++) {
        print_message("%s, p%g: %.1f%% given, of which %.1f%% cover\n", source.name,
                      PERCENTILES[i].percent, 100 * tallies[i].given / TRIALS,
                      100 * tallies[i].hits / tallies[i].given);
        assert_true(tallies[i].given >= least_given * TRIALS);
        assert_true(tallies[i].hits >= least_covered * tallies[i].given);
    }
}

static void assert_few_false_alarms(struct source source)
{
    struct tally tallies[ARRAY_LENGTH(PERCENTILES)] = {0};
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        struct run_outcome before = simulate(source, 2 * trial);
        struct run_outcome after = simulate(source, 2 * trial + 1);
        for (size_t i = 0; i < ARRAY_LENGTH(PERCENTILES); i++)
            count_in(&tallies[i], interval_of_change(before.of[i], after.of[i]), 0);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(PERCENTILES); i++) {
        double alarms = tallies[i].given - tallies[i].hits;
        print_message("%s, p%g: %.0f false alarms in %d pairs, of which %.0f were judged\n",
                      source.name, PERCENTILES[i].percent, alarms, TRIALS, tallies[i].given);
        assert_true(tallies[i].given >= 0.9 * TRIALS);
        assert_true(alarms <= 0.07 * tallies[i].given);
    }
}

TEST(intervals_cover_the_truth_on_independent_data)
{
    assert_coverage(INDEPENDENT, 0.93, 0.95);
}

TEST(intervals_cover_the_truth_on_a_queue_at_half_load)
{
    assert_coverage(HALF_LOAD, 0.88, 0.95);
}

TEST(intervals_mostly_cover_the_truth_on_a_queue_at_heavy_load)
{
    assert_coverage(HEAVY_LOAD, 0.8, 0.8);
}

TEST(identical_pairs_seldom_raise_an_alarm)
{
    assert_few_false_alarms(INDEPENDENT);
    assert_few_false_alarms(HALF_LOAD);
}

TEST(a_median_slower_by_a_fifth_is_caught)
{
    struct random random = random_for(SEED, RANDOM_OTHER, 0);
    int caught = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        struct interval before = consume(lognormal(&random, REQUESTS, 1), 50);
        struct interval after = consume(lognormal(&random, REQUESTS, 1.2), 50);
        caught += interval_of_change(before, after).low > 0;
    }
    print_message("a 20%% slower median: caught in %d of %d pairs\n", caught, TRIALS);
    assert_true(caught >= 0.9 * TRIALS);
}

TEST(p95_needs_72_samples_and_p99_needs_368)
{
    struct random random = random_for(SEED, RANDOM_OTHER, 0);
    assert_int_equal(interval_samples_needed(95), 72);
    assert_int_equal(interval_samples_needed(99), 368);
    assert_int_equal(consume(lognormal(&random, 0, 1), 50).quality, INTERVAL_TOO_FEW);
    assert_int_equal(consume(lognormal(&random, 71, 1), 95).quality, INTERVAL_TOO_FEW);
    assert_int_equal(consume(lognormal(&random, 72, 1), 95).quality, INTERVAL_GIVEN);
    assert_int_equal(consume(lognormal(&random, 367, 1), 99).quality, INTERVAL_TOO_FEW);
    assert_int_equal(consume(lognormal(&random, 368, 1), 99).quality, INTERVAL_GIVEN);
    assert_int_equal(consume(lognormal(&random, REQUESTS, 1), 100).quality, INTERVAL_TOO_FEW);
}

/* Times that double over the run. Every tenth is `tenth` instead, unless that is NAN. */
static struct samples drifting(double tenth)
{
    struct random random = random_for(SEED, RANDOM_OTHER, 0);
    struct samples samples = {0};
    for (int64_t i = 0; i < REQUESTS; i++) {
        double value = (1 + (double)i / REQUESTS) * exp(SIGMA * random_normal(&random));
        samples_add(&samples, i % 10 == 0 && !isnan(tenth) ? tenth : value, i);
    }
    return samples;
}

TEST(a_drifting_series_gets_no_interval)
{
    struct interval interval = consume(drifting(NAN), 95);
    assert_int_equal(interval.quality, INTERVAL_CORRELATED);
    assert_true(isnan(interval.low) && isnan(interval.high));
    assert_int_equal(interval_of_change(interval, interval).quality, INTERVAL_CORRELATED);
    assert_int_equal(consume(drifting(NAN), 50).quality, INTERVAL_CORRELATED);
}

TEST(infinite_values_do_not_hide_a_drift)
{
    assert_int_equal(consume(drifting(INFINITY), 50).quality, INTERVAL_CORRELATED);
    assert_int_equal(consume(drifting(-INFINITY), 50).quality, INTERVAL_CORRELATED);
}

static struct interval median_of_burst(size_t count)
{
    struct samples samples = {0};
    for (size_t i = 1; i <= count; i++)
        samples_add(&samples, (double)i, 0);
    return consume(samples, 50);
}

TEST(samples_at_one_instant_get_the_textbook_interval)
{
    for (size_t count = 20; count <= REQUESTS; count++)
        assert_int_equal(median_of_burst(count).quality, INTERVAL_GIVEN);
    struct interval interval = median_of_burst(REQUESTS);
    assert_near(interval.low, 469, 0);
    assert_near(interval.high, 532, 0);
}

static struct interval interval_of_constant(double value)
{
    struct samples samples = {0};
    for (int64_t i = 0; i < REQUESTS; i++)
        samples_add(&samples, value, i);
    return consume(samples, 95);
}

TEST(equal_values_give_a_point_and_no_change)
{
    const double values[] = {0, 7};
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
        struct interval interval = interval_of_constant(values[i]);
        struct interval change = interval_of_change(interval, interval);
        assert_true(interval.low == values[i] && interval.high == values[i]);
        assert_true(change.value == 0 && change.low == 0 && change.high == 0);
    }
}

TEST(a_change_from_zero_or_to_infinity_is_infinite)
{
    struct interval finite = interval_of_constant(7);
    assert_true(interval_of_change(interval_of_constant(0), finite).value == INFINITY);
    assert_true(interval_of_change(finite, interval_of_constant(INFINITY)).value == INFINITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_truth_on_independent_data),
        cmocka_unit_test(intervals_cover_the_truth_on_a_queue_at_half_load),
        cmocka_unit_test(intervals_mostly_cover_the_truth_on_a_queue_at_heavy_load),
        cmocka_unit_test(identical_pairs_seldom_raise_an_alarm),
        cmocka_unit_test(a_median_slower_by_a_fifth_is_caught),
        cmocka_unit_test(p95_needs_72_samples_and_p99_needs_368),
        cmocka_unit_test(a_drifting_series_gets_no_interval),
        cmocka_unit_test(infinite_values_do_not_hide_a_drift),
        cmocka_unit_test(samples_at_one_instant_get_the_textbook_interval),
        cmocka_unit_test(equal_values_give_a_point_and_no_change),
        cmocka_unit_test(a_change_from_zero_or_to_infinity_is_infinite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
