/* The load engine on its thread, against a socket on loopback that the test answers by hand. */
#include <arpa/inet.h>
#include <curl/curl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/load/engine.h"
#include "common/json_fields.h"
#include "tests/unit/support.h"

enum {
    PATIENCE_MS = 30 * 1000
};

struct rig {
    int listener;
    char url[64];
    struct test_fleet fleet;
    struct rate_limiter rate_limiter;
    struct assignment assignment;
    uv_loop_t loop;
    struct wakeup *wakeup;
    struct mailbox mailbox;
    pthread_t thread;
};

static void listen_on_loopback(struct rig *rig)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    rig->listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(rig->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(rig->listener, 16), 0);
    assert_int_equal(getsockname(rig->listener, (struct sockaddr *)&address, &size), 0);
    snprintf(rig->url, sizeof rig->url, "http://127.0.0.1:%d/", ntohs(address.sin_port));
}

static void stop_loop(void *loop)
{
    uv_stop(loop);
}

static void rig_init(struct rig *rig, const char *spec)
{
    *rig = (struct rig){.assignment = {.run = "run", .region = "a", .stream_limit = 100}};
    listen_on_loopback(rig);
    test_fleet_init(&rig->fleet, spec, "a");
    struct assignment *assignment = &rig->assignment;
    assignment->plan = rig->fleet.plan;
    assignment->plan.preflight = false;
    assignment->plan.targets[0].url = rig->url;
    assignment->plan.targets[0].model = "model";
    assignment->share = rig->fleet.agents[0].share;
    assignment->rate_limiter = &rig->rate_limiter;
    uv_loop_init(&rig->loop);
    rig->wakeup = wakeup_new(&rig->loop, stop_loop, &rig->loop);
    mailbox_init(&rig->mailbox, rig->wakeup);
}

static void *run_engine(void *argument)
{
    struct rig *rig = argument;
    engine_run(&rig->assignment, &rig->mailbox);
    return NULL;
}

static void rig_start(struct rig *rig)
{
    struct orders orders = {.lease_until_ns = clock_monotonic_ns() + PATIENCE_MS * MILLISECOND_NS};
    mailbox_send_orders(&rig->mailbox, &orders);
    assert_int_equal(pthread_create(&rig->thread, NULL, run_engine, rig), 0);
    uv_run(&rig->loop, UV_RUN_DEFAULT); /* until the engine is ready, or has ended */
    orders.go = true;
    orders.origin_ns = clock_monotonic_ns();
    mailbox_send_orders(&rig->mailbox, &orders);
}

/* Waits for the engine's end. Call results_fini on the result. */
static struct engine_results rig_finish(struct rig *rig)
{
    pthread_join(rig->thread, NULL);
    struct engine_results results = mailbox_take_results(&rig->mailbox);
    mailbox_fini(&rig->mailbox);
    wakeup_free(rig->wakeup);
    loop_finish(&rig->loop);
    test_fleet_fini(&rig->fleet);
    close(rig->listener);
    return results;
}

static void results_fini(struct engine_results *results)
{
    json_decref(results->readiness);
    json_decref(results->events);
    record_list_fini(&results->records);
}

/* Gives the connection, for the caller to close. */
static int answer_one_request(struct rig *rig, const char *answer)
{
    struct pollfd waiting = {.fd = rig->listener, .events = POLLIN};
    assert_int_equal(poll(&waiting, 1, PATIENCE_MS), 1);
    int connection = accept(rig->listener, NULL, NULL);
    waiting.fd = connection;
    assert_int_equal(poll(&waiting, 1, PATIENCE_MS), 1);
    assert_int_equal(write(connection, answer, strlen(answer)), strlen(answer));
    return connection;
}

TEST(a_request_that_waits_for_the_budget_is_unsent_when_the_time_is_up)
{
    struct rig rig;
    rig_init(&rig, "load: {rate: 4, arrival: constant, duration: 1s}\n"
                   "prompt: {tokens: 10}\n"
                   "output: {tokens: 100}");
    /* Room for one request at a time, and the first hangs until after the end. */
    rig.assignment.share.token_budget = 200;
    rig.assignment.plan.targets[0].timeout_ns = 1200 * MILLISECOND_NS;
    rig_start(&rig);
    struct engine_results results = rig_finish(&rig);
    assert_int_equal(results.started, 1);
    const json_t *unsent = fields_find(results.events, "kind", "unsent");
    assert_int_equal(field_integer(unsent, "count"), 3);
    assert_int_equal(field_integer(unsent, "first_due_us"), 250000);
    assert_non_null(fields_find(results.events, "reason", "done"));
    results_fini(&results);
}

/* Gives the "ended" event, which the caller owns, of a run whose limits are too small. */
static json_t *end_at_limit(double token_budget, double cost_budget, bool preflight)
{
    struct rig rig;
    rig_init(&rig, "");
    rig.assignment.plan.preflight = preflight;
    rig.assignment.plan.targets[0].price = (struct price){.input = 1e6, .output = 1e6};
    rig.assignment.share.token_budget = token_budget;
    rig.assignment.share.cost_budget = cost_budget;
    rig_start(&rig);
    struct engine_results results = rig_finish(&rig);
    json_t *ended = json_incref(fields_find(results.events, "kind", "ended"));
    results_fini(&results);
    assert_string_equal(field_text(ended, "reason"), "limit");
    return ended;
}

TEST(the_end_names_a_limit_that_is_too_small_for_the_preflight)
{
    static const struct {
        double token_budget;
        double cost_budget;
        const char *limit;
        const char *sentence; /* which a coordinator of 0.1.0 looks for */
    } cases[] = {
        {1, 0, "token", "token limit is too small even for the preflight"},
        {0, 1, "cost", "cost limit is too small even for the preflight"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        json_t *ended = end_at_limit(cases[i].token_budget, cases[i].cost_budget, true);
        assert_string_equal(field_text(ended, "limit"), cases[i].limit);
        assert_contains(field_text(ended, "detail"), cases[i].sentence);
        json_decref(ended);
    }
}

TEST(the_end_names_no_limit_that_is_reached_after_the_start)
{
    json_t *ended = end_at_limit(1, 0, false);
    assert_null(json_object_get(ended, "limit"));
    assert_string_equal(field_text(ended, "detail"), "the token limit was reached");
    json_decref(ended);
}

TEST(every_line_of_server_timing_is_read)
{
    struct rig rig;
    rig_init(&rig, "load: {concurrency: 1, requests: 1}");
    rig_start(&rig);
    int connection = answer_one_request(&rig, "HTTP/1.1 200 OK\r\n"
                                              "Server-Timing: edge;dur=1\r\n"
                                              "Server-Timing: queue;dur=2\r\n"
                                              "Server-Timing: prefill;dur=3\r\n"
                                              "Content-Length: 0\r\n\r\n");
    struct engine_results results = rig_finish(&rig);
    close(connection);
    assert_int_equal(results.records.count, 1);
    assert_int_equal(results.records.items[0].server_queue_us, 2000);
    assert_int_equal(results.records.items[0].server_prefill_us, 3000);
    results_fini(&results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_that_waits_for_the_budget_is_unsent_when_the_time_is_up),
        cmocka_unit_test(the_end_names_a_limit_that_is_too_small_for_the_preflight),
        cmocka_unit_test(the_end_names_no_limit_that_is_reached_after_the_start),
        cmocka_unit_test(every_line_of_server_timing_is_read),
    };
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    curl_global_cleanup();
    return failures;
}
