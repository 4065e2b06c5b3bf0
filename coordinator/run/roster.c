#include "coordinator/run/roster.h"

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

static bool has_room(const struct peer *peer, const struct spec *spec)
{
    return peer_job_count(peer) < (spec->is_shared ? MAX_AGENT_JOBS : 1);
}

static bool is_free(const struct peer *peer, const struct spec *spec)
{
    return peer->status.has_clock && has_room(peer, spec) && !peer->is_leaving &&
           !hub_peer_is_silent(peer);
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

static bool wants_region(const struct spec *spec, const char *region)
{
    return !spec->regions || json_object_get(spec->regions, region);
}

static bool expects_return(const struct departures *departures, GHashTable *free_regions,
                           const struct spec *spec)
{
    for (size_t i = 0; i < departures->count; i++) {
        const struct region_departure *departure = &departures->items[i];
        if (clock_monotonic_ns() < departure->expected_until_ns &&
            wants_region(spec, departure->region) &&
            !g_hash_table_contains(free_regions, departure->region))
            return true;
    }
    return false;
}

/* The set borrows its names from the peers. */
static GHashTable *find_free_regions(struct hub *hub, const struct spec *spec)
{
    GHashTable *regions = g_hash_table_new(g_str_hash, g_str_equal);
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        if (is_free(peer, spec))
            g_hash_table_add(regions, peer->agent.identity.region);
    }
    return regions;
}

static const char *find_missing_region(const struct spec *spec, GHashTable *free_regions)
{
    const char *region = NULL;
    json_t *weight = NULL;
    json_object_foreach (spec->regions, region, weight) {
        if (!g_hash_table_contains(free_regions, region))
            return region;
    }
    return NULL;
}

struct agent_counts roster_count_agents(struct hub *hub, const struct spec *spec)
{
    GHashTable *free_regions = find_free_regions(hub, spec);
    struct agent_counts counts = {
        .missing_region = find_missing_region(spec, free_regions),
        .expects_a_region = expects_return(hub_departures(hub), free_regions, spec),
    };
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        const char *region = peer->agent.identity.region;
        bool is_ready = is_free(peer, spec);
        counts.free_anywhere += is_ready;
        if (!wants_region(spec, region) || hub_peer_is_silent(peer))
            continue;
        counts.free_in_regions += is_ready;
        counts.unready_in_regions += !is_ready;
        counts.busy_in_regions += !has_room(peer, spec);
        counts.expects_a_region |= !g_hash_table_contains(free_regions, region);
    }
    g_hash_table_destroy(free_regions);
    return counts;
}

/* Replicas share an invite, and so a name. The first keeps it, and the next becomes "name-2", or
 * the first such name that is not taken. Each taken name maps to the number of its latest copy, or
 * to 0, so that a thousand replicas do not each count from 2. */
static void rename_replica(struct identity *identity, GHashTable *taken_names)
{
    char shared_name[NAME_BYTES - sizeof "-4294967295"];
    text_clean(shared_name, sizeof shared_name, identity->name);
    gpointer original = NULL;
    gpointer latest_copy = NULL;
    if (!g_hash_table_lookup_extended(taken_names, identity->name, &original, &latest_copy))
        return;
    unsigned copy = MAX(1, GPOINTER_TO_UINT(latest_copy));
    while (g_hash_table_contains(taken_names, identity->name))
        snprintf(identity->name, sizeof identity->name, "%s-%u", shared_name, ++copy);
    g_hash_table_insert(taken_names, original, GUINT_TO_POINTER(copy));
    g_hash_table_insert(taken_names, identity->name, NULL);
}

/* No replica is given the name of a free agent, even a spare one. The tables borrow their keys. */
static void make_names_unique(struct roster *roster, struct free_agents *agents)
{
    GHashTable *taken_names = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *names_in_run = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < agents->count; i++)
        g_hash_table_insert(taken_names, agents->infos[i].identity.name, NULL);
    for (size_t i = 0; i < roster->count; i++) {
        struct identity *identity = &roster->participants[i].identity;
        if (g_hash_table_contains(names_in_run, identity->name))
            rename_replica(identity, taken_names);
        g_hash_table_add(names_in_run, identity->name);
    }
    g_hash_table_destroy(names_in_run);
    g_hash_table_destroy(taken_names);
}

