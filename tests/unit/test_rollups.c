/* Sketches against exact percentiles, and when the store keeps a rollup. */
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/analysis/history_cell.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"
#include "tests/unit/support.h"

enum {
    VERSION = 7
};

static void merge_through_bytes(struct sketch *merged, struct sketch *part)
{
    struct buffer encoded = {0};
    sketch_encode(part, &encoded);
    assert_true(sketch_merge_encoded(merged, buffer_span(&encoded)));
    buffer_fini(&encoded);
    sketch_fini(part);
}

static void check_against_samples(const struct sketch *sketch, struct samples *samples,
                                  guint32 seed)
{
    static const double percents[] = {0.1, 1, 5, 50, 90, 95, 99, 99.9};
    const struct metric *ttft = &METRICS[METRIC_TTFT];
    assert_int_equal(sketch->count, samples->count);
    for (size_t i = 0; i < ARRAY_LENGTH(percents); i++) {
        double exact = samples_percentile(samples, percents[i]);
        double got = sketch_percentile(sketch, ttft, percents[i]);
        if (!(fabs(got - exact) <= 0.008 * exact))
            fail_msg("seed %u: p%g is %g, not %g", seed, percents[i], got, exact);
    }
    assert_true(sketch_percentile(sketch, ttft, 0) == samples_percentile(samples, 0));
    assert_true(sketch_percentile(sketch, ttft, 100) == samples_percentile(samples, 100));
    assert_true(fabs(sketch_mean(sketch, ttft) / samples_mean(samples) - 1) < 1e-9);
}

/* The spreads go from one value repeated to seven orders of magnitude. */
static void test_merged_sketches_stay_within_their_bound(void **state)
{
    (void)state;
    for (guint32 seed = 0; seed < 60; seed++) {
        GRand *random = g_rand_new_with_seed(seed);
        struct sketch merged = {0};
        struct samples samples = {0};
        for (int parts = g_rand_int_range(random, 1, 20); parts > 0; parts--) {
            struct sketch part = {0};
            for (int left = g_rand_int_range(random, 1, 400); left > 0; left--) {
                double power = seed / 5.0 + (seed % 5) * 4 * g_rand_double(random);
                double value_ms = round(exp(power)) / 1000;
                sketch_add(&part, &METRICS[METRIC_TTFT], value_ms);
                samples_add(&samples, value_ms, UNTIMED);
            }
            merge_through_bytes(&merged, &part);
        }
        check_against_samples(&merged, &samples, seed);
        sketch_fini(&merged);
        samples_fini(&samples);
        g_rand_free(random);
    }
}

static void test_bytes_that_are_no_sketch_are_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {"\x01", "\x01\x01\x01\x05", "\x01\x01\x01\xff\x7f\x01"};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct sketch sketch = {0};
        assert_false(sketch_merge_encoded(&sketch, span_of(cases[i])));
        sketch_fini(&sketch);
    }
}

static void test_one_failure_in_millions_is_not_rounded_away(void **state)
{
    (void)state;
    struct cell cell = {
        .requests = {.sent = 10000000, .ok = 9999999},
        .runs_with_slo = 1000000,
        .runs_within_slo = 999999,
    };
    struct cell_summary summary = cell_summarize(&cell, &(struct slo_rule){.subject = SLO_ERRORS});
    assert_true(summary.value > 0);
    assert_true(summary.slo_percent < 100);
}

static void execute(sqlite3 *database, const char *sql)
{
    struct error error;
    if (!sql_run(database, sql, NULL, &error))
        fail_msg("%s: %s", sql, error.text);
}

static bool has_rollup(sqlite3 *database, int version)
{
    struct error error;
    struct encoded_rollup rollup = {0};
    struct rollups *rollups = rollups_new(database, version, &error);
    assert_true(rollups_read(rollups, 1, NO_ROLLUP_METRIC, &rollup, &error));
    bool is_there = rollup.counts.length > 0;
    encoded_rollup_fini(&rollup);
    rollups_free(rollups);
    return is_there;
}

/* Saves a rollup, with one statement run while it is being made and another afterwards. */
static bool is_kept(const char *meanwhile, const char *afterwards, int version_asked_for)
{
    struct error error;
    sqlite3 *database = store_open(":memory:", STORE_TO_WRITE, &error);
    assert_non_null(database);
    execute(database,
            "INSERT INTO runs (key, name, created_at_us, ended_at_us, spec_json, plan_json)"
            " VALUES ('k', 'n', 1, 2, '{}', '{}')");
    execute(database,
            "INSERT INTO run_agents (run, process, name, region) VALUES (1, 'p', 'a', 'r')");
    struct rollups *rollups = rollups_new(database, VERSION, &error);
    struct encoded_rollup rollup = {.run = 1};
    buffer_append_text(&rollup.counts, "counts");
    assert_true(rollups_stamp(rollups, &rollup, &error));
    execute(database, meanwhile);
    assert_true(rollups_save(rollups, &rollup, 1, 0, &error));
    execute(database, afterwards);
    bool is_there = has_rollup(database, version_asked_for);
    encoded_rollup_fini(&rollup);
    rollups_free(rollups);
    store_close(database);
    return is_there;
}

static void test_a_rollup_does_not_outlast_a_change_to_its_run(void **state)
{
    (void)state;
    static const char nothing[] = "UPDATE runs SET status = 'ok'";
    static const char *const changes[] = {
        "UPDATE run_agents SET last_sequence = last_sequence + 1",
        "UPDATE run_agents SET state = 'done'",
        "INSERT INTO run_agents (run, process, name, region) VALUES (1, 'q', 'b', 'r')",
        "UPDATE runs SET ended_at_us = 3",
        "UPDATE runs SET stopped_us = 1",
    };
    assert_true(is_kept(nothing, nothing, VERSION));
    assert_false(is_kept(nothing, nothing, VERSION + 1));
    assert_false(is_kept("DELETE FROM runs", nothing, VERSION));
    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
        if (is_kept(changes[i], nothing, VERSION) || is_kept(nothing, changes[i], VERSION))
            fail_msg("it outlasted %s", changes[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_merged_sketches_stay_within_their_bound),
        cmocka_unit_test(test_bytes_that_are_no_sketch_are_refused),
        cmocka_unit_test(test_one_failure_in_millions_is_not_rounded_away),
        cmocka_unit_test(test_a_rollup_does_not_outlast_a_change_to_its_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
