/* The protocol's deciding parts (outbox, batch_classify, lease and run_state) in a seeded world
 * that drops, delays, duplicates and reorders messages, cuts links, and restarts either end. */
#include <stdlib.h>

#include "agent/control/outbox.h"
#include "agent/load/lease.h"
#include "coordinator/run/run_state.h"
#include "tests/unit/support.h"

enum {
    SIMULATIONS = 10000,
    AGENTS = 3,
    MOST_BATCHES = 64,
    MOST_PACKETS = 2048
};

static const int64_t STEP_NS = 250 * MILLISECOND_NS;
static const int64_t LEASE_NS = 3 * SECOND_NS;
static const int64_t LENGTH_NS = 6 * SECOND_NS;
static const int64_t FAULTS_END_NS = 15 * SECOND_NS;
static const int64_t RUN_DEADLINE_NS = 90 * SECOND_NS;
static const int64_t WORLD_DEADLINE_NS = 300 * SECOND_NS;

enum packet_kind {
    HEARTBEAT,
    ECHO,
    BATCH,
    ACK,
};

struct packet {
    enum packet_kind kind;
    size_t agent;
    int64_t arrives_ns;
    int64_t sent_ns; /* of the heartbeat, also in its echo */
    struct job_report job;
    enum run_order order;
    int64_t sequence;
    int64_t oldest;
};

struct simulated_agent {
    bool was_restarted;
    bool has_job;
    bool is_sending_load;
    struct lease lease;
    struct outbox outbox;
    int64_t cut_until_ns;

    /* On disk. */
    int64_t batches;
    bool spooled[MOST_BATCHES];
    const char *ending[MOST_BATCHES];
    int64_t last_stored;
    int times_stored[MOST_BATCHES];

    int64_t last_renewed_ns; /* the last time that a coordinator driving the run heard it */
};

struct world {
    uint64_t seed;
    struct random random;
    double fault_rate;
    int64_t now_ns;
    struct simulated_agent agents[AGENTS];
    struct run_state run;
    bool coordinator_was_restarted;
    struct packet packets[MOST_PACKETS];
    size_t packet_count;
};

#define REQUIRE(world, condition) require((world), (condition), #condition)

static void require(const struct world *world, bool holds, const char *condition)
{
    if (!holds)
        fail_msg("seed %llu at %.2f s: %s", (unsigned long long)world->seed,
                 (double)world->now_ns / 1e9, condition);
}

static bool has_fault(struct world *world, double scale)
{
    return world->now_ns < FAULTS_END_NS && random_unit(&world->random) < world->fault_rate * scale;
}

static void transmit(struct world *world, struct packet packet)
{
    if (world->now_ns < world->agents[packet.agent].cut_until_ns || has_fault(world, 1))
        return;
    do {
        REQUIRE(world, world->packet_count < MOST_PACKETS);
        packet.arrives_ns =
            world->now_ns +
            (has_fault(world, 1) ? (int64_t)random_below(&world->random, 8 * SECOND_NS) : 0);
        world->packets[world->packet_count++] = packet;
    } while (has_fault(world, 1));
}

static void spool_batch(struct simulated_agent *agent, const char *ending)
{
    agent->spooled[++agent->batches] = true;
    agent->ending[agent->batches] = ending;
    outbox_add(&agent->outbox, &(struct batch_key){.sequence = agent->batches}, NULL);
    agent->has_job = !ending;
}

static void restart_agent(struct simulated_agent *agent)
{
    agent->was_restarted = true;
    agent->has_job = false;
    outbox_fini(&agent->outbox);
    outbox_init(&agent->outbox);
    for (int64_t sequence = 1; sequence <= agent->batches; sequence++) {
        if (agent->spooled[sequence])
            outbox_add(&agent->outbox, &(struct batch_key){.sequence = sequence}, NULL);
    }
}

static void work(struct world *world, struct simulated_agent *agent)
{
    if (!lease_holds(&agent->lease, world->now_ns)) {
        spool_batch(agent, "lease");
    } else if (agent->is_sending_load) {
        REQUIRE(world, world->now_ns <= agent->last_renewed_ns + LEASE_NS);
        spool_batch(agent, world->now_ns >= world->run.start_ns + LENGTH_NS ? "done" : NULL);
    }
}

static void step_agent(struct world *world, size_t index)
{
    struct simulated_agent *agent = &world->agents[index];
    if (has_fault(world, 0.03))
        restart_agent(agent);
    if (has_fault(world, 0.1))
        agent->cut_until_ns = world->now_ns + (int64_t)random_below(&world->random, 6 * SECOND_NS);
    if (agent->cut_until_ns > world->now_ns - STEP_NS)
        outbox_on_new_link(&agent->outbox);
    if (agent->has_job)
        work(world, agent);
    struct job_report job = {agent->has_job, agent->has_job, agent->batches, agent->batches};
    if (!agent->was_restarted)
        transmit(world,
                 (struct packet){
                     .kind = HEARTBEAT, .agent = index, .sent_ns = world->now_ns, .job = job});
    for (struct pending_batch *pending = outbox_next(&agent->outbox, world->now_ns); pending;
         pending = outbox_next(&agent->outbox, world->now_ns))
        transmit(world, (struct packet){.kind = BATCH,
                                        .agent = index,
                                        .sequence = pending->key.sequence,
                                        .oldest = outbox_oldest_held(&agent->outbox, pending)});
}

static bool run_is_driven(const struct world *world)
{
    return !world->coordinator_was_restarted && !run_state_is_over(&world->run);
}

