#include "coordinator/run/roster.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"

/* The agents that are free to take a run, by region and then name. */
struct free_agents {
    struct agent_info *infos;
    struct candidate *candidates; /* one for each */
    size_t count;
};

static int compare_agents(const void *left, const void *right)
{
    const struct identity *first = &((const struct agent_info *)left)->identity;
    const struct identity *second = &((const struct agent_info *)right)->identity;
    int by_region = strcmp(first->region, second->region);
    return by_region ? by_region : strcmp(first->name, second->name);
}

static bool is_free(const struct peer *peer, const struct spec *spec)
{
    return peer->status.has_clock &&
           peer->status.job_count < (spec->is_shared ? MAX_AGENT_JOBS : 1);
}

static struct free_agents list_free_agents(struct hub *hub, const struct spec *spec)
{
    struct free_agents agents = {0};
    size_t capacity = 0;
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        if (!is_free(peer, spec))
            continue;
        agents.infos = memory_grow(agents.infos, &capacity, agents.count + 1, sizeof *agents.infos);
        agents.infos[agents.count++] = peer->agent;
    }
    if (agents.count > 1)
        qsort(agents.infos, agents.count, sizeof *agents.infos, compare_agents);
    agents.candidates = memory_new(agents.count, sizeof *agents.candidates);
    for (size_t i = 0; i < agents.count; i++)
        agents.candidates[i].region = agents.infos[i].identity.region;
    return agents;
}

static void free_agents_fini(struct free_agents *agents)
{
    free(agents->infos);
    free(agents->candidates);
}

struct agent_counts roster_count_agents(struct hub *hub, const struct spec *spec)
{
    struct free_agents agents = list_free_agents(hub, spec);
    struct agent_counts counts = {
        .free_anywhere = agents.count,
        .missing_region = partition_missing_region(spec, agents.candidates, agents.count)};
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        if (spec->regions && !json_object_get(spec->regions, peer->agent.identity.region))
            continue;
        counts.free_in_regions += is_free(peer, spec);
        counts.unready_in_regions += !is_free(peer, spec);
    }
    free_agents_fini(&agents);
    return counts;
}

/* Replicas share an invite, and so a name. The first keeps it, and the next becomes "name-2", or
 * the first such name that is not taken. */
static void rename_replica(struct identity *identity, GHashTable *taken_names)
{
    char shared_name[NAME_BYTES - sizeof "-4294967295"];
    text_clean(shared_name, sizeof shared_name, identity->name);
    for (unsigned copy = 2; g_hash_table_contains(taken_names, identity->name); copy++)
        snprintf(identity->name, sizeof identity->name, "%s-%u", shared_name, copy);
    g_hash_table_add(taken_names, identity->name);
}

/* No replica is given the name of a free agent, even a spare one. The tables borrow their keys. */
static void make_names_unique(struct roster *roster, struct free_agents *agents)
{
    GHashTable *taken_names = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *names_in_run = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < agents->count; i++)
        g_hash_table_add(taken_names, agents->infos[i].identity.name);
    for (size_t i = 0; i < roster->count; i++) {
        struct identity *identity = &roster->participants[i].identity;
        if (g_hash_table_contains(names_in_run, identity->name))
            rename_replica(identity, taken_names);
        g_hash_table_add(names_in_run, identity->name);
    }
    g_hash_table_destroy(names_in_run);
    g_hash_table_destroy(taken_names);
}

static void add_participant(struct roster *roster, const struct agent_info *agent,
                            const struct share *share)
{
    struct participant *participant = &roster->participants[roster->count++];
    memcpy(participant->process, agent->process, sizeof participant->process);
    memcpy(participant->timezone, agent->timezone, sizeof participant->timezone);
    participant->identity = agent->identity;
    participant->share = *share;
}

