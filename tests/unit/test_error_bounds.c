/* What a stored run says about ttfleet's own exactness: its error bound, its agents' overload, its
 * own part of the set-up, and the connections that were opened beforehand. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/histogram.h"
#include "coordinator/analysis/summarize.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/summary_json.h"
#include "coordinator/store/records.h"
#include "coordinator/store/runs.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"
#include "tests/unit/support.h"

static const char OPEN_LOOP[] = "load: {rate: 1, requests: 40}";
static const char CLOSED_LOOP[] = "load: {concurrency: 2, requests: 40}";

#define BOUND(events, stamped, p99_us, max_us)                                                     \
    "\"token_events\": " #events ", \"stamped_token_events\": " #stamped                           \
    ", \"error_p99_us\": " #p99_us ", \"error_max_us\": " #max_us

/* Of a loop that was watched for 100 s. No argument may be 0. */
#define DELAYS(strained_s, p99_ms, max_ms)                                                         \
    "\"watched_us\": 100000000, \"strained_us\": " #strained_s "000000, \"peak_cpu\": 1,"          \
    " \"delay_p99_us\": " #p99_ms "000, \"delay_max_us\": " #max_ms "000"

enum {
    REQUEST_COUNT = 40
};

/* Its requests have a TTFT of 200 ms, 40 ms between tokens, and an E2E of 400 ms. */
struct agent_case {
    const char *strain; /* the members of its event, or NULL for none */
    const char *state;  /* NULL for "done" */
    const char *readiness;
    bool has_no_records;
    bool has_only_failures;
    int new_connections;
    int64_t own_setup_us; /* of each of those */
    int64_t first_lag_us;
    int64_t idle_us; /* before each */
};

struct fixture {
    sqlite3 *database;
    struct test_fleet fleet;
    int64_t run; /* the last that was added */
    int agent_count;
};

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

static void fixture_init(struct fixture *fixture, const char *spec, json_t *more_plan)
{
    struct error error;
    *fixture = (struct fixture){.database = store_open(":memory:", STORE_TO_WRITE, &error)};
    assert_non_null(fixture->database);
    test_fleet_init(&fixture->fleet, spec, "a");
    add_run(fixture, NULL, more_plan);
}

static struct record make_record(const struct agent_case *agent, int64_t index)
{
    struct record record;
    record_init(&record);
    record_set_status(&record, agent->has_only_failures ? STATUS_HTTP : STATUS_OK);
    text_clean(record.region, sizeof record.region, "a");
    text_clean(record.target, sizeof record.target, "default");
    record.warmup = 0;
    record.due_us = index * 100000;
    record.lag_us = index == 0 ? agent->first_lag_us : 0;
    record.start_us = record.due_us + record.lag_us;
    record.idle_us = agent->idle_us > 0 ? agent->idle_us : UNKNOWN;
    record.reused = index >= agent->new_connections;
    if (!record.reused) {
        record.connect_us = 20000;
        record.tls_us = 80000;
        record.own_setup_us = agent->own_setup_us;
    }
    if (agent->has_only_failures)
        return record;
    record.ttft_us = 200000;
    record.e2e_us = 400000;
    record.itl_max_us = 40000;
    struct histogram gaps = {0};
    histogram_add_many(&gaps, 40000, 5);
    histogram_encode(&gaps, &record.gaps);
    histogram_fini(&gaps);
    return record;
}

static void add_agent(struct fixture *fixture, const struct agent_case *agent)
{
    int count = agent->has_no_records ? 0 : REQUEST_COUNT;
    execute(fixture,
            "INSERT INTO run_agents (run, process, name, region, state, started, recorded,"
            " measured, succeeded, strain_json, readiness_json)"
            " VALUES (?1, ?2, 'a' || ?2, 'a', ?3, ?4, ?4, ?4, ?5, '{' || ?6 || '}', ?7)",
            json_pack("[Iisiis?s?]", (json_int_t)fixture->run, ++fixture->agent_count,
                      agent->state ? agent->state : "done", count,
                      agent->has_only_failures ? 0 : count, agent->strain, agent->readiness));
    struct record_list records = {0};
    struct error error;
    for (int i = 0; i < count; i++) {
        struct record record = make_record(agent, i);
        record_list_add(&records, &record);
    }
    assert_true(records_insert(fixture->database, fixture->run, &records, &error));
    record_list_fini(&records);
}