static struct roster empty_roster(size_t capacity)
{
    return (struct roster){
        .participants = memory_new(capacity, sizeof(struct participant)),
        .by_source = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_process = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_region = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void roster_index_latest(struct roster *roster)
{
    const struct participant *latest = &roster->participants[roster->count - 1];
    gpointer index = GSIZE_TO_POINTER(roster->count - 1);
    g_hash_table_insert(roster->by_source, g_strdup(latest->source), index);
    g_hash_table_insert(roster->by_process, g_strdup(latest->process), index);
    g_hash_table_insert(roster->by_region, g_strdup(latest->identity.region), index);
}

static struct participant *add_participant(struct roster *roster, const struct agent_info *agent)
{
    struct participant *participant = &roster->participants[roster->count++];
    *participant = (struct participant){.identity = agent->identity};
    memcpy(participant->source, agent->process, sizeof participant->source);
    memcpy(participant->process, agent->process, sizeof participant->process);
    memcpy(participant->timezone, agent->timezone, sizeof participant->timezone);
    return participant;
}

struct participant *roster_add_successor(struct roster *roster, const struct agent_info *agent,
                                         size_t predecessor)
{
    size_t capacity = roster->count;
    roster->participants =
        memory_grow(roster->participants, &capacity, capacity + 1, sizeof *roster->participants);
    GHashTable *taken_names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < roster->count; i++)
        g_hash_table_insert(taken_names, roster->participants[i].identity.name, NULL);
    struct participant *successor = add_participant(roster, agent);
    successor->predecessor = predecessor;
    rename_replica(&successor->identity, taken_names);
    g_hash_table_destroy(taken_names);
    return successor;
}

bool roster_init(struct roster *roster, struct hub *hub, const struct spec *spec,
                 struct error *error)
{
    struct free_agents agents = list_free_agents(hub, spec);
    *roster = empty_roster(agents.count);
    bool divided = partition_make(spec, agents.candidates, agents.count, &roster->plan, error);
    for (size_t i = 0; i < agents.count; i++) {
        if (!agents.candidates[i].takes_part)
            continue;
        add_participant(roster, &agents.infos[i])->share = agents.candidates[i].share;
        roster_index_latest(roster);
    }
    roster->spare_count = agents.count - roster->count;
    make_names_unique(roster, &agents);
    free_agents_fini(&agents);
    return divided;
}

static void restore_participant(struct roster *roster, const struct stored_agent *agent)
{
    struct participant *participant = &roster->participants[roster->count++];
    text_clean(participant->source, sizeof participant->source, agent->source);
    text_clean(participant->process, sizeof participant->process, agent->process);
    text_clean(participant->identity.name, NAME_BYTES, agent->name);
    text_clean(participant->identity.region, NAME_BYTES, agent->region);
    text_clean(participant->identity.serial, NAME_BYTES, agent->serial);
    struct error unused;
    if (!share_from_json(&participant->share, agent->share, &unused))
        participant->share = (struct share){0};
    participant->takeover = takeover_from_json(agent->takeover);
    if (agent->predecessor)
        participant->predecessor =
            (size_t)roster_index_of_source(roster, agent->predecessor->source);
    roster_index_latest(roster);
}

bool roster_restore(struct roster *roster, const struct stored_run *run, struct error *error)
{
    *roster = empty_roster(run->agent_count);
    for (size_t i = 0; i < run->agent_count; i++) {
        if (run->agents[i].state != AGENT_ABSENT)
            restore_participant(roster, &run->agents[i]);
    }
    return plan_init(&roster->plan, run->plan, error);
}

bool roster_restore_access(struct roster *roster, const struct spec *spec, struct error *error)
{
    json_t *document = json_deep_copy(roster->plan.document);
    size_t i = 0;
    json_t *target = NULL;
    json_array_foreach (json_object_get(document, "targets"), i, target) {
        const json_t *compiled = json_array_get(json_object_get(spec->plan, "targets"), i);
        json_object_set_new(target, "access", json_deep_copy(json_object_get(compiled, "access")));
    }
    struct plan plan = {0};
    bool valid = plan_init(&plan, document, error);
    json_decref(document);
    plan_fini(valid ? &roster->plan : &plan);
    if (valid)
        roster->plan = plan;
    return valid;
}

void roster_fini(struct roster *roster)
{
    plan_fini(&roster->plan);
    free(roster->participants);
    g_clear_pointer(&roster->by_source, g_hash_table_destroy);
    g_clear_pointer(&roster->by_process, g_hash_table_destroy);
    g_clear_pointer(&roster->by_region, g_hash_table_destroy);
    *roster = (struct roster){0};
}

/* A zeroed roster has no tables. */
static ptrdiff_t look_up(GHashTable *indexes, const char *text)
{
    gpointer index = NULL;
    if (!indexes || !g_hash_table_lookup_extended(indexes, text, NULL, &index))
        return -1;
    return (ptrdiff_t)GPOINTER_TO_SIZE(index);
}

ptrdiff_t roster_index_of_source(const struct roster *roster, const char *source)
{
    return look_up(roster->by_source, source);
}

ptrdiff_t roster_index_of_process(const struct roster *roster, const char *process)
{
    return look_up(roster->by_process, process);
}

bool roster_has_region(const struct roster *roster, const char *region)
{
    return look_up(roster->by_region, region) >= 0;
}

static void restore_state_of(struct run_state *state, struct participant_state *participant,
                             const struct stored_agent *agent, int64_t now_ns)
{
    participant->started = agent->started;
    participant->ended = agent->recorded;
    participant->is_successor = agent->predecessor != NULL;
    participant->was_ordered_to_go = state->has_started;
    bool may_join_late = agent->predecessor || state->timing.is_scheduled;
    bool may_lack_share = !state->has_started || (may_join_late && agent->batches == 0);
    participant->phase = may_lack_share ? PARTICIPANT_PREPARING : PARTICIPANT_READY;
    if (agent->state != AGENT_WORKING)
        run_state_on_ended(state, participant, agent->state, agent->detail ? agent->detail : "",
                           now_ns);
    else if (text_equals(agent->serial, EMBEDDED_SERIAL))
        run_state_give_up_on(participant, LOSS_STOPPED_WITH_SERVE);
    participant->has_left_share &= !agent->successor;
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

    for (size_t i = 0; i < run->agent_count; i++) {
        ptrdiff_t index = roster_index_of_source(roster, run->agents[i].source);
        if (index >= 0)
            restore_state_of(state, &state->participants[index], &run->agents[i], now_ns);
    }
}
