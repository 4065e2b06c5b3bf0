/* What is read from the store about a run: its state, why it was stopped, and a window of it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/json_fields.h"
#include "coordinator/api/store_handlers.h"
#include "coordinator/store/batches.h"
#include "coordinator/store/run_lock.h"
#include "coordinator/store/run_writer.h"
#include "coordinator/store/runs.h"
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
    uv_loop_t loop; /* for a writer; writer_free calls its handlers, so the loop need not run */
};

static void execute(sqlite3 *database, const char *script)
{
    assert_int_equal(sqlite3_exec(database, script, NULL, NULL, NULL), SQLITE_OK);
}

static void fixture_init(struct fixture *fixture)
{
    struct error error;
    *fixture = (struct fixture){.folder = "/tmp/ttfleet-test-XXXXXX"};
    assert_int_equal(uv_loop_init(&fixture->loop), 0);
    assert_non_null(mkdtemp(fixture->folder));
    snprintf(fixture->path, sizeof fixture->path, "%s/store", fixture->folder);
    fixture->coordinator = store_open(fixture->path, STORE_TO_WRITE, &error);
    execute(fixture->coordinator, ADD_RUN);
    fixture->reader = store_open(fixture->path, STORE_TO_READ, &error);
}

static void fixture_fini(struct fixture *fixture)
{
    char lock_path[sizeof fixture->path + sizeof "-live"];
    snprintf(lock_path, sizeof lock_path, "%s-live", fixture->path);
    loop_finish(&fixture->loop);
    store_close(fixture->reader);
    store_close(fixture->coordinator);
    unlink(lock_path);
    unlink(fixture->path);
    rmdir(fixture->folder);
}

static struct stored_run *read_run(const struct fixture *fixture)
{
    struct error error;
    struct stored_run *run = NULL;
    assert_int_equal(runs_find(fixture->reader, "last", &run, &error), RUN_FOUND);
    return run;
}

static void check_state(const struct fixture *fixture, enum stored_run_state expected)
{
    struct stored_run *run = read_run(fixture);
    assert_string_equal(stored_run_state_name(run->state), stored_run_state_name(expected));
    stored_run_free(run);
}

TEST(a_run_that_ends_while_it_is_read_is_not_taken_for_abandoned)
{
    struct fixture fixture;
    fixture_init(&fixture);
    execute(fixture.coordinator, "UPDATE run_agents SET state = 'working'");
    int lock = run_lock_take(fixture.path, "key");
    execute(fixture.reader, "BEGIN");
    check_state(&fixture, RUN_RUNNING);

    execute(fixture.coordinator, "UPDATE run_agents SET state = 'done'");
    execute(fixture.coordinator, END_RUN);
    close(lock);
    check_state(&fixture, RUN_RUNNING);

    execute(fixture.reader, "COMMIT");
    check_state(&fixture, RUN_COMPLETE);
    fixture_fini(&fixture);
}

TEST(a_run_whose_coordinator_died_is_incomplete)
{
    struct fixture fixture;
    fixture_init(&fixture);
    execute(fixture.coordinator, "UPDATE run_agents SET state = 'working'");
    close(run_lock_take(fixture.path, "key"));
    check_state(&fixture, RUN_INCOMPLETE);
    fixture_fini(&fixture);
}

/* `statements` describe a stopped run. */
static enum stop_cause read_cause_after(const char *statements)
{
    struct fixture fixture;
    fixture_init(&fixture);
    execute(fixture.coordinator, statements);
    struct stored_run *run = read_run(&fixture);
    enum stop_cause cause = run->stop_cause;
    stored_run_free(run);
    fixture_fini(&fixture);
    return cause;
}

#define SENTENCE(text) "UPDATE runs SET stop_reason = '" text "';"
#define STOP_EVENT(agent, cause)                                                                   \
    "INSERT INTO events VALUES (1, " agent ", NULL, 'stop', json_object('cause', '" cause "'));"

TEST(the_stop_cause_comes_from_its_event_or_else_from_the_sentence_of_0_1_0)
{
    static const struct {
        const char *name;
        const char *statements;
        enum stop_cause want;
    } cases[] = {
        {"not stopped", "", STOP_CAUSE_NONE},
        {"an event, whatever the sentence", STOP_EVENT("NULL", "by_hand") SENTENCE("reworded"),
         STOP_CAUSE_BY_HAND},
        {"the event wins", STOP_EVENT("NULL", "error_limit") SENTENCE("it was stopped by hand"),
         STOP_CAUSE_ERROR_LIMIT},
        {"a stop that was only half written", STOP_EVENT("NULL", "by_hand"), STOP_CAUSE_NONE},
        {"the stop after a half-written one",
         STOP_EVENT("NULL", "by_hand") STOP_EVENT("NULL", "shutdown") SENTENCE("any"),
         STOP_CAUSE_SHUTDOWN},
        {"an agent's event of that kind", STOP_EVENT("'agent'", "by_hand") SENTENCE("any"),
         STOP_CAUSE_UNKNOWN},
        {"a cause of a later version", STOP_EVENT("NULL", "eclipse") SENTENCE("any"),
         STOP_CAUSE_UNKNOWN},
        {"0.1.0, by hand", SENTENCE("it was stopped by hand"), STOP_CAUSE_BY_HAND},
        {"0.1.0, any other sentence", SENTENCE("it was interrupted"), STOP_CAUSE_UNKNOWN},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        enum stop_cause got = read_cause_after(cases[i].statements);
        if (got != cases[i].want)
            fail_msg("%s: got %s, want %s", cases[i].name, stop_cause_name(got),
                     stop_cause_name(cases[i].want));
    }
}

static void ignore_write(void *owner)
{
    (void)owner;
}