/* Summarizes the first run, and ends the fixture. */
static struct summary *finish(struct fixture *fixture, struct window window)
{
    struct stored_run *run = NULL;
    struct error error;
    assert_int_equal(runs_find(fixture->database, "1", &run, &error), RUN_FOUND);
    struct summary *summary = summarize(fixture->database, run, window, &error);
    if (!summary)
        fail_msg("%s", error.text);
    stored_run_free(run);
    store_close(fixture->database);
    test_fleet_fini(&fixture->fleet);
    return summary;
}

static struct summary *summary_of(const char *spec, const struct agent_case *agents, size_t count)
{
    struct fixture fixture;
    fixture_init(&fixture, spec, json_object());
    for (size_t i = 0; i < count; i++)
        add_agent(&fixture, &agents[i]);
    return finish(&fixture, WHOLE_RUN);
}

/* By way of its JSON, which must lose nothing. The text is on one line, and the caller frees it. */
static char *render(const struct summary *summary, enum output_format format)
{
    json_t *written = summary_to_json(summary);
    struct summary *read = summary_from_json(written);
    json_t *rewritten = summary_to_json(read);
    assert_true(json_equal(written, rewritten));
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    formats_print_summary(out, format, written);
    assert_int_equal(fclose(out), 0);
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        if (!g_ascii_isspace(text[i]))
            text[kept++] = text[i];
        else if (kept > 0 && text[kept - 1] != ' ')
            text[kept++] = ' ';
    }
    text[kept] = '\0';
    json_decref(rewritten);
    json_decref(written);
    summary_free(read);
    return text;
}

static void assert_shows(const struct summary *summary, enum output_format format, const char *part)
{
    char *text = render(summary, format);
    assert_contains(text, part);
    free(text);
}

static void assert_omits(const struct summary *summary, enum output_format format, const char *part)
{
    char *text = render(summary, format);
    if (strstr(text, part))
        fail_msg("'%s' is in: %s", part, text);
    free(text);
}

TEST(a_run_has_the_share_of_all_events_and_the_bounds_of_its_worst_agents)
{
    const struct agent_case agents[] = {
        {.strain = BOUND(9000, 9000, 0, 0)},
        {.strain = BOUND(900, 400, 300, 350) ", \"workers\": 4"},
        {.strain = BOUND(100, 99, 0, 401), .state = "stopped"},
        {.strain = BOUND(0, 0, 0, 0), .has_only_failures = true},
        {.state = "absent", .has_no_records = true},
        {.state = "lost", .has_no_records = true},
    };
    struct summary *summary = summary_of(OPEN_LOOP, agents, ARRAY_LENGTH(agents));
    assert_shows(summary, OUTPUT_JSON,
                 "\"timing\": { \"stamped_share\": 0.9499, \"error_p99_ms\": 0.3, "
                 "\"error_max_ms\": 0.401, \"unknown_reason\": null }");
    assert_shows(summary, OUTPUT_JSON,
                 "\"workers\": 4, \"stamped_share\": 0.444444, \"error_p99_ms\": 0.3, "
                 "\"error_max_ms\": 0.35 }");
    assert_shows(summary, OUTPUT_JSON,
                 "\"workers\": 1, \"stamped_share\": null, \"error_p99_ms\": null, "
                 "\"error_max_ms\": null }");
    const enum output_format formats[] = {OUTPUT_TABLE, OUTPUT_FULL, OUTPUT_MARKDOWN, OUTPUT_HTML};
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        assert_shows(summary, formats[i],
                     "94.9% of tokens have a kernel stamp; the rest are at most 0.41 ms late");
    summary_free(summary);
}

