/* The routes about the fleet as a whole: its agents, its health and its metrics. */
#include <math.h>
#include <string.h>

#include "common/json_fields.h"
#include "coordinator/serve/handlers.h"
#include "coordinator/statistics/samples.h"

static json_t *describe_agent(const struct peer *peer)
{
    const struct agent_status *vitals = &peer->vitals;
    double ms_per_ns = vitals->has_clock ? 1.0 / MILLISECOND_NS : NAN;
    double offset_ms = (double)vitals->clock_offset_ns * ms_per_ns;
    double error_ms = (double)vitals->clock_error_ns * ms_per_ns;
    json_t *agent = json_object();
    field_set_text(agent, "name", peer->agent.identity.name);
    field_set_text(agent, "region", peer->agent.identity.region);
    field_set_text(agent, "address", hub_peer_address(peer));
    field_set_integer(agent, "runs", (int64_t)vitals->job_count);
    field_set_integer(agent, "in_flight", vitals->in_flight);
    field_set_text_or_null(agent, "timezone", peer->agent.timezone);
    field_set_number(agent, "clock_offset_ms", rounded_to_thousandths(offset_ms));
    field_set_number(agent, "clock_error_ms", ceil(error_ms * 1000) / 1000);
    field_set_number(agent, "cpu", rounded_to_thousandths(vitals->cpu.cores));
    return agent;
}

static bool comes_before(const json_t *agent, const json_t *other)
{
    int by_region = strcmp(field_text(agent, "region"), field_text(other, "region"));
    if (by_region != 0)
        return by_region < 0;
    return strcmp(field_text(agent, "name"), field_text(other, "name")) < 0;
}

static void insert_in_order(json_t *agents, json_t *agent)
{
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

static json_t *describe_agents(struct hub *hub)
{
    json_t *agents = json_array();
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer))
        insert_in_order(agents, describe_agent(peer));
    return agents;
}

static enum http_status list_agents(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    errand->exchange->answer = json_pack("{so}", "agents", describe_agents(context->hub));
    return HTTP_OK;
}

enum http_status handle_list_agents(struct serve_context *context, struct exchange *exchange)
{
    return loop_calls_run(context->loop_calls,
                          &(struct loop_call){.work = list_agents, .exchange = exchange});
}

static enum http_status show_life(void *owner, struct loop_call *errand)
{
    (void)owner;
    errand->exchange->answer = json_pack("{ss ss}", "status", "ok", "version", TTFLEET_VERSION);
    return HTTP_OK;
}

enum http_status handle_check_health(struct serve_context *context, struct exchange *exchange)
{
    return loop_calls_run(context->loop_calls,
                          &(struct loop_call){.work = show_life, .exchange = exchange});
}

struct readings {
    struct exporter *exporter;
    json_t *agents;
    json_t *schedules;
};

static enum http_status take_readings(void *owner, struct loop_call *errand)
{
    struct serve_context *context = owner;
    struct readings *readings = errand->cargo;
    readings->exporter = exporter_copy(context->exporter);
    readings->agents = describe_agents(context->hub);
    readings->schedules = scheduler_describe(context->scheduler);
    return HTTP_OK;
}

enum http_status handle_expose_metrics(struct serve_context *context, struct exchange *exchange)
{
    struct readings readings = {0};
    enum http_status reply = loop_calls_run(
        context->loop_calls,
        &(struct loop_call){.work = take_readings, .exchange = exchange, .cargo = &readings});
    if (reply == HTTP_OK)
        exporter_print(exchange->out, readings.exporter, readings.agents, readings.schedules);
    exchange->media_type = "text/plain; version=0.0.4; charset=utf-8";
    exporter_free(readings.exporter);
    json_decref(readings.agents);
    json_decref(readings.schedules);
    return reply;
}
