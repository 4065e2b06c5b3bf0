#include "coordinator/fleet/known_agents.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/store/store.h"
#include "coordinator/time/zone.h"

struct known_agents {
    struct writer *writer;
    GPtrArray *agents; /* by region, and within one the last seen first */
};

static int compare_agents(const void *left, const void *right)
{
    const struct known_agent *one = *(const struct known_agent *const *)left;
    const struct known_agent *other = *(const struct known_agent *const *)right;
    int by_region = strcmp(one->region, other->region);
    if (by_region)
        return by_region;
    return (one->last_seen_us < other->last_seen_us) - (one->last_seen_us > other->last_seen_us);
}

/* All the others are in order already. */
static void move_into_order(GPtrArray *agents, struct known_agent *agent)
{
    gpointer *items = agents->pdata;
    guint index = 0;
    g_ptr_array_find(agents, agent, &index);
    for (; index > 0 && compare_agents(&items[index - 1], &agent) > 0; index--)
        items[index] = items[index - 1];
    for (; index + 1 < agents->len && compare_agents(&agent, &items[index + 1]) > 0; index++)
        items[index] = items[index + 1];
    items[index] = agent;
}

static void save(struct known_agents *known, struct known_agent *agent)
{
    known_agent_rows_save(known->writer, agent);
    move_into_order(known->agents, agent);
}

static void drop(struct known_agents *known, struct known_agent *agent)
{
    known_agent_rows_delete(known->writer, agent);
    g_ptr_array_remove(known->agents, agent);
}

struct known_agents *known_agents_load(struct writer *writer, struct error *error)
{
    sqlite3 *database = store_open(writer_path(writer), STORE_TO_READ, error);
    GPtrArray *agents = database ? known_agent_rows_load(database, error) : NULL;
    store_close(database);
    if (!agents)
        return NULL;
    for (guint i = 0; i < agents->len; i++) {
        struct known_agent *agent = agents->pdata[i];
        if (agent->presence != PRESENCE_CONNECTED)
            continue;
        agent->presence = PRESENCE_LOST;
        text_clean(agent->reason, sizeof agent->reason,
                   "it has not dialled in since serve restarted");
        known_agent_rows_save(writer, agent);
    }
    g_ptr_array_sort(agents, compare_agents);
    struct known_agents *known = memory_new(1, sizeof *known);
    *known = (struct known_agents){writer, agents};
    return known;
}

void known_agents_free(struct known_agents *known)
{
    if (!known)
        return;
    g_ptr_array_unref(known->agents);
    free(known);
}

static struct known_agent *find_process(const struct known_agents *known, const char *process)
{
    for (guint i = 0; i < known->agents->len; i++) {
        struct known_agent *agent = known->agents->pdata[i];
        if (text_equals(agent->process, process))
            return agent;
    }
    return NULL;
}

/* How likely it is that `newcomer` stands in for `agent`; 0 if it does not. */
static int rank_as_predecessor(const struct known_agent *agent, const struct known_agent *newcomer)
{
    static const int RANKS[] = {[PRESENCE_REPLACED] = 0,
                                [PRESENCE_REVOKED] = 0,
                                [PRESENCE_STOPPED] = 1,
                                [PRESENCE_LOST] = 2};
    enum {
        RANK_OF_SAME_NAME = 3
    };
    if (agent->presence == PRESENCE_CONNECTED || !text_equals(agent->region, newcomer->region))
        return 0;
    return RANKS[agent->presence] +
           (text_equals(agent->name, newcomer->name) ? RANK_OF_SAME_NAME : 0);
}

/* NULL if the newcomer adds to its region. */
static struct known_agent *find_predecessor(const struct known_agents *known,
                                            const struct known_agent *newcomer)
{
    struct known_agent *best = NULL;
    int best_rank = 0;
    for (guint i = 0; i < known->agents->len; i++) {
        int rank = rank_as_predecessor(known->agents->pdata[i], newcomer);
        if (rank > best_rank) {
            best = known->agents->pdata[i];
            best_rank = rank;
        }
    }
    return best;
}

static void replace(struct known_agents *known, struct known_agent *departed,
                    struct known_agent *successor)
{
    successor->is_spare = false;
    if (text_equals(departed->name, successor->name)) {
        drop(known, departed);
        return;
    }
    departed->presence = PRESENCE_REPLACED;
    save(known, departed);
}

void known_agents_join(struct known_agents *known, const struct agent_info *info, int64_t now_us)
{
    struct known_agent *agent = find_process(known, info->process);
    bool is_new = agent == NULL;
    if (is_new) {
        agent = memory_new(1, sizeof *agent);
        g_ptr_array_add(known->agents, agent);
    }
    *agent = (struct known_agent){
        .presence = PRESENCE_CONNECTED, .last_seen_us = now_us, .is_spare = is_new};
    text_clean(agent->process, sizeof agent->process, info->process);
    text_clean(agent->name, sizeof agent->name, info->identity.name);
    text_clean(agent->region, sizeof agent->region, info->identity.region);
    text_clean(agent->version, sizeof agent->version, info->version);
    save(known, agent);
    struct known_agent *predecessor = is_new ? find_predecessor(known, agent) : NULL;
    if (predecessor)
        replace(known, predecessor, agent);
}

