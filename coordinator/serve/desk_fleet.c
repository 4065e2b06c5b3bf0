/* The routes about the fleet as a whole: its agents, its health and its metrics. */
#include <math.h>
#include <string.h>

#include "common/fields.h"
#include "coordinator/serve/desk.h"
#include "coordinator/statistics/samples.h"

static json_t *describe_agent(const struct peer *peer)
{
    const struct identity *identity = &peer->agent.identity;
    json_t *agent =
        json_pack("{ss ss ss sI sI}", "name", identity->name, "region", identity->region, "address",
                  hub_peer_address(peer), "runs", (json_int_t)peer->vitals.job_count, "in_flight",
                  (json_int_t)peer->vitals.in_flight);
    double per_ns = peer->vitals.has_clock ? 1.0 / MILLISECOND_NS : NAN;
    field_set_text_or_null(agent, "timezone", peer->agent.timezone);
    field_set_number(agent, "clock_offset_ms",
                     rounded_to_thousandths((double)peer->vitals.clock_offset_ns * per_ns));
    field_set_number(agent, "clock_error_ms",
                     ceil((double)peer->vitals.clock_error_ns * per_ns * 1000) / 1000);
    field_set_number(agent, "cpu", rounded_to_thousandths(peer->vitals.cpu.cores));
    return agent;
}

static bool comes_before(const json_t *agent, const json_t *other)
{
    int by_region = strcmp(field_text(agent, "region"), field_text(other, "region"));
    return (by_region ? by_region : strcmp(field_text(agent, "name"), field_text(other, "name"))) <
           0;
}

static json_t *describe_agents(struct hub *hub)
{
    json_t *agents = json_array();
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        json_t *agent = describe_agent(peer);
        size_t low = 0;
        size_t high = json_array_size(agents);
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (comes_before(agent, json_array_get(agents, middle)))
                high = middle;
            else
                low = middle + 1;
        }
        json_array_insert_new(agents, low, agent);
    }
    return agents;
}

static enum reply list_agents(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    errand->exchange->answer = json_pack("{so}", "agents", describe_agents(desk->hub));
    return REPLY_OK;
}

enum reply desk_list_agents(struct desk *desk, struct exchange *exchange)
{
    return errands_run(desk->errands, &(struct errand){.work = list_agents, .exchange = exchange});
}

static enum reply show_life(void *owner, struct errand *errand)
{
    (void)owner;
    errand->exchange->answer = json_pack("{ss ss}", "status", "ok", "version", TTFLEET_VERSION);
    return REPLY_OK;
}

enum reply desk_check_health(struct desk *desk, struct exchange *exchange)
{
    return errands_run(desk->errands, &(struct errand){.work = show_life, .exchange = exchange});
}

struct readings {
    struct exposition *exposition;
    json_t *agents;
    json_t *schedules;
};

static enum reply take_readings(void *owner, struct errand *errand)
{
    struct desk *desk = owner;
    struct readings *readings = errand->cargo;
    readings->exposition = exposition_copy(desk->exposition);
    readings->agents = describe_agents(desk->hub);
    readings->schedules = scheduler_describe(desk->scheduler);
    return REPLY_OK;
}

enum reply desk_expose_metrics(struct desk *desk, struct exchange *exchange)
{
    struct readings readings = {0};
    enum reply reply = errands_run(
        desk->errands,
        &(struct errand){.work = take_readings, .exchange = exchange, .cargo = &readings});
    if (reply == REPLY_OK)
        exposition_print(exchange->out, readings.exposition, readings.agents, readings.schedules);
    exchange->media_type = "text/plain; version=0.0.4; charset=utf-8";
    exposition_free(readings.exposition);
    json_decref(readings.agents);
    json_decref(readings.schedules);
    return reply;
}
