/* The summary of a stored run: its metrics, its verdict, a search's capacity, and its JSON. */

#include <stdlib.h>
#include <string.h>

#include "coordinator/analysis/summarize.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/summary_json.h"
#include "coordinator/store/records.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"
#include "tests/unit/support.h"

static const char SPEC[] = "load: {rate: 1, requests: 10}\nslo: ['errors < 10%']";

struct fixture {
    sqlite3 *database;
    struct test_fleet fleet;
    int64_t run; /* the last that was added */
};

static void fixture_init(struct fixture *fixture)
{
    struct error error;
    *fixture = (struct fixture){.database = store_open(":memory:", STORE_TO_WRITE, &error)};
    assert_non_null(fixture->database);
    test_fleet_init(&fixture->fleet, SPEC, "a");
}

static void fixture_fini(struct fixture *fixture)
{
    store_close(fixture->database);
    test_fleet_fini(&fixture->fleet);
}

static void execute(const struct fixture *fixture, const char *sql, json_t *parameters)
{
    struct error error;
    if (!sql_run(fixture->database, sql, parameters, &error))
        fail_msg("%s", error.text);
}

/* Its key is its id. `more_plan` is taken over. */
static void add_run(struct fixture *fixture, const char *parent, json_t *more_plan)
{
    json_t *plan = plan_without_secrets(&fixture->fleet.plan);
    json_object_update_new(plan, more_plan);
    execute(fixture,
            "INSERT INTO runs (key, parent, name, created_at_us, ended_at_us, spec_json, plan_json)"
            " VALUES (?, ?, 'test', 1000000, 9000000, '{}', ?)",
            json_pack("[Is?o]", (json_int_t)++fixture->run, parent, plan));
}

struct agent_case {
    const char *region;
    const char *state;
    int ok;
    int failed;
    int64_t longest_delay_us; /* of its loop */
};

static void add_records(const struct fixture *fixture, const struct agent_case *agent)
{
    struct record_list records = {0};
    struct error error;
    for (int i = 0; i < agent->ok + agent->failed; i++) {
        struct record record = fully_measured_record();
        text_clean(record.region, sizeof record.region, agent->region);
        text_clean(record.target, sizeof record.target, fixture->fleet.plan.targets[0].name);
        record_set_status(&record, i < agent->ok ? STATUS_OK : STATUS_HTTP);
        record_list_add(&records, &record);
    }
    assert_true(records_insert(fixture->database, fixture->run, &records, &error));
    record_list_fini(&records);
}

static void add_agent(const struct fixture *fixture, const struct agent_case *agent)
{
    execute(fixture,
            "INSERT INTO run_agents"
            " (run, process, name, region, state, measured, succeeded, strain_json)"
            " VALUES (?1, ?2, ?2, ?2, ?3, ?4, ?5, ?6)",
            json_pack("[Issii{sI}]", (json_int_t)fixture->run, agent->region, agent->state,
                      agent->ok + agent->failed, agent->ok, "delay_max_us",
                      (json_int_t)agent->longest_delay_us));
    add_records(fixture, agent);
}

static struct summary *summarize_first_run(const struct fixture *fixture)
{
    struct stored_run *run = NULL;
    struct error error;
    assert_int_equal(runs_find(fixture->database, "1", &run, &error), RUN_FOUND);
    struct summary *summary = summarize(fixture->database, run, WHOLE_RUN, &error);
    stored_run_free(run);
    if (!summary)
        fail_msg("%s", error.text);
    return summary;
}

/* As a command gets it from the API. Checks that nothing is lost on the way. */
static struct summary *through_json(const struct summary *summary)
{
    json_t *written = summary_to_json(summary);
    struct summary *read = summary_from_json(written);
    assert_null(read->plan_problem);
    json_t *rewritten = summary_to_json(read);
    assert_true(json_equal(written, rewritten));
    json_decref(written);
    json_decref(rewritten);
    return read;
}

/* As when a `serve` of 0.1.0 sent it. */
static void assert_verdict_is_decided_again_without_its_json(const struct summary *summary)
{
    json_t *json = summary_to_json(summary);
    assert_int_equal(json_object_del(json, "verdict"), 0);
    struct summary *read = summary_from_json(json);
    assert_int_equal(read->verdict.status, summary->verdict.status);
    assert_string_equal(read->verdict.text, summary->verdict.text);
    summary_free(read);
    json_decref(json);
}

