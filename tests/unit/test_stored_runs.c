/* How a stored run stands, and how it may be cut. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/json_fields.h"
#include "coordinator/api/store_handlers.h"
#include "coordinator/store/run_lock.h"
#include "coordinator/store/run_rows.h"
#include "coordinator/store/store.h"
#include "tests/unit/support.h"

/* It began on 2023-11-16 at 18:00 UTC, and its one agent has delivered its share. */
static const char ADD_RUN[] =
    "INSERT INTO runs (key, name, created_at_us, started_at_us, spec_json, plan_json)"
    " VALUES ('key', 'test', 1700157600000000, 1700157600000000, '{}', '{}');"
    "INSERT INTO run_agents (run, process, name, region, state, measured, succeeded)"
    " VALUES (1, 'process', 'agent', 'region', 'done', 1, 1)";
static const char END_RUN[] = "UPDATE runs SET ended_at_us = started_at_us + 60000000";

struct fixture {
    char folder[32];
    char path[64];
    sqlite3 *coordinator;
    sqlite3 *reader;
};

static void execute(sqlite3 *database, const char *script)
{
    assert_int_equal(sqlite3_exec(database, script, NULL, NULL, NULL), SQLITE_OK);
}

static void fixture_init(struct fixture *fixture)
{
    struct error error;
    *fixture = (struct fixture){.folder = "/tmp/ttfleet-test-XXXXXX"};
    assert_non_null(mkdtemp(fixture->folder));
    snprintf(fixture->path, sizeof fixture->path, "%s/store", fixture->folder);
    fixture->coordinator = store_open(fixture->path, STORE_TO_WRITE, &error);
    execute(fixture->coordinator, ADD_RUN);
    fixture->reader = store_open(fixture->path, STORE_TO_READ, &error);
}

static void fixture_fini(struct fixture *fixture)
{
    char claims[sizeof fixture->path + sizeof "-live"];
    snprintf(claims, sizeof claims, "%s-live", fixture->path);
    sqlite3_close(fixture->reader);
    sqlite3_close(fixture->coordinator);
    unlink(claims);
    unlink(fixture->path);
    rmdir(fixture->folder);
}

static void check_state(const struct fixture *fixture, const char *expected)
{
    struct error error;
    json_t *run = run_rows_find(fixture->reader, "last", &error);
    assert_string_equal(field_text(run, "state"), expected);
    json_decref(run);
}

TEST(a_run_that_ends_while_it_is_read_is_not_taken_for_abandoned)
{
    struct fixture fixture;
    fixture_init(&fixture);
    execute(fixture.coordinator, "UPDATE run_agents SET state = 'working'");
    int claim = run_lock_take(fixture.path, "key");
    execute(fixture.reader, "BEGIN");
    check_state(&fixture, "running");

    execute(fixture.coordinator, "UPDATE run_agents SET state = 'done'");
    execute(fixture.coordinator, END_RUN);
    close(claim);
    check_state(&fixture, "running");

    execute(fixture.reader, "COMMIT");
    check_state(&fixture, "complete");
    fixture_fini(&fixture);
}

TEST(a_run_whose_coordinator_died_is_incomplete)
{
    struct fixture fixture;
    fixture_init(&fixture);
    execute(fixture.coordinator, "UPDATE run_agents SET state = 'working'");
    close(run_lock_take(fixture.path, "key"));
    check_state(&fixture, "incomplete");
    fixture_fini(&fixture);
}

TEST(a_cut_takes_any_date_that_has_one_reading)
{
    static const struct {
        const char *from;
        const char *complaint;
    } cases[] = {
        {"2023-11-16 18:15", "past the end"},
        {"11/16/2023 18:15", "past the end"},
        {"16/11/2023 18:15", "past the end"},
        {"01/02/2024 18:15", "is neither"},
    };
    struct fixture fixture;
    fixture_init(&fixture);
    execute(fixture.coordinator, END_RUN);
    struct store_context store = {.store_path = fixture.path};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct exchange exchange = {0};
        exchange.parameters = json_pack("{ss ss}", "run", "last", "from", cases[i].from);
        assert_int_equal(store_handle_report(&store, &exchange), HTTP_BAD_REQUEST);
        assert_contains(exchange.error.text, cases[i].complaint);
        exchange_fini(&exchange);
    }
    fixture_fini(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_that_ends_while_it_is_read_is_not_taken_for_abandoned),
        cmocka_unit_test(a_run_whose_coordinator_died_is_incomplete),
        cmocka_unit_test(a_cut_takes_any_date_that_has_one_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
