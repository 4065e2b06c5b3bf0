#include "coordinator/run/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"

struct idle_agents {
    struct applicant *agents;
    struct candidate *candidates;
    size_t count;
};

static int compare_agents(const void *left, const void *right)
{
    const struct identity *first = &((const struct applicant *)left)->identity;
    const struct identity *second = &((const struct applicant *)right)->identity;
    int by_region = strcmp(first->region, second->region);
    return by_region ? by_region : strcmp(first->name, second->name);
}

static bool can_take(const struct peer *peer, const struct spec *spec)
{
    return peer->vitals.has_clock &&
           peer->vitals.job_count < (spec->is_shared ? MAX_AGENT_JOBS : 1);
}

static struct idle_agents list_idle_agents(struct hub *hub, const struct spec *spec)
{
    struct idle_agents idle = {0};
    size_t capacity = 0;
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        if (!can_take(peer, spec))
            continue;
        idle.agents = memory_grow(idle.agents, &capacity, idle.count + 1, sizeof *idle.agents);
        idle.agents[idle.count++] = peer->agent;
    }
    if (idle.count > 1)
        qsort(idle.agents, idle.count, sizeof *idle.agents, compare_agents);
    idle.candidates = memory_new(idle.count, sizeof *idle.candidates);
    for (size_t i = 0; i < idle.count; i++)
        idle.candidates[i].region = idle.agents[i].identity.region;
    return idle;
}

static void release(struct idle_agents *idle)
{
    free(idle->agents);
    free(idle->candidates);
}

struct agent_counts roster_count_agents(struct hub *hub, const struct spec *spec)
{
    struct idle_agents idle = list_idle_agents(hub, spec);
    struct agent_counts counts = {.idle_agents = idle.count,
                                  .missing_region =
                                      partition_missing_region(spec, idle.candidates, idle.count)};
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        if (spec->regions && !json_object_get(spec->regions, peer->agent.identity.region))
            continue;
        counts.usable_agents += can_take(peer, spec);
        counts.unready_agents += !can_take(peer, spec);
    }
    release(&idle);
    return counts;
}

/* Replicas share an invite, and so a name; the second becomes "name-2", unless that is another's.
 * `names` holds every agent's own name, and whether it is in use. */
static void make_name_unique(struct identity *identity, json_t *names)
{
    char given[NAME_BYTES - sizeof "-4294967295"];
    text_clean(given, sizeof given, identity->name);
    bool is_replica = field_flag(names, identity->name);
    for (unsigned copy = 2; is_replica && json_object_get(names, identity->name); copy++)
        snprintf(identity->name, sizeof identity->name, "%s-%u", given, copy);
    json_object_set_new(names, identity->name, json_true());
}

bool roster_init(struct roster *roster, struct hub *hub, const struct spec *spec,
                 struct error *error)
{
    struct idle_agents idle = list_idle_agents(hub, spec);
    json_t *names = json_object();
    *roster = (struct roster){.participants = memory_new(idle.count, sizeof *roster->participants)};
    for (size_t i = 0; i < idle.count; i++)
        json_object_set_new(names, idle.agents[i].identity.name, json_false());
    bool divided = partition_make(spec, idle.candidates, idle.count, &roster->plan, error);
    for (size_t i = 0; i < idle.count; i++) {
        if (!idle.candidates[i].takes_part)
            continue;
        struct participant *participant = &roster->participants[roster->count++];
        memcpy(participant->process, idle.agents[i].process, sizeof participant->process);
        memcpy(participant->timezone, idle.agents[i].timezone, sizeof participant->timezone);
        participant->identity = idle.agents[i].identity;
        participant->share = idle.candidates[i].share;
        make_name_unique(&participant->identity, names);
    }
    roster->spare_count = idle.count - roster->count;
    json_decref(names);
    release(&idle);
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