bool roster_init(struct roster *roster, struct hub *hub, const struct spec *spec,
                 struct error *error)
{
    struct free_agents agents = list_free_agents(hub, spec);
    *roster =
        (struct roster){.participants = memory_new(agents.count, sizeof *roster->participants)};
    bool divided = partition_make(spec, agents.candidates, agents.count, &roster->plan, error);
    for (size_t i = 0; i < agents.count; i++) {
        if (agents.candidates[i].takes_part)
            add_participant(roster, &agents.infos[i], &agents.candidates[i].share);
    }
    roster->spare_count = agents.count - roster->count;
    make_names_unique(roster, &agents);
    free_agents_fini(&agents);
    return divided;
}

bool roster_restore(struct roster *roster, const struct stored_run *run, struct error *error)
{
    *roster =
        (struct roster){.participants = memory_new(run->agent_count, sizeof *roster->participants)};
    for (size_t i = 0; i < run->agent_count; i++) {
        const struct stored_agent *agent = &run->agents[i];
        if (agent->state == AGENT_ABSENT)
            continue;
        struct participant *participant = &roster->participants[roster->count++];
        text_clean(participant->process, sizeof participant->process, agent->process);
        text_clean(participant->identity.name, NAME_BYTES, agent->name);
        text_clean(participant->identity.region, NAME_BYTES, agent->region);
        text_clean(participant->identity.serial, NAME_BYTES, agent->serial);
    }
    return plan_init(&roster->plan, run->plan, error);
}

void roster_fini(struct roster *roster)
{
    plan_fini(&roster->plan);
    free(roster->participants);
    *roster = (struct roster){0};
}

ptrdiff_t roster_index_of(const struct roster *roster, const char *process)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (text_equals(roster->participants[i].process, process))
            return (ptrdiff_t)i;
    }
    return -1;
}

bool roster_has_region(const struct roster *roster, const char *region)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (text_equals(roster->participants[i].identity.region, region))
            return true;
    }
    return false;
}

static enum participant_phase phase_of(const struct stored_agent *agent, bool run_has_started)
{
    if (agent->state == AGENT_LOST)
        return PARTICIPANT_LOST;
    if (agent->state != AGENT_WORKING)
        return PARTICIPANT_ENDED;
    return run_has_started ? PARTICIPANT_READY : PARTICIPANT_PREPARING;
}

static void restore_participant(struct participant_state *participant,
                                const struct stored_agent *agent, bool run_has_started)
{
    participant->started = agent->started;
    participant->ended = agent->recorded;
    participant->phase = phase_of(agent, run_has_started);
    if (text_equals(agent->serial, EMBEDDED_SERIAL))
        run_state_give_up_on(participant, LOSS_STOPPED_WITH_SERVE);
}

void roster_restore_state(struct run_state *state, const struct roster *roster,
                          const struct stored_run *run, int64_t wall_lead_ns, int64_t now_ns)
{
    /* Each agent keeps its own start time, so an error in this one, as after a reboot, moves no
     * request. */
    if (run->started_at_us != NO_TIME)
        run_state_start(state, run->started_at_us * MICROSECOND_NS - wall_lead_ns, now_ns);
    if (run->stop_cause != STOP_CAUSE_NONE)
        run_state_stop(state, ORDER_CANCEL,
                       stop_reason_format(run->stop_cause, "%s", run->stop_reason), now_ns);

    bool any_has_left = false;
    for (size_t i = 0; i < run->agent_count; i++) {
        ptrdiff_t index = roster_index_of(roster, run->agents[i].process);
        if (index < 0)
            continue;
        restore_participant(&state->participants[index], &run->agents[i], state->has_started);
        any_has_left |= run->agents[i].state != AGENT_WORKING;
    }
    if (any_has_left && !state->has_started) {
        struct stop_reason reason =
            stop_reason_format(STOP_CAUSE_AGENT_LEFT, "an agent had left it before the start");
        run_state_stop(state, ORDER_CANCEL, reason, now_ns);
    }
}
