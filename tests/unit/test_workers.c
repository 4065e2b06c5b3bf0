/* Several measuring loops: how many there are, and how calls on them end. */
#include <arpa/inet.h>
#include <glib.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/control/policy.h"
#include "agent/load/dispatcher.h"
#include "common/cores.h"
#include "common/event_loop.h"
#include "tests/unit/support.h"

/* Each file is a path and its text. */
static int64_t cores_with_files(const char *membership, const char *const files[2][2])
{
    char top[] = "/tmp/ttfleet-cgroup-XXXXXX";
    assert_non_null(mkdtemp(top));
    assert_int_equal(chdir(top), 0);
    assert_true(g_file_set_contents("membership", membership, -1, NULL));
    static const char *const folders[] = {"a", "a/b", "cpu"};
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++)
        assert_int_equal(g_mkdir_with_parents(folders[i], S_IRWXU), 0);
    for (size_t i = 0; i < 2 && files[i][0]; i++)
        assert_true(g_file_set_contents(files[i][0], files[i][1], -1, NULL));
    int64_t cores = cores_in_quota("membership", top);
    for (size_t i = 0; i < 2 && files[i][0]; i++)
        unlink(files[i][0]);
    for (size_t i = ARRAY_LENGTH(folders); i > 0; i--)
        rmdir(folders[i - 1]);
    unlink("membership");
    assert_int_equal(rmdir(top), 0);
    return cores;
}