TEST(the_line_is_rounded_so_that_it_claims_no_more_than_is_known)
{
    static const struct {
        const char *strain;
        const char *line;
    } cases[] = {
        {BOUND(10, 10, 0, 0), "Timing every token has the kernel's stamp of its arrival"},
        {BOUND(90000000, 89999999, 0, 1), "99.9% of tokens have a kernel stamp; the rest are at "
                                          "most 0.01 ms late"},
        {BOUND(100, 29, 70, 70), "29% of tokens have a kernel stamp; the rest are at most 0.07 ms"},
        {BOUND(100, 0, 71, 12301), "Timing 0% of tokens have a kernel stamp; 99% are at most 0.08 "
                                   "ms late, and all at most 12.4 ms"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct summary *summary =
            summary_of(OPEN_LOOP, &(struct agent_case){.strain = cases[i].strain}, 1);
        assert_shows(summary, OUTPUT_TABLE, cases[i].line);
        summary_free(summary);
    }
}

TEST(a_run_has_no_bound_if_one_agent_does_not_support_it)
{
    static const struct {
        struct agent_case agent;
        const char *reason;
    } cases[] = {
        {{.strain = DELAYS(1, 1, 1)}, "not_reported"},
        {{.strain = DELAYS(1, 1, 1), .has_only_failures = true}, "not_reported"},
        {{.strain = NULL}, "not_reported"},
        {{.strain = BOUND(0, 0, 0, 0)}, "not_reported"},
        {{.strain = BOUND(5, 6, 0, 0)}, "not_reported"},
        {{.strain = BOUND(5, 4, 9, 8)}, "not_reported"},
        {{.strain = BOUND(5, 4, null, 8)}, "not_reported"},
        {{.strain = BOUND(5, 5, 0, 0), .state = "lost"}, "agent_unfinished"},
        {{.strain = NULL, .state = "lost"}, "agent_unfinished"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const struct agent_case agents[] = {{.strain = BOUND(9, 9, 0, 0)}, cases[i].agent};
        struct summary *summary = summary_of(OPEN_LOOP, agents, ARRAY_LENGTH(agents));
        assert_shows(summary, OUTPUT_JSON,
                     arena_format(&summary->arena,
                                  "\"stamped_share\": null, \"error_p99_ms\": null, "
                                  "\"error_max_ms\": null, \"unknown_reason\": \"%s\"",
                                  cases[i].reason));
        assert_shows(summary, OUTPUT_FULL, "Timing no error bound, since an agent");
        assert_omits(summary, OUTPUT_TABLE, "Timing");
        summary_free(summary);
    }
}

TEST(a_run_without_tokens_has_no_bound)
{
    struct agent_case agent = {.strain = BOUND(0, 0, 0, 0), .has_only_failures = true};
    struct summary *summary = summary_of(OPEN_LOOP, &agent, 1);
    assert_shows(summary, OUTPUT_JSON, "\"error_max_ms\": null, \"unknown_reason\": \"no_tokens\"");
    assert_shows(summary, OUTPUT_FULL, "no error bound, since no token came");
    summary_free(summary);
}

TEST(a_window_has_the_bound_of_the_whole_run_and_says_so)
{
    struct fixture fixture;
    fixture_init(&fixture, OPEN_LOOP, json_object());
    add_agent(&fixture, &(struct agent_case){.strain = BOUND(4, 3, 500, 500)});
    struct summary *summary = finish(&fixture, (struct window){1000000, 2000000});
    assert_shows(summary, OUTPUT_TABLE, "Timing over the whole run, 75% of tokens");
    summary_free(summary);
}

TEST(a_sweep_has_the_bound_of_all_its_steps_and_each_step_its_own)
{
    struct fixture fixture;
    fixture_init(&fixture, OPEN_LOOP, json_pack("{s{ss}}", "sweep", "parameter", "rate"));
    add_run(&fixture, "1", json_pack("{si}", "step", 1));
    add_agent(&fixture, &(struct agent_case){.strain = BOUND(100, 100, 0, 0)});
    add_run(&fixture, "1", json_pack("{si}", "step", 2));
    add_agent(&fixture, &(struct agent_case){.strain = BOUND(300, 100, 700, 900)});
    struct summary *summary = finish(&fixture, WHOLE_RUN);
    assert_shows(summary, OUTPUT_TABLE,
                 "over all steps, 50% of tokens have a kernel stamp; the rest are at most 0.90 ms");
    assert_near(summary->sweep.steps[0].summary->timing.stamped_share, 1, 0);
    assert_near(summary->sweep.steps[1].summary->timing.error_p99_ms, 0.7, 0);
    summary_free(summary);
}

/* The only one about exactness, or NULL. */
static const struct finding *finding_on_exactness(const struct summary *summary)
{
    const struct finding *found = NULL;
    for (size_t i = 0; i < summary->finding_count; i++) {
        const struct finding *finding = &summary->findings[i];
        if (!text_equals(finding->code, "generator_overloaded") &&
            !text_equals(finding->code, "timing_uncertain"))
            continue;
        assert_null(found);
        found = finding;
    }
    return found;
}

struct harm_case {
    const char *name;
    const char *spec;
    struct agent_case agent;
    const char *text; /* a part of the finding, or NULL for none */
};

static void check_harm(const struct harm_case *harm, const char *code)
{
    struct summary *summary = summary_of(harm->spec, &harm->agent, 1);
    assert_int_equal(summary->agents[0].loop.is_known, harm->agent.strain != NULL);
    const struct finding *finding = finding_on_exactness(summary);
    if (!text_equals(finding ? finding->code : "", code))
        fail_msg("%s: %s", harm->name, finding ? finding->text : "no finding");
    if (finding)
        assert_contains(finding->text, harm->text);
    assert_int_equal(summary->agents_were_overloaded, text_equals(code, "generator_overloaded"));
    summary_free(summary);
}

TEST(an_agent_that_did_no_harm_raises_nothing)
{
    const struct harm_case cases[] = {
        {"busy and exact",
         CLOSED_LOOP,
         {.strain = DELAYS(100, 2, 9) "," BOUND(99, 9, 70, 9000)},
         NULL},
        {"late, but stamped",
         OPEN_LOOP,
         {.strain = DELAYS(100, 45, 60) "," BOUND(9, 9, 0, 0)},
         NULL},
        {"small beside the gap",
         OPEN_LOOP,
         {.strain = DELAYS(100, 9, 9) "," BOUND(9, 1, 9000, 9000)},
         NULL},
        {"a stall while idle",
         OPEN_LOOP,
         {.strain = DELAYS(1, 1, 900) "," BOUND(9, 8, 80, 80)},
         NULL},
        {"one lost packet",
         OPEN_LOOP,
         {.strain = DELAYS(1, 1, 1) "," BOUND(999, 998, 0, 900000)},
         NULL},
        {"bare handshakes", OPEN_LOOP, {.new_connections = 40, .own_setup_us = 5000}, NULL},
        {"a few slow handshakes", OPEN_LOOP, {.new_connections = 9, .own_setup_us = 90000}, NULL},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        check_harm(&cases[i], "");
}

TEST(each_harm_that_an_agent_did_is_an_overload_with_its_evidence)
{
    const struct harm_case cases[] = {
        {"strained, with late tokens",
         OPEN_LOOP,
         {.strain = DELAYS(50, 1, 14) "," BOUND(9, 1, 12000, 15000)},
         "within 12.0 ms at p99, beside a median TTFT of 200.0 ms and 40.0 ms between tokens. "
         "Use more cores with --workers auto"},
        {"often late, with workers",
         OPEN_LOOP,
         {.strain = DELAYS(1, 25, 30) ", \"workers\": 2," BOUND(9, 1, 30000, 30000)},
         "give each of its workers a core"},
        {"a stall with late tokens",
         OPEN_LOOP,
         {.strain = DELAYS(1, 1, 900) "," BOUND(999, 998, 0, 880000)},
         "for 900ms, so the longest waits here may be its own. A token's time can be up to 880.0 "
         "ms"},
        {"kept from its core",
         OPEN_LOOP,
         {.strain = DELAYS(50, 30, 40) ", \"peak_cpu\": 0.1," BOUND(9, 1, 30000, 30000)},
         "Give it a core of its own;"},
        {"a stall with a few tokens late by less",
         OPEN_LOOP,
         {.strain = DELAYS(1, 1, 1500) "," BOUND(9, 8, 200000, 200000)},
         "stood still for 1.5s"},
        {"a stall with a late start",
         OPEN_LOOP,
         {.strain = DELAYS(1, 1, 900) "," BOUND(9, 9, 0, 0), .first_lag_us = 600000},
         "A request took 600.0 ms to start"},
        {"a stall that held users up",
         CLOSED_LOOP,
         {.strain = DELAYS(1, 1, 900) "," BOUND(9, 9, 0, 0)},
         "its users could send nothing"},
        {"ends read late",
         CLOSED_LOOP,
         {.strain = DELAYS(100, 45, 60) "," BOUND(9, 9, 0, 0)},
         "45.0 ms late at p99, beside a median request of 400.0 ms"},
        {"slow handshakes",
         OPEN_LOOP,
         {.new_connections = 10, .own_setup_us = 60000},
         "10 new connections waited for ttfleet itself, for 60.0 ms on average"},
        {"strained, with no bound",
         OPEN_LOOP,
         {.strain = DELAYS(100, 2, 9)},
         "could not keep up for 1m40s of 1m40s"},
        {"a stall, with no bound", OPEN_LOOP, {.strain = DELAYS(1, 1, 900)}, "stood still"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        check_harm(&cases[i], "generator_overloaded");
}

static bool stall_overloads_a_replay(int64_t pause_us)
{
    struct fixture fixture;
    fixture_init(&fixture, CLOSED_LOOP, json_object());
    execute(&fixture, "UPDATE runs SET plan_json = json_set(plan_json, '$.load.conversations', 2)",
            NULL);
    add_agent(&fixture, &(struct agent_case){.strain = DELAYS(1, 1, 900) "," BOUND(9, 9, 0, 0),
                                             .idle_us = pause_us});
    struct summary *summary = finish(&fixture, WHOLE_RUN);
    bool is_overloaded = summary->agents_were_overloaded;
    summary_free(summary);
    return is_overloaded;
}

TEST(a_stall_that_is_short_beside_the_pauses_of_a_replay_does_not_lower_its_load)
{
    assert_true(stall_overloads_a_replay(8000000));
    assert_false(stall_overloads_a_replay(9000000));
}

TEST(a_wide_bound_that_the_loop_does_not_explain_is_not_blamed_on_the_agent)
{
    const struct harm_case cases[] = {
        {"on time",
         OPEN_LOOP,
         {.strain = DELAYS(1, 1, 2) "," BOUND(9, 1, 80000, 300000)},
         "at most 2.00 ms late. Look for lost packets"},
        {"busy and on time",
         OPEN_LOOP,
         {.strain = DELAYS(100, 1, 2) "," BOUND(9, 1, 80000, 80000)},
         "Look for lost packets"},
        {"late once",
         OPEN_LOOP,
         {.strain = DELAYS(1, 1, 150) "," BOUND(9, 1, 80000, 300000)},
         "Look for other work on its machine, or for lost packets"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        check_harm(&cases[i], "timing_uncertain");
}

TEST(own_setup_is_a_part_of_the_network_and_unknown_if_a_new_connection_lacks_it)
{
    struct agent_case agents[] = {{.new_connections = 10, .own_setup_us = 4000},
                                  {.new_connections = 1, .own_setup_us = UNKNOWN}};
    struct summary *summary = summary_of(OPEN_LOOP, agents, 1);
    assert_shows(summary, OUTPUT_JSON, "\"own_setup_ms\": 1.0, \"own_setup_new_ms\": 4.0");
    assert_shows(summary, OUTPUT_FULL, "ttfleet's own a 25.0 1.00 100.0 4.00");
    summary_free(summary);

    summary = summary_of(OPEN_LOOP, agents, 2);
    assert_shows(summary, OUTPUT_JSON, "\"own_setup_ms\": null, \"own_setup_new_ms\": null");
    assert_omits(summary, OUTPUT_FULL, "ttfleet's own");
    summary_free(summary);

    summary = summary_of(OPEN_LOOP, &(struct agent_case){.new_connections = 0}, 1);
    assert_shows(summary, OUTPUT_JSON, "\"own_setup_ms\": 0.0, \"own_setup_new_ms\": null");
    summary_free(summary);
}

TEST(the_heading_counts_the_connections_that_every_preflight_opened)
{
    struct agent_case agents[] = {
        {.readiness = "[{\"model\": \"m\"}]", .new_connections = 1},
        {.readiness = "[{\"model\": \"m\", \"connections\": 30}]"},
        {.readiness = "[{\"model\": \"m\", \"connections\": 20}]"},
    };
    struct summary *summary = summary_of(OPEN_LOOP, agents, ARRAY_LENGTH(agents));
    assert_shows(summary, OUTPUT_JSON, "\"preflight_connections\": { \"default\": 50 }");
    assert_shows(summary, OUTPUT_TABLE, "opened 50 connections; 1 request was on a new one");
    assert_shows(summary, OUTPUT_FULL,
                 "(1 on a new connection; the preflight opened 50 beforehand)");
    summary_free(summary);

    summary = summary_of(OPEN_LOOP, agents, 1);
    assert_shows(summary, OUTPUT_FULL, "(1 on a new connection)");
    assert_omits(summary, OUTPUT_TABLE, "preflight");
    summary_free(summary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_has_the_share_of_all_events_and_the_bounds_of_its_worst_agents),
        cmocka_unit_test(the_line_is_rounded_so_that_it_claims_no_more_than_is_known),
        cmocka_unit_test(a_run_has_no_bound_if_one_agent_does_not_support_it),
        cmocka_unit_test(a_run_without_tokens_has_no_bound),
        cmocka_unit_test(a_window_has_the_bound_of_the_whole_run_and_says_so),
        cmocka_unit_test(a_sweep_has_the_bound_of_all_its_steps_and_each_step_its_own),
        cmocka_unit_test(an_agent_that_did_no_harm_raises_nothing),
        cmocka_unit_test(each_harm_that_an_agent_did_is_an_overload_with_its_evidence),
        cmocka_unit_test(
            a_stall_that_is_short_beside_the_pauses_of_a_replay_does_not_lower_its_load),
        cmocka_unit_test(a_wide_bound_that_the_loop_does_not_explain_is_not_blamed_on_the_agent),
        cmocka_unit_test(
            own_setup_is_a_part_of_the_network_and_unknown_if_a_new_connection_lacks_it),
        cmocka_unit_test(the_heading_counts_the_connections_that_every_preflight_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
