/* Handlers for the fleet as a whole: its agents and its health. */
#include <math.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/log.h"
#include "coordinator/serve/handlers.h"
#include "coordinator/statistics/samples.h"

/* NAN if the agent's clock has not been measured. */
static double clock_ms(const struct agent_status *status, int64_t ns)
{
    return status->has_clock ? (double)ns * (1.0 / MILLISECOND_NS) : NAN;
}

/* Unix seconds. */
static double last_heard_at(const struct peer *peer)
{
    int64_t silence_ns = clock_monotonic_ns() - link_heard_ns(peer->link);
    return (double)(clock_wall_us() - nearest_us(silence_ns)) / 1e6;
}

static bool has_invite(const struct peer *peer)
{
    return !peer->is_embedded && peer->agent.identity.serial[0] != '\0';
}

static json_t *describe_agent(const struct peer *peer)
{
    const struct agent_status *status = &peer->status;
    double offset_ms = clock_ms(status, status->clock_offset_ns);
    json_t *agent = json_object();
    field_set_text(agent, "name", peer->agent.identity.name);
    field_set_text(agent, "region", peer->agent.identity.region);
    field_set_text(agent, "state", hub_peer_is_silent(peer) ? "silent" : "connected");
    field_set_text_or_null(agent, "version", peer->agent.version);
    field_set_number(agent, "last_seen_at", last_heard_at(peer));
    field_set_flag(agent, "has_invite", has_invite(peer));
    field_set_text(agent, "address", hub_peer_address(peer));
    field_set_integer(agent, "runs", (int64_t)status->job_count);
    field_set_integer(agent, "in_flight", status->in_flight);
    field_set_text_or_null(agent, "timezone", peer->agent.timezone);
    field_set_number(agent, "clock_offset_ms", rounded_to_thousandths(offset_ms));
    field_set_number(agent, "clock_error_ms", agent_status_clock_error_ms(status));
    field_set_number(agent, "cpu", rounded_to_thousandths(agent_status_cores(status)));
    return agent;
}

static int compare_by_region_and_name(const void *left, const void *right)
{
    const struct peer *one = *(const struct peer *const *)left;
    const struct peer *other = *(const struct peer *const *)right;
    int by_region = strcmp(one->agent.identity.region, other->agent.identity.region);
    return by_region ? by_region : strcmp(one->agent.identity.name, other->agent.identity.name);
}

static json_t *describe_agents(struct hub *hub)
{
    GPtrArray *peers = g_ptr_array_new();
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer))
        g_ptr_array_add(peers, peer);
    g_ptr_array_sort(peers, compare_by_region_and_name);
    json_t *agents = json_array();
    for (guint i = 0; i < peers->len; i++)
        json_array_append_new(agents, describe_agent(peers->pdata[i]));
    g_ptr_array_unref(peers);
    return agents;
}

static json_t *describe_departed(const struct known_agents *known)
{
    GPtrArray *departed = known_agents_departed(known);
    json_t *described = json_array();
    for (guint i = 0; i < departed->len; i++) {
        const struct known_agent *agent = departed->pdata[i];
        json_t *fields = json_object();
        field_set_text(fields, "name", agent->name);
        field_set_text(fields, "region", agent->region);
        field_set_text(fields, "state", PRESENCE_NAMES[agent->presence]);
        field_set_text_or_null(fields, "version", agent->version);
        field_set_number(fields, "last_seen_at", (double)agent->last_seen_us / 1e6);
        field_set_text(fields, "reason", agent->reason);
        json_array_append_new(described, fields);
    }
    g_ptr_array_unref(departed);
    return described;
}

static enum http_status list_agents(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    call->exchange->answer = json_pack("{so so}", "agents", describe_agents(context->hub),
                                       "departed", describe_departed(context->known_agents));
    return HTTP_OK;
}

enum http_status handle_list_agents(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = list_agents, .exchange = exchange};
    return loop_calls_run(context->loop_calls, &call);
}

static enum http_status forget_agents(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    const char *name = field_text(call->exchange->parameters, "name");
    size_t count = known_agents_forget(context->known_agents, name);
    if (count == 0)
        return DECLINE(call->exchange, HTTP_NOT_FOUND,
                       "no agent that has left has the name or the region '%s'", name);
    log_line("forgot the agents that had left under the name or region %s", name);
    call->exchange->answer = json_pack("{sI}", "removed", (json_int_t)count);
    return HTTP_OK;
}

enum http_status handle_forget_agents(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {
        .function = forget_agents, .exchange = exchange, .awaits_commit = true};
    return loop_calls_run(context->loop_calls, &call);
}

static enum http_status report_health(void *owner, struct loop_call *call)
{
    (void)owner;
    call->exchange->answer = json_pack("{ss ss}", "status", "ok", "version", TTFLEET_VERSION);
    return HTTP_OK;
}

/* It goes through the loop, so that a stuck loop fails the check. */
enum http_status handle_check_health(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = report_health, .exchange = exchange};
    return loop_calls_run(context->loop_calls, &call);
}
