/* Percentiles, throughput, SLO verdicts, the error limit and the search for capacity. */
#include <math.h>
#include <stdlib.h>

#include "coordinator/analysis/slo.h"
#include "coordinator/statistics/capacity_search.h"
#include "coordinator/statistics/radix_sort.h"
#include "tests/unit/support.h"

TEST(ranks_are_nearest_with_no_rounding_error)
{
    assert_int_equal(nearest_rank(100, 95), 95);
    assert_int_equal(nearest_rank(1000, 99.9), 999);
    assert_int_equal(nearest_rank(20, 5), 1);
    assert_int_equal(nearest_rank(21, 5), 2);
    assert_int_equal(nearest_rank(7, 0), 1);
    assert_int_equal(nearest_rank(7, 100), 7);
}

static double draw(struct random *random, uint64_t spread)
{
    uint64_t kind = random_below(random, 200);
    if (kind < 2)
        return kind ? INFINITY : -INFINITY;
    return (double)random_below(random, spread) / 1000;
}

TEST(packed_samples_give_the_ranks_of_plain_ones_however_they_were_split)
{
    struct random random = random_for(1, RANDOM_OTHER, 0);
    for (unsigned trial = 0; trial < 48; trial++) {
        struct samples plain = {0};
        struct samples parts[3] = {0};
        struct samples whole = {0};
        int64_t count = 1 + (int64_t)random_below(&random, trial % 2 ? 20000 : 600);
        for (int64_t i = 0; i < count; i++) {
            double value = draw(&random, UINT64_C(1) << trial);
            samples_add(&plain, value, 0);
            samples_add(&parts[random_below(&random, 3)], value, i % 7 == 1 ? i : UNTIMED);
        }
        for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
            samples_add_all(&whole, &parts[i]);
            samples_fini(&parts[i]);
        }
        for (int64_t i = 0; i < 100; i++) {
            int64_t rank = i ? 1 + (int64_t)random_below(&random, (uint64_t)count) : count;
            assert_true(samples_value_at(&whole, rank) == samples_value_at(&plain, rank));
        }
        samples_fini(&whole);
        samples_fini(&plain);
    }
}