TEST(every_metric_in_the_table_reaches_the_summary)
{
    struct fixture fixture;
    fixture_init(&fixture);
    add_run(&fixture, NULL, json_object());
    add_agent(&fixture, &(struct agent_case){"eu", "done", .ok = 3});
    struct summary *summary = summarize_first_run(&fixture);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        int64_t count = summary->targets[0].all.metrics[i].count;
        if ((count > 0) != metric_applies(&METRICS[i], false))
            fail_msg("%s has %lld samples", METRICS[i].name, (long long)count);
    }
    summary_free(summary);
    fixture_fini(&fixture);
}

TEST(the_verdict_is_that_of_the_worst_region_on_both_sides_of_the_api)
{
    static const struct {
        const char *name;
        struct agent_case agents[2];
        enum verdict_status want;
    } cases[] = {
        {"both meet it", {{"eu", "done", .ok = 10}, {"us", "done", .ok = 10}}, VERDICT_OK},
        {"one misses it",
         {{"eu", "done", .ok = 10}, {"us", "done", .ok = 9, .failed = 1}},
         VERDICT_MISSED},
        {"one has no agent",
         {{"eu", "done", .ok = 10}, {"us", "absent", .ok = 0}},
         VERDICT_NO_DATA},
        {"a miss outweighs a region with no agent",
         {{"eu", "done", .ok = 1, .failed = 9}, {"us", "absent", .ok = 0}},
         VERDICT_MISSED},
        {"a region that is down outweighs a miss",
         {{"eu", "done", .ok = 1, .failed = 9}, {"us", "done", .failed = 10}},
         VERDICT_DOWN},
        {"a failed preflight means down",
         {{"eu", "failed", .ok = 0}, {"us", "stopped", .ok = 0}},
         VERDICT_DOWN},
        {"a refusal says nothing of the server",
         {{"eu", "refused", .ok = 0}, {"us", "stopped", .ok = 0}},
         VERDICT_NO_DATA},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct fixture fixture;
        fixture_init(&fixture);
        add_run(&fixture, NULL, json_object());
        add_agent(&fixture, &cases[i].agents[0]);
        add_agent(&fixture, &cases[i].agents[1]);
        struct summary *made = summarize_first_run(&fixture);
        struct summary *received = through_json(made);
        if (made->verdict.status != cases[i].want || received->verdict.status != cases[i].want)
            fail_msg("%s: got %d, and %d from its JSON", cases[i].name, made->verdict.status,
                     received->verdict.status);
        assert_verdict_is_decided_again_without_its_json(made);
        summary_free(received);
        summary_free(made);
        fixture_fini(&fixture);
    }
}

TEST(a_step_that_the_agents_could_not_keep_up_with_does_not_bound_the_capacity)
{
    static const struct {
        double rate;
        struct agent_case agent;
    } steps[] = {
        {1, {"eu", "done", .ok = 10}},
        {2, {"eu", "done", .ok = 5, .failed = 5, .longest_delay_us = 600000}},
        {3, {"eu", "stopped", .ok = 5, .failed = 5}},
        {4, {"eu", "done", .ok = 5, .failed = 5}},
    };
    struct fixture fixture;
    fixture_init(&fixture);
    add_run(&fixture, NULL,
            json_pack("{s{ss sb}}", "sweep", "parameter", "rate", "finds_capacity", true));
    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        add_run(&fixture, "1", json_pack("{sf}", "step", steps[i].rate));
        add_agent(&fixture, &steps[i].agent);
    }
    struct summary *made = summarize_first_run(&fixture);
    struct summary *received = through_json(made);
    assert_near(received->sweep.capacity.offered, 1, 0);
    assert_near(received->sweep.capacity.fails_at, 4, 0);
    summary_free(received);
    summary_free(made);
    fixture_fini(&fixture);
}

TEST(the_other_regions_in_trouble_are_named_together_and_the_worst_first)
{
    static const struct agent_case agents[] = {
        {"a", "done", .failed = 10},
        {"b", "done", .ok = 5, .failed = 5},
        {"c", "done", .ok = 5, .failed = 5},
        {"d", "done", .failed = 10},
        {"e", "absent", .ok = 0},
    };
    static const char *const wanted[] = {
        [2] = " Also missed in b, c.",
        [3] = " Also down in d; missed in b, c.",
        [4] = " Also down in d; missed in b, c; and trouble in 1 more.",
    };
    for (size_t last = 2; last < ARRAY_LENGTH(agents); last++) {
        struct fixture fixture;
        fixture_init(&fixture);
        add_run(&fixture, NULL, json_object());
        for (size_t i = 0; i <= last; i++)
            add_agent(&fixture, &agents[i]);
        struct summary *summary = summarize_first_run(&fixture);
        assert_contains(summary->verdict.text, wanted[last]);
        summary_free(summary);
        fixture_fini(&fixture);
    }
}