TEST(a_cpu_quota_gives_its_whole_cores)
{
    static const struct {
        const char *name;
        const char *membership;
        const char *files[2][2];
        int64_t want;
    } cases[] = {
        {"no quota", "0::/a\n", {{"a/cpu.max", "max 100000\n"}}, INT64_MAX},
        {"a container", "0::/\n", {{"cpu.max", "250000 100000\n"}}, 2},
        {"less than a core", "0::/a\n", {{"a/cpu.max", "20000 100000\n"}}, 1},
        {"a stricter parent",
         "0::/a/b\n",
         {{"a/cpu.max", "300000 100000\n"}, {"a/b/cpu.max", "800000 100000\n"}},
         3},
        {"version 1, in a container",
         "3:cpuset:/\n2:cpuacct,cpu:/docker/1f\n0::/\n",
         {{"cpu/cpu.cfs_quota_us", "200000\n"}, {"cpu/cpu.cfs_period_us", "50000\n"}},
         4},
        {"version 1, without a quota",
         "1:cpu:/\n",
         {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
         INT64_MAX},
        {"nothing that can be read", "nonsense\n0::/a\n", {{"a/cpu.max", "5 0\n"}}, INT64_MAX},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        int64_t got = cores_with_files(cases[i].membership, cases[i].files);
        if (got != cases[i].want)
            fail_msg("%s: got %lld", cases[i].name, (long long)got);
    }
}

/* Gives how many of 32 workers the spec keeps, or 0 if it is refused. */
static int64_t admitted_workers(const char *spec, int64_t open_file_limit, struct error *error)
{
    struct test_fleet fleet;
    test_fleet_init(&fleet, spec, "a");
    struct assignment assignment = {
        .plan = fleet.plan, .share = fleet.agents[0].share, .workers = 32};
    bool is_admitted =
        policy_admit(&(struct agent_policy){0}, open_file_limit, 0, &assignment, error);
    test_fleet_fini(&fleet);
    return is_admitted ? assignment.workers : 0;
}

TEST(a_run_gets_only_the_workers_that_it_can_use_and_that_have_files)
{
    struct error error;
    assert_int_equal(admitted_workers("load: {concurrency: 1, duration: 1m}", 1024, &error), 1);
    assert_int_equal(
        admitted_workers("load: {rate: 9, concurrency: 5, duration: 1m}", 1024, &error), 5);
    assert_int_equal(admitted_workers("load: {rate: 9, requests: 3}", 1024, &error), 3);
    assert_int_equal(admitted_workers("load: {rate: 9, duration: 1m}", 1024, &error), 32);
    assert_int_equal(admitted_workers("load: {concurrency: 800, duration: 1m}", 1024, &error), 0);
    assert_contains(error.text, "lower --workers");
}

enum {
    CALLS = 30
};

/* Three loops, and a server on loopback that never answers. */
struct rig {
    int listener;
    char url[64];
    struct test_fleet fleet;
    struct assignment assignment;
    uv_loop_t loop;
    struct llm_client client;
    struct dispatcher *dispatcher;
    enum request_status expected_status;
    int results[CALLS];
    int result_count;
};

static void do_nothing(void *owner)
{
    (void)owner;
}

static void rig_init(struct rig *rig, enum request_status expected_status)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *rig = (struct rig){.listener = socket(AF_INET, SOCK_STREAM, 0),
                        .expected_status = expected_status};
    assert_int_equal(bind(rig->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(rig->listener, CALLS), 0);
    assert_int_equal(getsockname(rig->listener, (struct sockaddr *)&address, &size), 0);
    snprintf(rig->url, sizeof rig->url, "http://127.0.0.1:%d/", ntohs(address.sin_port));
    test_fleet_init(&rig->fleet, "", "a");
    rig->assignment = (struct assignment){.region = "a", .plan = rig->fleet.plan, .workers = 3};
    struct target *target = &rig->assignment.plan.targets[0];
    target->url = rig->url;
    struct error error;
    uv_loop_init(&rig->loop);
    assert_true(llm_client_init(&rig->client, &rig->loop, target, "a",
                                (struct between_reads_hook){do_nothing, NULL}, &error));
    rig->dispatcher = dispatcher_new(&rig->loop, &rig->assignment, &error);
    dispatcher_add_target(rig->dispatcher, &rig->client);
}

static void on_result(void *argument, struct llm_result *result)
{
    struct rig *rig = argument;
    assert_string_equal(result->record.status, REQUEST_STATUS_NAMES[rig->expected_status]);
    assert_string_equal(result->message, result->record.error);
    rig->results[strtol(result->record.request_id, NULL, 10)]++;
    rig->result_count++;
    record_fini(&result->record);
}

static void send_calls(struct rig *rig)
{
    for (int i = 0; i < CALLS; i++) {
        char id[16];
        snprintf(id, sizeof id, "%d", i);
        struct llm_call call = {.names = request_names_alone(id)};
        buffer_append_text(&call.body, "{}");
        dispatcher_send(&rig->client, &call, on_result, rig);
    }
}

/* Waits for the results, of which each call must have exactly one. */
static void rig_finish(struct rig *rig)
{
    while (rig->result_count < CALLS)
        uv_run(&rig->loop, UV_RUN_ONCE);
    dispatcher_stop(rig->dispatcher);
    dispatcher_free(rig->dispatcher);
    for (int i = 0; i < CALLS; i++)
        assert_int_equal(rig->results[i], 1);
    llm_client_fini(&rig->client);
    loop_finish(&rig->loop);
    test_fleet_fini(&rig->fleet);
    close(rig->listener);
}

static int count_connections(const struct rig *rig)
{
    int count = 0;
    struct pollfd waiting = {.fd = rig->listener, .events = POLLIN};
    for (; poll(&waiting, 1, 0) == 1; count++)
        close(accept(rig->listener, NULL, NULL));
    return count;
}

TEST(a_call_that_reaches_a_cancelled_loop_has_a_record_and_is_not_sent)
{
    struct rig rig;
    rig_init(&rig, STATUS_CANCELLED);
    dispatcher_cancel(rig.dispatcher);
    send_calls(&rig);
    while (rig.result_count < CALLS * 2 / 3)
        uv_run(&rig.loop, UV_RUN_ONCE);
    assert_in_range(count_connections(&rig), 0, CALLS / 3);
    llm_client_cancel_all(&rig.client);
    rig_finish(&rig);
}

static void wait_for_request(struct rig *rig, int *connection)
{
    struct pollfd waiting = {.fd = rig->listener, .events = POLLIN};
    while (poll(&waiting, 1, 1) == 0)
        uv_run(&rig->loop, UV_RUN_NOWAIT);
    waiting.fd = *connection = accept(rig->listener, NULL, NULL);
    while (poll(&waiting, 1, 1) == 0)
        uv_run(&rig->loop, UV_RUN_NOWAIT);
}

TEST(silent_calls_time_out_on_every_loop)
{
    struct rig rig;
    int connections[CALLS];
    rig_init(&rig, STATUS_TIMEOUT);
    send_calls(&rig);
    for (int i = 0; i < CALLS; i++)
        wait_for_request(&rig, &connections[i]);
    dispatcher_time_out_silent(&rig.client, clock_monotonic_ns(), "silent");
    rig_finish(&rig);
    for (int i = 0; i < CALLS; i++)
        close(connections[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_gets_only_the_workers_that_it_can_use_and_that_have_files),
        cmocka_unit_test(a_call_that_reaches_a_cancelled_loop_has_a_record_and_is_not_sent),
        cmocka_unit_test(silent_calls_time_out_on_every_loop),
        cmocka_unit_test(a_cpu_quota_gives_its_whole_cores),
    };
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    curl_global_cleanup();
    return failures;
}
