/* The real run controller, hub and agents, through seeded schedules of faults: links stall and are
 * cut, the store is locked or fails, and any process freezes, crashes or is restarted. The other
 * files here stand in for the clock, the network, the disks and the LLM server.
 *
 * In every schedule each batch is stored exactly once, no request is sent twice or past a lease, no
 * share has two owners, a budget holds, the run ends, and it is complete only if nothing was left
 * out. With a seed as its argument, the program runs that schedule alone, and traces it; a second
 * argument is a count of schedules from there. Other tests count a fleet's heartbeats. */
#include <curl/curl.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "coordinator/run/controller.h"
#include "tests/simulation/jobs.h"
#include "tests/simulation/ledger.h"
#include "tests/simulation/network.h"
#include "tests/simulation/spools.h"
#include "tests/simulation/store.h"

enum {
    HOSTS = 3,
    LARGE_FLEET = 1000,
    FAULT_LEVELS = 11,
    TOKEN_LIMIT = 500,
};

static const double HIGHEST_FAULT_RATE = 0.25;
static const int64_t FAULTS_LAST_NS = 12 * SECOND_NS;
static const int64_t LONGEST_DOWNTIME_NS = 4 * SECOND_NS;
static const int64_t LONGEST_FREEZE_NS = 8 * SECOND_NS;
static const int64_t SLOT_PERIOD_NS = 30 * SECOND_NS;
static const int64_t DEADLINE_NS = 120 * SECOND_NS;

struct workload {
    const char *text;
    int64_t requests; /* 0 if that depends on the server */
    struct spec spec;
};

static struct workload workloads[] = {
    {.text = "load: {rate: 2, arrival: constant, duration: 6s, warmup: 0}", .requests = 12},
    {.text = "load: {rate: 2, arrival: constant, requests: 9, warmup: 0}", .requests = 9},
    {.text = "load: {concurrency: 3, requests: 18, warmup: 0}", .requests = 18},
    {.text = "load: {concurrency: 3, duration: 6s, warmup: 0}"},
    {.text = "load: {concurrency: 3, duration: 6s, warmup: 0}\nlimits: {tokens: 500}"},
};

enum run_kind {
    TYPED,
    SERVED,
    SCHEDULED,
    RUN_KINDS,
};

/* A machine with an agent. */
struct host {
    struct machine machine;
    char name[NAME_BYTES]; /* in a large fleet */
    struct agent_settings settings;
    struct agent *agent;
    bool has_exited;
    int64_t starts_ns;
};

struct coordinator {
    struct machine machine;
    struct hub *hub;
    int64_t starts_ns;
    bool was_restarted;

    struct run_request request;
    struct roster roster;
    struct run_controller *controller;
    bool run_has_ended;
};

static struct host hosts[LARGE_FLEET];
static size_t host_count;
static struct coordinator coordinator;

/* What the schedules came to, between them. */
static struct {
    int complete;
    int cut_short;
    int with_takeover;
    int complete_after_takeover;
    int with_takeover_and_restart;
    int with_takeover_under_budget;
} tally;

static uint64_t first_seed = 0;
static uint64_t schedule_count = SIMULATED_SCHEDULES;

