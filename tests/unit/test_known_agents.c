/* Which agents stay listed after they leave, and as what. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/event_loop.h"
#include "coordinator/fleet/known_agents.h"
#include "coordinator/time/zone.h"
#include "tests/unit/support.h"

struct fixture {
    char folder[32];
    char path[64];
    uv_loop_t loop; /* writer_free calls the writer's handlers, so it need not run */
    struct writer *writer;
    struct known_agents *known;
    int64_t now_us;
};

static void start_serve(struct fixture *fixture)
{
    struct error error;
    fixture->writer = writer_new(&fixture->loop, fixture->path, &error);
    assert_non_null(fixture->writer);
    fixture->known = known_agents_load(fixture->writer, &error);
    assert_non_null(fixture->known);
}

static void stop_serve(struct fixture *fixture)
{
    writer_free(fixture->writer);
    known_agents_free(fixture->known);
}

static int set_up(void **state)
{
    struct fixture *fixture = memory_new(1, sizeof *fixture);
    *fixture = (struct fixture){.folder = "/tmp/ttfleet-test-XXXXXX"};
    assert_int_equal(uv_loop_init(&fixture->loop), 0);
    assert_non_null(mkdtemp(fixture->folder));
    snprintf(fixture->path, sizeof fixture->path, "%s/store", fixture->folder);
    start_serve(fixture);
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    stop_serve(fixture);
    loop_finish(&fixture->loop);
    unlink(fixture->path);
    rmdir(fixture->folder);
    free(fixture);
    return 0;
}

static void join(struct fixture *fixture, const char *process, const char *name, const char *region)
{
    struct agent_info agent = {0};
    text_clean(agent.process, sizeof agent.process, process);
    text_clean(agent.identity.name, NAME_BYTES, name);
    text_clean(agent.identity.region, NAME_BYTES, region);
    known_agents_join(fixture->known, &agent, ++fixture->now_us);
}

static void lose(struct fixture *fixture, const char *process)
{
    known_agents_leave(fixture->known, process,
                       (struct departure){.last_seen_us = ++fixture->now_us, .reason = "cut"});
}

/* `want` has "NAME STATE;" for each. */
static void assert_departed(const struct fixture *fixture, const char *want)
{
    struct buffer got = {0};
    GPtrArray *departed = known_agents_departed(fixture->known);
    for (guint i = 0; i < departed->len; i++) {
        const struct known_agent *agent = departed->pdata[i];
        buffer_format(&got, "%s %s;", agent->name, PRESENCE_NAMES[agent->presence]);
    }
    g_ptr_array_unref(departed);
    assert_string_equal(buffer_text(&got), want);
    buffer_fini(&got);
}

static guint count_and_free(GPtrArray *array)
{
    guint count = array->len;
    g_ptr_array_unref(array);
    return count;
}

TEST(each_replica_of_one_name_is_missed_until_one_comes_for_it)
{
    struct fixture *fixture = *state;
    join(fixture, "1", "eu", "eu");
    join(fixture, "2", "eu", "eu");
    join(fixture, "3", "eu", "eu");
    lose(fixture, "1");
    lose(fixture, "2");
    assert_departed(fixture, "eu lost;eu lost;");
    join(fixture, "1", "eu", "eu");
    assert_departed(fixture, "eu lost;");
    join(fixture, "4", "eu", "eu");
    assert_departed(fixture, "");
}

TEST(a_new_pod_replaces_one_of_its_own_region)
{
    struct fixture *fixture = *state;
    join(fixture, "1", "pod-a", "eu");
    lose(fixture, "1");
    join(fixture, "2", "pod-b", "us");
    assert_departed(fixture, "pod-a lost;");
    join(fixture, "3", "pod-c", "eu");
    assert_departed(fixture, "pod-a replaced;");
}

TEST(a_successor_may_join_before_the_old_link_times_out)
{
    struct fixture *fixture = *state;
    join(fixture, "1", "pod-a", "eu");
    struct departure crash = {.last_seen_us = ++fixture->now_us, .reason = "silent"};
    join(fixture, "2", "pod-b", "eu");
    known_agents_leave(fixture->known, "1", crash);
    assert_departed(fixture, "pod-a replaced;");
}