static int compare_integers(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left;
    uint64_t second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

TEST(a_multiset_gives_every_rank_after_many_merges)
{
    static const struct {
        size_t count;
        size_t parts;
        uint64_t spread;
    } cases[] = {
        {150000, 1, 3},
        {150000, 2, 2000},
        {150000, 1, 1 << 24},
        {100000, 300, 1 << 14},
        {3000, 300, UINT64_C(1) << 62},
    };
    struct random random = random_for(2, RANDOM_OTHER, 0);
    for (size_t row = 0; row < ARRAY_LENGTH(cases); row++) {
        size_t count = cases[row].count;
        uint64_t *values = memory_new(count, sizeof *values);
        struct multiset whole = {0};
        struct multiset part = {0};
        for (size_t i = 0; i < count; i++) {
            values[i] = random_below(&random, cases[row].spread);
            multiset_add(&part, values[i]);
            if ((i + 1) % (count / cases[row].parts) == 0 || i + 1 == count) {
                multiset_add_all(&whole, &part);
                multiset_fini(&part);
            }
        }
        qsort(values, count, sizeof *values, compare_integers);
        for (size_t i = 0; i < count + 1000; i++) {
            size_t index = i < count ? i : random_below(&random, count);
            assert_int_equal(multiset_value_at(&whole, (int64_t)index + 1), values[index]);
        }
        multiset_fini(&whole);
        free(values);
    }
}

TEST(the_radix_sort_orders_doubles_and_keeps_equal_ones_in_place)
{
    struct random random = random_for(3, RANDOM_OTHER, 0);
    for (unsigned trial = 0; trial < 40; trial++) {
        size_t count = 1 + random_below(&random, trial % 2 ? 5000 : 50);
        double *values = memory_new(count, sizeof *values);
        struct sort_item *items = memory_new(count, sizeof *items);
        for (size_t i = 0; i < count; i++) {
            values[i] = draw(&random, UINT64_C(1) << trial) * (i % 3 ? 1 : -1);
            items[i] = (struct sort_item){sort_key_of_double(values[i]), i};
        }
        radix_sort(items, count);
        for (size_t i = 1; i < count; i++) {
            size_t before = items[i - 1].position;
            size_t after = items[i].position;
            assert_true(values[before] < values[after] ||
                        (values[before] == values[after] && before < after));
        }
        free(items);
        free(values);
    }
    assert_true(sort_key_of_integer(-1) < sort_key_of_integer(0));
}

TEST(the_deviation_of_joined_samples_is_that_of_all)
{
    struct samples low = {0};
    struct samples high = {0};
    for (int i = 0; i < 2; i++) {
        samples_add(&low, 1e9 + i, UNTIMED);
        samples_add(&high, 1e9 + 2 + i, 0);
    }
    samples_add_all(&low, &high);
    assert_near(samples_deviation(&low), sqrt(1.25), 1e-6);
    samples_fini(&low);
    samples_fini(&high);
}

TEST(a_histogram_is_within_one_percent_and_survives_encoding)
{
    for (int64_t value = 0; value < INT64_C(100000000000); value += 1 + value / 997) {
        struct histogram one = {0};
        struct histogram merged = {0};
        struct buffer encoded = {0};
        histogram_add(&one, value);
        histogram_encode(&one, &encoded);
        assert_true(histogram_merge_encoded(&merged, buffer_span(&encoded)));
        assert_near((double)histogram_value_at(&merged, 1), (double)value, (double)value / 127);
        histogram_fini(&one);
        histogram_fini(&merged);
        buffer_fini(&encoded);
    }
}

/* From 1 s: 11 tokens, the first after 100 ms and then one each 100 ms. It was due 50 ms earlier.
 */
static struct record answered(enum request_status status)
{
    struct record record;
    record_init(&record);
    record_set_status(&record, status);
    record.start_us = 1000000;
    record.lag_us = 50000;
    record.ttft_us = 100000;
    record.e2e_us = 1100000;
    record.tpot_us = 100000;
    record.output_tokens = 11;
    return record;
}

TEST(throughput_counts_only_what_came_inside_the_window)
{
    struct record record = answered(STATUS_OK);
    struct group early = {0};
    struct group late = {0};
    struct delivery early_part = delivery_of(&record, (struct window){600000, 1600000}, false);
    struct delivery late_part = delivery_of(&record, (struct window){1600000, 2600000}, false);
    group_add_delivery(&early, &early_part);
    group_add_delivery(&late, &late_part);
    assert_near(early.output_tokens_per_s, 6, 1e-9);
    assert_near(late.output_tokens_per_s, 5, 1e-9);
    assert_near(early.requests_per_s, 0, 0);
    assert_near(late.requests_per_s, 1, 0);
}

struct verdict_case {
    const char *rule;
    bool open_loop;
    int ok;
    int failed;
    int cancelled;
    int unsent;
    double value; /* NAN for none */
    bool met;
};

static struct slo_measurement judge(const struct verdict_case *given)
{
    struct slo_rule rule;
    struct error error;
    struct samples samples = {0};
    struct group group = {.requests.unsent = given->unsent};
    assert_true(slo_parse(&rule, given->rule, &error));
    for (int i = 0; i < given->ok + given->failed + given->cancelled; i++) {
        enum request_status other = i < given->ok + given->failed ? STATUS_HTTP : STATUS_CANCELLED;
        struct record record = answered(i < given->ok ? STATUS_OK : other);
        group_add(&group, &record, true);
        slo_observe(&rule, &samples, &record, given->open_loop, 0);
    }
    struct slo_measurement verdict = slo_judge(&rule, &samples, &group, NULL);
    samples_fini(&samples);
    group_fini(&group);
    return verdict;
}

TEST(an_overloaded_server_does_not_pass)
{
    static const struct verdict_case cases[] = {
        {"ttft p95 < 120ms", false, 100, 0, 0, 0, 100, true},
        {"ttft p95 < 120ms", true, 100, 0, 0, 0, 150, false},
        {"ttft p95 < 100ms", false, 100, 0, 0, 0, 100, false},
        {"ttft p95 <= 100ms", false, 100, 0, 0, 0, 100, true},
        {"ttft p95 < 1s", false, 95, 5, 0, 0, 100, true},
        {"ttft p95 < 1s", false, 94, 6, 0, 0, NAN, false},
        {"ttft p95 < 1s", true, 94, 0, 0, 6, NAN, false},
        {"ttft p95 < 1s", false, 5, 0, 95, 0, 100, true},
        {"ttft mean < 1s", false, 99, 1, 0, 0, NAN, false},
        {"ttft p50 < 1s", false, 0, 0, 0, 0, NAN, false},
        {"ttfa p50 < 1s", false, 10, 0, 0, 0, NAN, false},
        {"tokens_per_s p5 > 5", false, 96, 2, 0, 2, 10, true},
        {"tokens_per_s p5 > 5", false, 95, 2, 0, 3, NAN, false},
        {"errors < 5%", false, 96, 2, 50, 2, 4, true},
        {"errors < 7%", false, 93, 7, 0, 0, 7, false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct slo_measurement verdict = judge(&cases[i]);
        bool same =
            isnan(cases[i].value) ? !isfinite(verdict.value) : verdict.value == cases[i].value;
        if (!same || verdict.met != cases[i].met)
            fail_msg("case %zu, %s: value %g, met %d", i, cases[i].rule, verdict.value,
                     verdict.met);
    }
}

static struct capacity_search search_from_40(double capacity)
{
    struct capacity_search search = {.level = 40};
    bool goes_on = true;
    while (goes_on)
        goes_on = capacity_search_step_rate(&search, search.level <= capacity);
    return search;
}

TEST(the_search_closes_in_on_a_capacity_above_or_below_its_start)
{
    const double capacities[] = {1.3, 7, 39.9, 40, 74, 9000};
    for (size_t i = 0; i < ARRAY_LENGTH(capacities); i++) {
        struct capacity_search search = search_from_40(capacities[i]);
        assert_true(search.highest_passed <= capacities[i]);
        assert_true(search.lowest_failed > capacities[i]);
        assert_true(search.lowest_failed <= 1.05 * search.highest_passed);
    }
}

TEST(the_search_gives_up_on_a_server_that_never_passes)
{
    struct capacity_search search = search_from_40(0);
    assert_true(search.highest_passed == 0);
    assert_true(search.lowest_failed == 1.25);
}

TEST(a_search_over_concurrency_tries_whole_numbers_and_none_twice)
{
    const double capacities[] = {0, 1, 2, 4, 5, 6, 13, 700};
    for (size_t i = 0; i < ARRAY_LENGTH(capacities); i++) {
        struct capacity_search search = {.level = 5};
        while (capacity_search_step_concurrency(&search, search.level <= capacities[i])) {
            assert_true(search.level == floor(search.level));
            assert_true(search.level > search.highest_passed);
            assert_true(search.lowest_failed == 0 || search.level < search.lowest_failed);
        }
        assert_true(search.highest_passed <= capacities[i]);
        assert_true(search.lowest_failed > capacities[i]);
        assert_true(search.lowest_failed <=
                    fmax(search.highest_passed + 1, 1.05 * search.highest_passed));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_nearest_with_no_rounding_error),
        cmocka_unit_test(packed_samples_give_the_ranks_of_plain_ones_however_they_were_split),
        cmocka_unit_test(a_multiset_gives_every_rank_after_many_merges),
        cmocka_unit_test(the_radix_sort_orders_doubles_and_keeps_equal_ones_in_place),
        cmocka_unit_test(the_deviation_of_joined_samples_is_that_of_all),
        cmocka_unit_test(a_histogram_is_within_one_percent_and_survives_encoding),
        cmocka_unit_test(throughput_counts_only_what_came_inside_the_window),
        cmocka_unit_test(an_overloaded_server_does_not_pass),
        cmocka_unit_test(the_search_closes_in_on_a_capacity_above_or_below_its_start),
        cmocka_unit_test(the_search_gives_up_on_a_server_that_never_passes),
        cmocka_unit_test(a_search_over_concurrency_tries_whole_numbers_and_none_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