/* A crashed machine's link takes seconds to time out, so its successor may have joined already. */
static struct known_agent *find_successor(const struct known_agents *known,
                                          const struct known_agent *departed)
{
    for (guint i = 0; i < known->agents->len; i++) {
        struct known_agent *agent = known->agents->pdata[i];
        if (agent->presence == PRESENCE_CONNECTED && agent->is_spare &&
            text_equals(agent->region, departed->region) &&
            agent->last_seen_us > departed->last_seen_us)
            return agent;
    }
    return NULL;
}

/* Past the limit, drops the one that was seen longest ago. A NULL `region` stands for all. */
static void keep_to_limit(struct known_agents *known, const char *region, size_t limit)
{
    struct known_agent *oldest = NULL;
    size_t count = 0;
    for (guint i = 0; i < known->agents->len; i++) {
        struct known_agent *agent = known->agents->pdata[i];
        if (agent->presence == PRESENCE_CONNECTED ||
            (region && !text_equals(agent->region, region)))
            continue;
        count++;
        if (!oldest || agent->last_seen_us < oldest->last_seen_us)
            oldest = agent;
    }
    if (count > limit)
        drop(known, oldest);
}

static enum presence presence_after(struct departure departure)
{
    if (departure.was_revoked)
        return PRESENCE_REVOKED;
    return departure.said_goodbye ? PRESENCE_STOPPED : PRESENCE_LOST;
}

void known_agents_leave(struct known_agents *known, const char *process, struct departure departure)
{
    struct known_agent *agent = find_process(known, process);
    if (!agent)
        return;
    agent->presence = presence_after(departure);
    agent->last_seen_us = departure.last_seen_us;
    text_clean(agent->reason, sizeof agent->reason, departure.reason);
    save(known, agent);
    struct known_agent left = *agent; /* the entry itself may be dropped below */
    struct known_agent *successor = departure.was_revoked ? NULL : find_successor(known, agent);
    if (successor)
        replace(known, agent, successor);
    keep_to_limit(known, left.region, MAX_DEPARTED_PER_REGION);
    keep_to_limit(known, NULL, MAX_DEPARTED_AGENTS);
}

static bool is_first_of_region(const struct known_agents *known, guint index)
{
    const struct known_agent *agent = known->agents->pdata[index];
    const struct known_agent *previous = index > 0 ? known->agents->pdata[index - 1] : NULL;
    return !previous || !text_equals(previous->region, agent->region);
}

void known_agents_tick(struct known_agents *known, int64_t now_us)
{
    int64_t oldest_kept_us = now_us - SECOND_US * DAY_S * DEPARTED_AGENT_DAYS;
    known_agent_rows_touch(known->writer, now_us);
    for (guint i = known->agents->len; i-- > 0;) {
        struct known_agent *agent = known->agents->pdata[i];
        if (agent->presence == PRESENCE_CONNECTED || agent->last_seen_us >= oldest_kept_us)
            continue;
        if (!is_first_of_region(known, i) || known_agents_has_connected(known, agent->region))
            drop(known, agent);
    }
}

size_t known_agents_forget(struct known_agents *known, const char *name_or_region)
{
    size_t count = 0;
    for (guint i = known->agents->len; i-- > 0;) {
        struct known_agent *agent = known->agents->pdata[i];
        bool is_meant =
            text_equals(agent->name, name_or_region) || text_equals(agent->region, name_or_region);
        if (is_meant && agent->presence != PRESENCE_CONNECTED) {
            drop(known, agent);
            count++;
        }
    }
    return count;
}

bool known_agents_has_connected(const struct known_agents *known, const char *region)
{
    for (guint i = 0; i < known->agents->len; i++) {
        const struct known_agent *agent = known->agents->pdata[i];
        if (agent->presence == PRESENCE_CONNECTED && text_equals(agent->region, region))
            return true;
    }
    return false;
}

GPtrArray *known_agents_departed(const struct known_agents *known)
{
    GPtrArray *departed = g_ptr_array_new();
    for (guint i = 0; i < known->agents->len; i++) {
        struct known_agent *agent = known->agents->pdata[i];
        if (agent->presence != PRESENCE_CONNECTED)
            g_ptr_array_add(departed, agent);
    }
    return departed;
}

GPtrArray *known_agents_regions(const struct known_agents *known)
{
    GPtrArray *regions = g_ptr_array_new();
    for (guint i = 0; i < known->agents->len; i++) {
        struct known_agent *agent = known->agents->pdata[i];
        if (is_first_of_region(known, i))
            g_ptr_array_add(regions, agent->region);
    }
    return regions;
}
