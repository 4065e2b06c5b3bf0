/* The figures of a run that is still going, and how they age. */
#include <math.h>

#include "common/json_fields.h"
#include "coordinator/run/live_counts.h"
#include "tests/unit/support.h"

/* With one row, for the only target from the region "eu". */
static void init_counts(struct live_counts *counts)
{
    struct test_fleet fleet;
    test_fleet_init(&fleet, "load: {rate: 1, requests: 10}", "a");
    struct participant participant = {.identity.region = "eu"};
    struct roster roster = {.plan = fleet.plan, .participants = &participant, .count = 1};
    live_counts_init(counts, &roster);
    test_fleet_fini(&fleet);
}

/* Each took one second. */
static void add_requests(struct live_counts *counts, int count, enum request_status status,
                         int64_t ttft_ms, int64_t end_s)
{
    json_t *rows = live_counts_describe(counts, 0);
    struct record record;
    record_init(&record);
    text_clean(record.region, sizeof record.region, "eu");
    text_clean(record.target, sizeof record.target, field_text(json_array_get(rows, 0), "target"));
    record_set_status(&record, status);
    record.start_us = (end_s - 1) * SECOND_US;
    record.ttft_us = ttft_ms * 1000;
    record.e2e_us = SECOND_US;
    for (int i = 0; i < count; i++)
        live_counts_add(counts, &record);
    json_decref(rows);
}

/* A percentile or an age that is unknown counts as -1. */
static void assert_row(const struct live_counts *counts, int64_t now_s, int64_t recent,
                       double p50_ms, double last_answer_s)
{
    json_t *rows = live_counts_describe(counts, now_s * SECOND_US);
    const json_t *row = json_array_get(rows, 0);
    assert_int_equal(field_integer(row, "recent"), recent);
    assert_near(fmax(-1, field_or_nan(row, "ttft_p50_ms")), p50_ms, 0);
    assert_near(fmax(-1, field_or_nan(row, "last_answer_s")), last_answer_s, 0);
    json_decref(rows);
}

TEST(percentiles_are_of_the_last_minute_and_say_when_the_last_answer_came)
{
    struct live_counts counts;
    init_counts(&counts);
    assert_row(&counts, 5, 0, -1, -1);
    add_requests(&counts, 300, STATUS_OK, 50, 10);
    assert_row(&counts, 10, 200, 50, 0);
    add_requests(&counts, 300, STATUS_HTTP, 1, 40);
    assert_row(&counts, 70, 200, 50, 60);
    assert_row(&counts, 71, 0, -1, 61);
    add_requests(&counts, 1, STATUS_OK, 900, 80);
    assert_row(&counts, 82, 1, 900, 2);
    live_counts_fini(&counts);
}

TEST(answers_that_are_delivered_late_keep_their_age)
{
    struct live_counts counts;
    init_counts(&counts);
    add_requests(&counts, 1, STATUS_OK, 900, 100);
    add_requests(&counts, 50, STATUS_OK, 50, 10);
    assert_row(&counts, 103, 1, 900, 3);
    live_counts_fini(&counts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_of_the_last_minute_and_say_when_the_last_answer_came),
        cmocka_unit_test(answers_that_are_delivered_late_keep_their_age),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