TEST(every_stop_cause_is_read_as_it_was_written)
{
    struct fixture fixture;
    fixture_init(&fixture);
    for (enum stop_cause cause = STOP_CAUSE_BY_HAND; cause <= STOP_CAUSE_UNKNOWN; cause++) {
        struct error error;
        struct run_writer run_writer;
        struct stop_reason reason = stop_reason_format(cause, "a sentence");
        struct writer *writer = writer_new(&fixture.loop, fixture.path, &error);
        run_writer_init(&run_writer, writer, "key", ignore_write, NULL);
        run_writer_save_stop(&run_writer, &reason, 0);
        writer_free(writer);
        run_writer_fini(&run_writer);

        struct stored_run *run = read_run(&fixture);
        assert_int_equal(run->stop_cause, cause);
        assert_string_equal(run->stop_reason, "a sentence");
        stored_run_free(run);
    }
    fixture_fini(&fixture);
}

TEST(an_abandoned_run_keeps_an_earlier_stop_and_otherwise_ends_by_shutdown)
{
    static const struct {
        const char *statements;
        enum stop_cause cause;
        const char *sentence;
    } cases[] = {
        {"", STOP_CAUSE_SHUTDOWN, "serve was stopped while it waited"},
        {STOP_EVENT("NULL", "by_hand") SENTENCE("earlier"), STOP_CAUSE_BY_HAND, "earlier"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct error error;
        struct fixture fixture;
        fixture_init(&fixture);
        execute(fixture.coordinator, cases[i].statements);
        struct stored_run *before = read_run(&fixture);
        assert_true(runs_end_abandoned(fixture.coordinator, before, &error));

        struct stored_run *after = read_run(&fixture);
        assert_true(after->ended_at_us != NO_TIME);
        assert_int_equal(after->stop_cause, cases[i].cause);
        assert_string_equal(after->stop_reason, cases[i].sentence);
        stored_run_free(after);
        stored_run_free(before);
        fixture_fini(&fixture);
    }
}

static void expect_commit(void *owner, const struct incoming_batch *incoming, const char *failure)
{
    (void)owner;
    assert_null(failure);
    assert_true(incoming->source_is_known);
}

/* Stores a batch from the run's agent that holds only this `ended` event. Takes over the event. */
static void deliver_end(struct fixture *fixture, json_t *event)
{
    field_set_text(event, "kind", "ended");
    json_t *notes = json_pack("{s[o]}", "events", event);
    struct buffer body = {0};
    batch_encode(&body, notes, NULL, 0);
    struct batch_key key = {.run = "key", .process = "process", .sequence = 1};
    struct message message = {.fields = batch_key_message("batch", &key),
                              .payload = buffer_span(&body)};

    struct error error;
    struct writer *writer = writer_new(&fixture->loop, fixture->path, &error);
    assert_true(batches_submit(writer, &message, 0, expect_commit, NULL));
    writer_free(writer);
    json_decref(message.fields);
    buffer_fini(&body);
    json_decref(notes);
}

TEST(an_end_reason_of_a_later_version_keeps_its_name)
{
    struct fixture fixture;
    fixture_init(&fixture);
    deliver_end(&fixture, json_pack("{ss}", "reason", "evicted"));
    struct stored_run *run = read_run(&fixture);
    assert_int_equal(run->agents[0].state, AGENT_STATE_UNKNOWN);
    assert_string_equal(run->agents[0].state_name, "evicted");
    assert_false(run->went_to_its_end);
    stored_run_free(run);
    fixture_fini(&fixture);
}

TEST(the_limit_that_stopped_a_preflight_comes_from_its_field_or_else_from_the_sentence_of_0_1_0)
{
    static const struct {
        const char *name;
        const char *limit; /* the event's field, or NULL */
        const char *detail;
        bool has_started;
        enum limit_kind want;
    } cases[] = {
        {"the field, whatever the sentence", "cost", "reworded", false, LIMIT_COST},
        {"the field wins", "token", "the cost limit is too small even for the preflight", false,
         LIMIT_TOKENS},
        {"a run that started got past its preflight", "token", "any", true, LIMIT_NONE},
        {"0.1.0, tokens", NULL, "the token limit is too small even for the preflight", false,
         LIMIT_TOKENS},
        {"0.1.0, cost", NULL, "the cost limit is too small even for the preflight", false,
         LIMIT_COST},
        {"0.1.0, any other sentence", NULL, "the token limit was reached", false, LIMIT_NONE},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct fixture fixture;
        fixture_init(&fixture);
        if (!cases[i].has_started)
            execute(fixture.coordinator, "UPDATE runs SET started_at_us = NULL");
        deliver_end(&fixture, json_pack("{ss ss ss*}", "reason", "limit", "detail", cases[i].detail,
                                        "limit", cases[i].limit));
        struct stored_run *run = read_run(&fixture);
        if (run->preflight_limit != cases[i].want)
            fail_msg("%s: got '%s', want '%s'", cases[i].name,
                     limit_kind_name(run->preflight_limit), limit_kind_name(cases[i].want));
        stored_run_free(run);
        fixture_fini(&fixture);
    }
}

TEST(a_window_takes_any_date_that_has_one_reading)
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
        cmocka_unit_test(the_stop_cause_comes_from_its_event_or_else_from_the_sentence_of_0_1_0),
        cmocka_unit_test(every_stop_cause_is_read_as_it_was_written),
        cmocka_unit_test(an_abandoned_run_keeps_an_earlier_stop_and_otherwise_ends_by_shutdown),
        cmocka_unit_test(an_end_reason_of_a_later_version_keeps_its_name),
        cmocka_unit_test(
            the_limit_that_stopped_a_preflight_comes_from_its_field_or_else_from_the_sentence_of_0_1_0),
        cmocka_unit_test(a_window_takes_any_date_that_has_one_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