struct machine *machine_of_agent(const struct agent_settings *settings)
{
    size_t i = 0;
    while (!text_equals(hosts[i].settings.name, settings->name))
        i++;
    return &hosts[i].machine;
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void start_agent(struct host *host)
{
    struct error error;
    host->machine.has_crashed = false;
    host->has_exited = false;
    host->agent =
        agent_new(&host->machine.loop, &host->settings, set_flag, &host->has_exited, &error);
}

static void end_agent(struct host *host, bool is_crash)
{
    trace(&host->machine, is_crash ? "crashes" : "exits", NULL);
    host->machine.has_crashed = is_crash;
    host->machine.frozen_until_ns = 0;
    agent_free(host->agent);
    host->agent = NULL;
    host->starts_ns = random_moment_within(LONGEST_DOWNTIME_NS);
}

static void step_host(struct host *host)
{
    if (!host->agent) {
        if (world.now_ns >= host->starts_ns)
            start_agent(host);
    } else if (host->has_exited) {
        end_agent(host, false);
    } else if (has_fault(0.15)) {
        end_agent(host, true);
    } else if (has_fault(0.15) && !machine_is_frozen(&host->machine)) {
        agent_shut_down(host->agent);
    } else if (has_fault(0.1)) {
        host->machine.frozen_until_ns = random_moment_within(LONGEST_FREEZE_NS);
    }
}

static void trace_note(void *owner G_GNUC_UNUSED, const char *note)
{
    trace(&coordinator.machine, note, NULL);
}

static void ignore_records(void *owner G_GNUC_UNUSED,
                           const struct record_list *records G_GNUC_UNUSED)
{
}

static void start_controller(void)
{
    static const struct run_controller_handlers handlers = {trace_note, ignore_records, set_flag};
    struct run_context context = {.loop = &coordinator.machine.loop, .hub = coordinator.hub};
    struct run_setup setup = {.key = coordinator.request.key,
                              .request = &coordinator.request,
                              .roster = &coordinator.roster};
    coordinator.controller =
        run_controller_new(&context, &setup, &handlers, &coordinator.run_has_ended);
}

static void free_controller(void)
{
    run_controller_free(coordinator.controller);
    coordinator.controller = NULL;
    roster_fini(&coordinator.roster);
    g_clear_pointer(&coordinator.request.stored, stored_run_free);
}

static void resume_run(void)
{
    struct error error;
    struct stored_run *run = store_read_run(true);
    if (!run || run->ended_at_us != NO_TIME) {
        stored_run_free(run);
        return;
    }
    coordinator.request.stored = run;
    REQUIRE(roster_restore(&coordinator.roster, run, &error));
    start_controller();
}

static void start_coordinator(void)
{
    struct error error;
    struct hub_settings settings = {.is_listening = true};
    coordinator.machine.has_crashed = false;
    coordinator.hub = hub_new(&coordinator.machine.loop, &settings, NULL, &error);
    if (coordinator.was_restarted && coordinator.request.is_served)
        resume_run();
}

static void crash_coordinator(void)
{
    trace(&coordinator.machine, "crashes", NULL);
    coordinator.machine.has_crashed = true;
    coordinator.machine.frozen_until_ns = 0;
    store_drop_writes();
    free_controller();
    g_clear_pointer(&coordinator.hub, hub_free);
    coordinator.was_restarted = true;
    coordinator.starts_ns = random_moment_within(LONGEST_DOWNTIME_NS);
}

static void step_coordinator(void)
{
    if (!coordinator.hub) {
        if (world.now_ns >= coordinator.starts_ns)
            start_coordinator();
    } else if (coordinator.controller && coordinator.run_has_ended) {
        free_controller();
    } else if (has_fault(0.03)) {
        coordinator.machine.frozen_until_ns = random_moment_within(LONGEST_FREEZE_NS);
    } else if (coordinator.controller && has_fault(0.01)) {
        run_controller_cancel(coordinator.controller, stop_reason_for(STOP_CAUSE_BY_HAND));
    }
}

/* The coordinator may crash between any two things that it does. */
static void let_all_work(void)
{
    bool has_worked = true;
    while (has_worked) {
        has_worked = world_run_timers();
        has_worked |= network_deliver();
        if (!machine_is_frozen(&coordinator.machine))
            has_worked |= store_work();
        if (coordinator.hub && has_fault(0.02))
            crash_coordinator();
    }
}

static void step(void)
{
    world_advance();
    network_inject_faults();
    store_inject_faults();
    step_coordinator();
    for (size_t i = 0; i < host_count; i++)
        step_host(&hosts[i]);
    let_all_work();
}

/* The last host either has a share from the start, or joins later and is spare. */
static void set_up(struct workload *workload, enum run_kind kind, bool has_spare)
{
    static const char *const names[HOSTS] = {"a1", "b1", "a2"};
    static const char *const regions[HOSTS] = {"a", "b", "a"};
    for (size_t i = 0; i < HOSTS; i++) {
        hosts[i] = (struct host){
            .machine.name = names[i],
            .settings = {.name = names[i], .region = regions[i], .state_folder = names[i]},
        };
    }
    host_count = HOSTS;
    if (has_spare)
        hosts[HOSTS - 1].starts_ns = random_moment_within(LONGEST_DOWNTIME_NS) + SECOND_NS;
    coordinator = (struct coordinator){
        .machine.name = "coordinator",
        .request = {.spec = workload->spec, .is_served = kind != TYPED, .spec_is_complete = true},
    };
    random_id(coordinator.request.key);
    if (kind == SCHEDULED) {
        text_clean(coordinator.request.schedule, NAME_BYTES, "probe");
        coordinator.request.next_slot_ns = world.now_ns + SLOT_PERIOD_NS;
    }
    ledger_begin();
    store_begin();
}

static void tear_down(void)
{
    for (size_t i = 0; i < host_count; i++) {
        if (hosts[i].agent)
            end_agent(&hosts[i], true);
    }
    crash_coordinator();
    network_clear();
    spools_clear();
    store_end();
    ledger_end();
}

static bool is_at_rest(void)
{
    return coordinator.hub && !coordinator.controller && !jobs_exist() &&
           !ledger_has_unstored_batches();
}

static void begin_run(void)
{
    struct error error;
    REQUIRE(roster_init(&coordinator.roster, coordinator.hub, &coordinator.request.spec, &error));
    start_controller();
}

static void run_with_faults(double fault_rate)
{
    begin_run();
    int64_t began_ns = world.now_ns;
    while (!is_at_rest()) {
        world.fault_rate = world.now_ns < began_ns + FAULTS_LAST_NS ? fault_rate : 0;
        REQUIRE(world.now_ns < began_ns + DEADLINE_NS);
        step();
    }
    world.fault_rate = 0;
}

static void check_outcome(const struct workload *workload, double fault_rate)
{
    struct stored_run *run = store_read_run(false);
    bool is_complete = run && run->state == RUN_COMPLETE;
    bool has_budget = workload->spec.limits.tokens > 0;
    bool had_takeover = ledger.sent_by_successors > 0;
    REQUIRE(is_complete || fault_rate > 0 || has_budget);
    REQUIRE(!has_budget || ledger.tokens <= TOKEN_LIMIT);
    REQUIRE(!is_complete || run->measured == ledger.sent);
    if (is_complete && workload->requests > 0)
        REQUIRE(ledger.sent + ledger.unsent == workload->requests);
    tally.complete += is_complete;
    tally.cut_short += !is_complete;
    tally.with_takeover += had_takeover;
    tally.complete_after_takeover += had_takeover && is_complete;
    tally.with_takeover_and_restart += had_takeover && coordinator.was_restarted;
    tally.with_takeover_under_budget += had_takeover && has_budget;
    stored_run_free(run);
}

static void simulate(uint64_t seed)
{
    world_begin(seed, schedule_count == 1);
    struct workload *workload = &workloads[random_below(&world.random, ARRAY_LENGTH(workloads))];
    enum run_kind kind = (enum run_kind)random_below(&world.random, RUN_KINDS);
    double fault_rate = HIGHEST_FAULT_RATE * (double)(seed % FAULT_LEVELS) / (FAULT_LEVELS - 1);
    set_up(workload, kind, random_below(&world.random, 2));
    trace(&coordinator.machine, workload->text, NULL);
    for (uint64_t steps = 1 + random_below(&world.random, 3); steps > 0; steps--)
        step();
    run_with_faults(fault_rate);
    check_outcome(workload, fault_rate);
    tear_down();
}

static void compile_workload(struct workload *workload, const char *lease)
{
    struct error error;
    char *text = g_strdup_printf("target: {url: localhost}\nlease: %s\n%s", lease, workload->text);
    if (!compile_text(&workload->spec, text, &error))
        fail_msg("%s", error.text);
    g_free(text);
}

/* The faults must be harsh enough to break runs, and mild enough to let them heal. */
static void check_coverage(void)
{
    print_message("%d complete, %d cut short; %d with a takeover, of which %d were complete, "
                  "%d had a restart of the coordinator, and %d a budget\n",
                  tally.complete, tally.cut_short, tally.with_takeover,
                  tally.complete_after_takeover, tally.with_takeover_and_restart,
                  tally.with_takeover_under_budget);
    assert_true(tally.complete > SIMULATED_SCHEDULES / 10);
    assert_true(tally.cut_short > SIMULATED_SCHEDULES / 10);
    assert_true(tally.with_takeover > SIMULATED_SCHEDULES / 10);
    assert_true(tally.complete_after_takeover > SIMULATED_SCHEDULES / 100);
    assert_true(tally.with_takeover_and_restart > SIMULATED_SCHEDULES / 100);
    assert_true(tally.with_takeover_under_budget > SIMULATED_SCHEDULES / 100);
}

TEST(the_protocol_keeps_its_promises_through_any_schedule_of_faults)
{
    for (size_t i = 0; i < ARRAY_LENGTH(workloads); i++)
        compile_workload(&workloads[i], "2s");
    for (uint64_t seed = first_seed; seed < first_seed + schedule_count; seed++)
        simulate(seed);
    for (size_t i = 0; i < ARRAY_LENGTH(workloads); i++)
        spec_fini(&workloads[i].spec);
    if (schedule_count == SIMULATED_SCHEDULES)
        check_coverage();
}

/* All are in region "a" but the last, and all have joined by the time that it returns. */
static void set_up_fleet(struct workload *workload, size_t count, const char *lease)
{
    world_begin(0, false);
    compile_workload(workload, lease);
    set_up(workload, SERVED, false);
    host_count = count;
    for (size_t i = 0; i < count; i++) {
        struct host *host = &hosts[i];
        *host = (struct host){
            .machine.name = host->name,
            .settings = {.name = host->name, .region = i + 1 < count ? "a" : "b"},
        };
        snprintf(host->name, sizeof host->name, "host-%zu", i);
    }
    step();
    /* Those for which the hub had no room at once dial again. */
    step();
    coordinator.machine.links = 0;
}

/* With every timer on time, and no fault. */
static void pass_time(int64_t duration_ns)
{
    int64_t until_ns = world.now_ns + duration_ns;
    while (world.now_ns < until_ns) {
        world_advance_to_next_timer();
        step_coordinator();
        let_all_work();
    }
}

/* What the first machine and the last did in that time. */
static void count_during(int64_t duration_ns, struct machine counts[2])
{
    struct machine *machines[2] = {&hosts[0].machine, &hosts[host_count - 1].machine};
    for (size_t i = 0; i < 2; i++) {
        machines[i]->heartbeats = 0;
        machines[i]->wakeups = 0;
    }
    pass_time(duration_ns);
    for (size_t i = 0; i < 2; i++)
        counts[i] = *machines[i];
}

static size_t count_free_agents(void)
{
    return roster_count_agents(coordinator.hub, &coordinator.request.spec).free_anywhere;
}

static void check_all_are_free_during(int64_t duration_ns)
{
    for (int64_t until_ns = world.now_ns + duration_ns; world.now_ns < until_ns; pass_time(1))
        assert_int_equal(count_free_agents(), host_count);
}

TEST(heartbeats_are_as_rare_as_the_fleet_and_its_run_allow)
{
    static const struct {
        size_t agents;
        const char *lease;
        bool has_old_coordinator;
        int idle, in_run; /* heartbeats in 4 s */
    } cases[] = {
        {3, "60s", false, 4, 16},         {3, "1s", false, 4, 16},
        {3, "60s", true, 16, 16},         {LARGE_FLEET, "60s", false, 2, 4},
        {LARGE_FLEET, "2s", false, 2, 8},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct workload workload = {
            .text = "regions: [a]\nload: {rate: 20, arrival: constant, duration: 4s, warmup: 0}",
            .requests = 80,
        };
        struct machine counts[2];
        set_up_fleet(&workload, cases[i].agents, cases[i].lease);
        world.has_old_coordinator = cases[i].has_old_coordinator;
        check_all_are_free_during(4 * SECOND_NS);
        count_during(4 * SECOND_NS, counts);
        assert_int_equal(counts[0].heartbeats, cases[i].idle);
        assert_int_equal(counts[0].wakeups, cases[i].idle);

        begin_run();
        let_all_work();
        assert_true(run_controller_state(coordinator.controller)->has_started);
        count_during(4 * SECOND_NS, counts);
        assert_int_equal(counts[0].heartbeats, cases[i].in_run);
        assert_int_equal(counts[1].heartbeats, cases[i].idle);

        pass_time(6 * SECOND_NS);
        assert_true(is_at_rest());
        check_outcome(&workload, 0);
        count_during(4 * SECOND_NS, counts);
        assert_int_equal(counts[0].wakeups, cases[i].idle);
        assert_int_equal(coordinator.machine.links, 0);
        tear_down();
        spec_fini(&workload.spec);
    }
}

TEST(an_idle_agent_says_goodbye_at_once_and_a_silent_one_is_noticed)
{
    struct workload workload = {.text = "load: {requests: 1}"};
    set_up_fleet(&workload, LARGE_FLEET, "60s");
    pass_time(SECOND_NS);
    agent_shut_down(hosts[0].agent);
    world.now_ns += MICROSECOND_NS;
    let_all_work();
    assert_true(hosts[0].has_exited);
    end_agent(&hosts[0], false);

    hosts[1].machine.frozen_until_ns = NEVER_NS;
    pass_time(3 * SECOND_NS);
    assert_int_equal(count_free_agents(), LARGE_FLEET - 2);
    assert_int_equal(hub_agent_count(coordinator.hub), LARGE_FLEET - 1);
    pass_time(2 * SECOND_NS);
    assert_int_equal(hub_agent_count(coordinator.hub), LARGE_FLEET - 2);
    tear_down();
    spec_fini(&workload.spec);
}

TEST(an_idle_agent_leaves_a_coordinator_that_has_been_silent_for_5_s)
{
    struct workload workload = {.text = "load: {requests: 1}"};
    set_up_fleet(&workload, HOSTS, "60s");
    coordinator.machine.frozen_until_ns = NEVER_NS;
    pass_time(3 * SECOND_NS);
    assert_true(agent_has_joined(hosts[0].agent));
    pass_time(2 * SECOND_NS);
    assert_false(agent_has_joined(hosts[0].agent));
    tear_down();
    spec_fini(&workload.spec);
}

int main(int argument_count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_protocol_keeps_its_promises_through_any_schedule_of_faults),
        cmocka_unit_test(heartbeats_are_as_rare_as_the_fleet_and_its_run_allow),
        cmocka_unit_test(an_idle_agent_says_goodbye_at_once_and_a_silent_one_is_noticed),
        cmocka_unit_test(an_idle_agent_leaves_a_coordinator_that_has_been_silent_for_5_s),
    };
    if (argument_count > 1) {
        first_seed = g_ascii_strtoull(arguments[1], NULL, 10);
        schedule_count = argument_count > 2 ? g_ascii_strtoull(arguments[2], NULL, 10) : 1;
    }
    if (schedule_count == 1)
        cmocka_set_test_filter("the_protocol_keeps_*");
    /* So that no agent is libcurl's first user or its last, which would take long. */
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    curl_global_cleanup();
    return failures;
}