TEST(a_revoked_agent_stays_so_until_its_name_is_invited_again)
{
    struct fixture *fixture = *state;
    join(fixture, "1", "paris", "eu");
    struct departure cut_off = {
        .last_seen_us = ++fixture->now_us, .reason = "revoked", .was_revoked = true};
    join(fixture, "2", "lyon", "eu");
    known_agents_leave(fixture->known, "1", cut_off);
    join(fixture, "3", "nice", "eu");
    assert_departed(fixture, "paris revoked;");
    join(fixture, "4", "paris", "eu");
    assert_departed(fixture, "");
}

TEST(ever_new_names_and_regions_do_not_grow_the_list)
{
    struct fixture *fixture = *state;
    char name[NAME_BYTES];
    for (int i = 0; i < 2 * MAX_DEPARTED_PER_REGION; i++) {
        snprintf(name, sizeof name, "pod-%d", i);
        join(fixture, name, name, "eu");
        lose(fixture, name);
    }
    assert_int_equal(count_and_free(known_agents_departed(fixture->known)),
                     MAX_DEPARTED_PER_REGION);
    for (int i = 0; i < MAX_DEPARTED_AGENTS; i++) {
        snprintf(name, sizeof name, "region-%d", i);
        join(fixture, name, name, name);
        lose(fixture, name);
    }
    assert_int_equal(count_and_free(known_agents_departed(fixture->known)), MAX_DEPARTED_AGENTS);
}

TEST(only_a_region_without_agents_keeps_an_old_entry)
{
    struct fixture *fixture = *state;
    join(fixture, "1", "eu-a", "eu");
    join(fixture, "2", "eu-b", "eu");
    join(fixture, "3", "us-a", "us");
    join(fixture, "4", "us-b", "us");
    lose(fixture, "1");
    lose(fixture, "2");
    lose(fixture, "3");
    known_agents_tick(fixture->known, SECOND_US * DAY_S * (DEPARTED_AGENT_DAYS - 1));
    assert_departed(fixture, "eu-b lost;eu-a lost;us-a lost;");
    known_agents_tick(fixture->known, SECOND_US * DAY_S * (DEPARTED_AGENT_DAYS + 1));
    assert_departed(fixture, "eu-b lost;");

    assert_int_equal(count_and_free(known_agents_regions(fixture->known)), 2);
    assert_int_equal(known_agents_forget(fixture->known, "us"), 0);
    assert_int_equal(known_agents_forget(fixture->known, "eu"), 1);
    assert_int_equal(count_and_free(known_agents_regions(fixture->known)), 1);
}

TEST(a_restart_keeps_the_list_and_misses_those_that_do_not_come_back)
{
    struct fixture *fixture = *state;
    join(fixture, "1", "ap", "ap");
    join(fixture, "2", "eu", "eu");
    join(fixture, "3", "us", "us");
    known_agents_leave(
        fixture->known, "1",
        (struct departure){.last_seen_us = 10, .said_goodbye = true, .reason = "goodbye"});
    known_agents_tick(fixture->known, 20);
    stop_serve(fixture);
    start_serve(fixture);
    join(fixture, "3", "us", "us");
    assert_departed(fixture, "ap stopped;eu lost;");

    GPtrArray *departed = known_agents_departed(fixture->known);
    const struct known_agent *stopped = departed->pdata[0];
    const struct known_agent *lost = departed->pdata[1];
    assert_int_equal(stopped->last_seen_us, 10);
    assert_string_equal(stopped->reason, "goodbye");
    assert_int_equal(lost->last_seen_us, 20);
    g_ptr_array_unref(departed);
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_STORE(each_replica_of_one_name_is_missed_until_one_comes_for_it),
        WITH_STORE(a_new_pod_replaces_one_of_its_own_region),
        WITH_STORE(a_successor_may_join_before_the_old_link_times_out),
        WITH_STORE(a_revoked_agent_stays_so_until_its_name_is_invited_again),
        WITH_STORE(ever_new_names_and_regions_do_not_grow_the_list),
        WITH_STORE(only_a_region_without_agents_keeps_an_old_entry),
        WITH_STORE(a_restart_keeps_the_list_and_misses_those_that_do_not_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
