#include "coordinator/run/participants.h"

#include <math.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"

enum {
    MAX_TAKEOVERS = 1000
};

static void bind_links(struct participants *participants)
{
    for (size_t i = 0; i < participants->roster->count; i++) {
        struct participant_link *link = &participants->links[i];
        link->participant = &participants->roster->participants[i];
        link->state = &participants->state->participants[i];
        text_clean(link->state->name, sizeof link->state->name, link->participant->identity.name);
    }
}

void participants_init(struct participants *participants)
{
    participants->links = memory_new(participants->roster->count, sizeof *participants->links);
    bind_links(participants);
}

void participants_fini(struct participants *participants)
{
    for (size_t i = 0; i < participants->roster->count; i++)
        json_decref(participants->links[i].readiness);
    free(participants->links);
}

struct peer *participants_peer_of(const struct participants *participants,
                                  const struct participant_link *link)
{
    return hub_find_agent(participants->hub, link->participant->process);
}

struct participant_link *participants_link_of(const struct participants *participants,
                                              const struct peer *peer)
{
    ptrdiff_t index = roster_index_of_process(participants->roster, peer->agent.process);
    if (index < 0)
        return NULL;
    struct participant_link *link = &participants->links[index];
    return text_equals(link->participant->identity.serial, peer->agent.identity.serial) ? link
                                                                                        : NULL;
}

static void save_row(struct participants *participants, struct participant_link *link)
{
    const struct participant *participant = link->participant;
    struct new_agent agent = {
        .source = participant->source,
        .identity = &participant->identity,
        .zone_name = participant->timezone,
        .share = participants->stores_shares ? &participant->share : NULL,
    };
    if (takeover_is_set(&participant->takeover)) {
        agent.process = participant->process;
        agent.predecessor = participants->roster->participants[participant->predecessor].source;
        agent.takeover = &participant->takeover;
    }
    run_writer_save_agent(participants->run_writer, &agent);
    link->stored_write = participants->run_writer->submitted;
    struct peer *peer = participants_peer_of(participants, link);
    if (peer)
        peer->promised_jobs++;
}

/* NULL if the region has no agent at all. */
static const char *why_absent(struct hub *hub, const char *region)
{
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        if (text_equals(peer->agent.identity.region, region))
            return peer_job_count(peer) > 0 ? "those there were busy with other runs"
                                            : "those there were silent, or being stopped";
    }
    return NULL;
}

void participants_save(struct participants *participants, json_t *regions)
{
    if (participants->roster->count == 0)
        return;
    for (size_t i = 0; i < participants->roster->count; i++)
        save_row(participants, &participants->links[i]);
    const char *region = NULL;
    json_t *weight = NULL;
    json_object_foreach (regions, region, weight) {
        if (!roster_has_region(participants->roster, region))
            run_writer_save_absent_region(participants->run_writer, region,
                                          why_absent(participants->hub, region));
    }
}

void participants_restore(struct participants *participants, const struct stored_run *run)
{
    for (size_t i = 0; i < run->agent_count; i++) {
        const struct stored_agent *agent = &run->agents[i];
        ptrdiff_t index = roster_index_of_source(participants->roster, agent->source);
        if (index < 0)
            continue;
        struct share_use *use = &participants->links[index].use;
        use->has_stopped = agent->state != AGENT_WORKING && agent->state != AGENT_LOST;
        use->has_reported_spending = !isnan(agent->most_tokens);
        use->most_tokens = fmax(0, agent->most_tokens);
        use->most_cost = fmax(0, agent->most_cost);
        /* Its first records came before the restart, and the run's start must do for their time. */
        use->has_measured = agent->measured > 0;
        participants->takeover_count += agent->predecessor != NULL;
    }
}

/* The word of another agent does not count against one that is connected. */
static void note_death(struct participants *participants, const char *process)
{
    if (!process || roster_index_of_process(participants->roster, process) < 0)
        return;
    for (size_t i = 0; i < participants->roster->count; i++) {
        struct participant_link *link = &participants->links[i];
        if (link->use.has_stopped || !text_equals(link->participant->process, process) ||
            participants_peer_of(participants, link))
            continue;
        link->use.has_stopped = true;
        run_state_give_up_on(link->state, LOSS_PROCESS_DIED);
    }
}

void participants_note_deaths(struct participants *participants, const json_t *heartbeat)
{
    const json_t *dead = json_object_get(heartbeat, "dead");
    for (size_t i = 0; i < json_array_size(dead) && i < MAX_DEAD_PROCESSES; i++)
        note_death(participants, json_string_value(json_array_get(dead, i)));
}

static struct vacancy vacancy_of(const struct participants *participants,
                                 const struct participant_link *link)
{
    return (struct vacancy){
        .plan = &participants->roster->plan,
        .run = participants->state,
        .participant = link->participant,
        .state = link->state,
        .use = &link->use,
    };
}

enum takeover_obstacle participants_find_obstacle(const struct participants *participants,
                                                  const struct participant_link *link,
                                                  int64_t now_ns)
{
    struct vacancy vacancy = vacancy_of(participants, link);
    return vacancy_find_obstacle(&vacancy, now_ns);
}

static bool may_take_over(const struct participants *participants, const struct peer *peer,
                          int64_t now_ns)
{
    const struct participant_link *earlier = participants_link_of(participants, peer);
    if (earlier &&
        (participant_is_active(earlier->state) || now_ns < earlier->state->barred_until_ns))
        return false;
    return peer->status.takes_over && peer->status.has_clock && !peer->is_leaving &&
           peer_job_count(peer) < MAX_AGENT_JOBS && participants->state->order <= ORDER_GO &&
           participants->takeover_count < MAX_TAKEOVERS;
}

static ptrdiff_t find_share_to_take(const struct participants *participants, const char *region,
                                    int64_t now_ns)
{
    for (size_t i = 0; i < participants->roster->count; i++) {
        const struct participant_link *link = &participants->links[i];
        if (link->state->has_left_share &&
            text_equals(link->participant->identity.region, region) &&
            participants_find_obstacle(participants, link, now_ns) == OBSTACLE_NONE)
            return (ptrdiff_t)i;
    }
    return -1;
}

static struct participant_link *add_successor(struct participants *participants,
                                              const struct peer *peer, size_t predecessor,
                                              int64_t now_ns)
{
    size_t index = participants->roster->count;
    size_t capacity = index;
    participants->links =
        memory_grow(participants->links, &capacity, index + 1, sizeof *participants->links);
    participants->links[index] = (struct participant_link){0};
    struct participant *successor =
        roster_add_successor(participants->roster, &peer->agent, predecessor);
    run_state_add_successor(participants->state, predecessor, now_ns);
    bind_links(participants);
    struct vacancy vacancy = vacancy_of(participants, &participants->links[predecessor]);
    vacancy_hand_over(&vacancy, successor, ++participants->takeover_count, now_ns);
    roster_index_latest(participants->roster);
    return &participants->links[index];
}

struct participant_link *participants_try_takeover(struct participants *participants,
                                                   const struct peer *peer, int64_t now_ns)
{
    if (!may_take_over(participants, peer, now_ns))
        return NULL;
    ptrdiff_t predecessor = find_share_to_take(participants, peer->agent.identity.region, now_ns);
    if (predecessor < 0)
        return NULL;
    struct participant_link *link = add_successor(participants, peer, (size_t)predecessor, now_ns);
    save_row(participants, link);
    return link;
}