/* Each letter is a step: ok, missed in us, missed in both (more in eu, or in us), down in us, cut
 * short, or with no agent in us. */
static void add_steps(struct fixture *fixture, const char *steps)
{
    for (int i = 0; steps[i]; i++) {
        struct agent_case eu = {"eu", steps[i] == 'c' ? "stopped" : "done", .ok = 10};
        struct agent_case us = {"us", steps[i] == 'n' ? "absent" : "done", .ok = 0};
        eu.failed = steps[i] == 'M' ? 30 : 0;
        eu.failed += steps[i] == 'U' ? 5 : 0;
        us.failed = strchr("mMUd", steps[i]) ? 10 : 0;
        us.ok = strchr("dn", steps[i]) ? 0 : 10;
        add_run(fixture, "1", json_pack("{sf}", "step", (double)(1 << i)));
        add_agent(fixture, &eu);
        add_agent(fixture, &us);
    }
}

TEST(a_sweep_says_how_far_the_slos_are_met_and_what_missed_where)
{
    static const struct {
        const char *steps;
        const char *want;
    } cases[] = {
        {"oo", "The SLOs are met in every step, up to rate 2. 40 of 40 requests succeeded."},
        {"oomm", "The SLOs are met up to rate 2. At 4, errors < 10% is missed in us: 50.0%."},
        {"omo", "The SLOs are met at rate 1 and 4, but not at 2. At 2, errors < 10% is missed in "
                "us: 50.0%."},
        {"MM", "The SLOs are met in no step. At rate 1, errors < 10% is missed in eu: 75.0%. A "
               "rule is also missed in us."},
        {"UU", "At rate 1, errors < 10% is missed in us: 50.0%. A rule is also missed in eu."},
        {"omd",
         "At 2, errors < 10% is missed in us: 50.0%. At 4, it is down in us: 0 of 10 requests"},
        {"oc", "The SLOs are met up to rate 1. At 2, the step was cut short."},
        {"nn", "The SLOs are not known to be met in any step. At rate 1, there is no data from us: "
               "it had no agent."},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct fixture fixture;
        fixture_init(&fixture);
        add_run(&fixture, NULL, json_pack("{s{ss}}", "sweep", "parameter", "rate"));
        add_steps(&fixture, cases[i].steps);
        struct summary *summary = summarize_first_run(&fixture);
        assert_contains(summary->verdict.text, cases[i].want);
        summary_free(summary);
        fixture_fini(&fixture);
    }
}

/* The caller frees the result. */
static char *print_table(const json_t *summary_json)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    formats_print_summary(out, OUTPUT_TABLE, summary_json);
    fclose(out);
    return text;
}

TEST(a_later_versions_summary_is_shown_with_its_own_state_and_without_its_plan)
{
    struct fixture fixture;
    fixture_init(&fixture);
    add_run(&fixture, NULL, json_object());
    add_agent(&fixture, &(struct agent_case){"eu", "done", .ok = 10});
    struct summary *summary = summarize_first_run(&fixture);
    json_t *json = summary_to_json(summary);
    json_t *run = json_object_get(json, "run");
    json_object_set_new(run, "state", json_string("paused"));
    json_object_del(json_object_get(run, "plan"), "load");
    char *table = print_table(json);
    assert_contains(table, ", paused\n");
    assert_contains(table, "this version cannot read the plan");
    assert_contains(table, "10 of 10 requests succeeded");
    free(table);
    json_decref(json);
    summary_free(summary);
    fixture_fini(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_metric_in_the_table_reaches_the_summary),
        cmocka_unit_test(the_verdict_is_that_of_the_worst_region_on_both_sides_of_the_api),
        cmocka_unit_test(a_step_that_the_agents_could_not_keep_up_with_does_not_bound_the_capacity),
        cmocka_unit_test(the_other_regions_in_trouble_are_named_together_and_the_worst_first),
        cmocka_unit_test(a_sweep_says_how_far_the_slos_are_met_and_what_missed_where),
        cmocka_unit_test(a_later_versions_summary_is_shown_with_its_own_state_and_without_its_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