static void receive_heartbeat(struct world *world, struct packet packet)
{
    packet.kind = ECHO;
    packet.order = run_is_driven(world) ? world->run.order : ORDER_CANCEL;
    if (run_is_driven(world)) {
        run_state_on_heartbeat(&world->run.participants[packet.agent], packet.job, world->now_ns);
        world->agents[packet.agent].last_renewed_ns = world->now_ns;
    }
    transmit(world, packet);
}

static void receive_batch(struct world *world, struct packet packet)
{
    struct simulated_agent *agent = &world->agents[packet.agent];
    struct participant_state *member = &world->run.participants[packet.agent];
    enum batch_disposition disposition =
        batch_classify(agent->last_stored, packet.sequence, packet.oldest);
    if (disposition == BATCH_EARLY || has_fault(world, 0.2)) /* or the commit failed */
        return;
    if (disposition == BATCH_NEW) {
        agent->last_stored = packet.sequence;
        agent->times_stored[packet.sequence]++;
        run_state_on_batch(member, world->now_ns);
        if (agent->ending[packet.sequence] && run_is_driven(world))
            run_state_on_ended(&world->run, member,
                               agent_state_named(agent->ending[packet.sequence]), "",
                               world->now_ns);
    }
    packet.kind = ACK;
    transmit(world, packet);
}

static void receive_echo(struct world *world, struct packet packet)
{
    struct simulated_agent *agent = &world->agents[packet.agent];
    if (agent->has_job && packet.order >= ORDER_DRAIN)
        spool_batch(agent, "stopped");
    lease_renew(&agent->lease, packet.sent_ns + LEASE_NS, world->now_ns);
    agent->is_sending_load |= packet.order == ORDER_GO;
}

static void receive_acknowledgement(struct world *world, struct packet packet)
{
    struct simulated_agent *agent = &world->agents[packet.agent];
    struct pending_batch *pending =
        outbox_find(&agent->outbox, &(struct batch_key){.sequence = packet.sequence});
    REQUIRE(world, agent->times_stored[packet.sequence] == 1);
    if (!pending)
        return;
    outbox_remove(&agent->outbox, pending, world->now_ns);
    agent->spooled[packet.sequence] = has_fault(world, 0.2); /* the deletion may fail */
}

static void deliver(struct world *world)
{
    static void (*const receivers[])(struct world *,
                                     struct packet) = {[HEARTBEAT] = receive_heartbeat,
                                                       [ECHO] = receive_echo,
                                                       [BATCH] = receive_batch,
                                                       [ACK] = receive_acknowledgement};
    size_t kept = 0;
    for (size_t i = 0; i < world->packet_count; i++) {
        struct packet packet = world->packets[i];
        if (packet.arrives_ns > world->now_ns)
            world->packets[kept++] = packet;
        else
            receivers[packet.kind](world, packet);
    }
    world->packet_count = kept;
}

static void step_coordinator(struct world *world)
{
    world->coordinator_was_restarted |= has_fault(world, 0.02);
    if (!run_is_driven(world))
        return;
    REQUIRE(world, world->now_ns < RUN_DEADLINE_NS);
    if (run_state_may_start(&world->run, world->now_ns))
        run_state_start(&world->run, world->now_ns + STEP_NS, world->now_ns);
    while (run_state_advance(&world->run, world->now_ns))
        continue;
}

static bool is_at_rest(const struct world *world)
{
    for (size_t i = 0; i < AGENTS; i++) {
        if (world->agents[i].has_job || outbox_has_work(&world->agents[i].outbox))
            return false;
    }
    return !run_is_driven(world);
}

/* Gives how many agents did all their work. */
static int check_outcome(struct world *world)
{
    int finished = 0;
    for (struct simulated_agent *agent = world->agents; agent < world->agents + AGENTS; agent++) {
        for (int64_t sequence = 1; sequence <= agent->batches; sequence++)
            REQUIRE(world, agent->times_stored[sequence] == 1);
        finished +=
            agent->ending[agent->batches] && text_equals(agent->ending[agent->batches], "done");
        outbox_fini(&agent->outbox);
    }
    REQUIRE(world, world->fault_rate > 0 || finished == AGENTS);
    return finished;
}

static int simulate(uint64_t seed)
{
    struct world *world = memory_new(1, sizeof *world);
    world->seed = seed;
    world->random = random_for(seed, RANDOM_OTHER, 0);
    world->fault_rate = (double)(seed % 20) * 0.02;
    run_state_init(&world->run, (struct run_timing){LEASE_NS, SECOND_NS, 20 * SECOND_NS, LENGTH_NS},
                   AGENTS, 0);
    for (size_t i = 0; i < AGENTS; i++) {
        world->agents[i].has_job = true;
        world->agents[i].lease.expires_ns = LEASE_NS;
        outbox_init(&world->agents[i].outbox);
    }
    while (!is_at_rest(world)) {
        world->now_ns += STEP_NS;
        REQUIRE(world, world->now_ns < WORLD_DEADLINE_NS);
        for (size_t i = 0; i < AGENTS; i++)
            step_agent(world, i);
        deliver(world);
        step_coordinator(world);
    }
    int finished = check_outcome(world);
    run_state_fini(&world->run);
    free(world);
    return finished;
}

TEST(every_batch_is_stored_once_no_load_outlives_its_lease_and_every_run_ends)
{
    int runs_by_finishers[AGENTS + 1] = {0};
    for (uint64_t seed = 0; seed < SIMULATIONS; seed++)
        runs_by_finishers[simulate(seed)]++;
    /* The faults must be harsh enough to break runs, and mild enough to let some through. */
    for (size_t finishers = 0; finishers <= AGENTS; finishers++)
        assert_true(runs_by_finishers[finishers] > SIMULATIONS / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_batch_is_stored_once_no_load_outlives_its_lease_and_every_run_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
