/* The handler of GET /status. It reads only memory, so it answers while the store is locked. */
#include "coordinator/serve/handlers.h"
#include "coordinator/serve/schedule_cells.h"
#include "coordinator/serve/schedule_problems.h"

/* How long a loss stays listed. Nothing can put one right. */
static const int64_t LOSS_SHOWN_US = 3600 * SECOND_US;

/* `problem.cause` is what follows the count. */
static void add_if_recent(struct problems *problems, struct problem problem, struct loss loss)
{
    struct reason cause;
    if (loss.count == 0 || clock_wall_us() - loss.latest_us > LOSS_SHOWN_US)
        return;
    reason_set(&cause, "%s: %lld since serve started, the latest then; the log says why",
               problem.cause, (long long)loss.count);
    problem.cause = cause.text;
    problem.since_us = loss.latest_us;
    problems_add(problems, problem);
}

static void find_store_problems(struct problems *problems, const struct losses *losses)
{
    struct problem locked = {
        .kind = PROBLEM_STORE_LOCKED,
        .cause = "another process has the store locked; results and alerts wait for it",
        .since_us = losses->locked_since_us,
    };
    struct problem failing = {.kind = PROBLEM_STORE_FAILING, .cause = "failed writes"};
    if (losses->locked_since_us != 0)
        problems_add(problems, locked);
    add_if_recent(problems, failing, losses->failed_writes);
}

static void find_delivery_problems(struct problems *problems, const struct alerter *alerter,
                                   enum alert_receiver receiver, struct loss drops)
{
    struct delivery_status delivery = alerter_delivery(alerter, receiver);
    struct reason cause;
    reason_set(&cause, "%s; undelivered messages: %zu", delivery.failure.text, delivery.waiting);
    struct problem failing = {
        .kind = PROBLEM_ALERTS_FAILING,
        .name = alert_receiver_name(receiver),
        .cause = cause.text,
        .since_us = delivery.failing_since_us,
    };
    struct problem dropped = {
        .kind = PROBLEM_ALERTS_DROPPED,
        .name = alert_receiver_name(receiver),
        .cause = "messages given up",
    };
    if (delivery.failing_since_us != 0)
        problems_add(problems, failing);
    add_if_recent(problems, dropped, drops);
}

/* An error can quote a file, which the holder of the read-only token may not read. */
static void find_reload_problem(struct problems *problems, const struct reloader *reloader,
                                enum reload_part part, bool is_read_only)
{
    const struct reload_failure *failure = reloader_failure(reloader, part);
    struct problem problem = {
        .kind = PROBLEM_RELOAD_FAILED,
        .name = RELOAD_PART_NAMES[part],
        .cause = is_read_only ? "the log of serve says why" : failure->cause.text,
        .since_us = failure->since_us,
    };
    if (failure->since_us != 0)
        problems_add(problems, problem);
}

/* `latest` is the last of the region's agents to be seen, or NULL if it has had none. */
static void add_empty_region(struct problems *problems, const char *region,
                             const struct known_agent *latest)
{
    struct reason cause = {"a schedule names it, and no agent is known there"};
    if (latest)
        reason_set(&cause, "%s left: %s", latest->name, latest->reason);
    struct problem problem = {
        .kind = PROBLEM_NO_AGENT,
        .region = region,
        .cause = cause.text,
        .since_us = latest ? latest->last_seen_us : 0,
    };
    problems_add(problems, problem);
}

static void add_lost_agent(struct problems *problems, const struct known_agent *agent)
{
    struct problem problem = {
        .kind = PROBLEM_AGENT_LOST,
        .name = agent->name,
        .region = agent->region,
        .cause = agent->reason,
        .since_us = agent->last_seen_us,
    };
    problems_add(problems, problem);
}

/* `listed` is the set of the regions that have been added as empty. */
static void find_departures(struct problems *problems, const struct known_agents *known,
                            GHashTable *listed)
{
    GPtrArray *departed = known_agents_departed(known);
    for (guint i = 0; i < departed->len; i++) {
        struct known_agent *agent = departed->pdata[i];
        bool has_others = known_agents_has_connected(known, agent->region);
        if (has_others && agent->presence == PRESENCE_LOST)
            add_lost_agent(problems, agent);
        if (!has_others && g_hash_table_add(listed, agent->region))
            add_empty_region(problems, agent->region, agent);
    }
    g_ptr_array_unref(departed);
}

static void find_unknown_regions(struct problems *problems, const struct serve_context *context,
                                 GHashTable *listed)
{
    GPtrArray *schedules = scheduler_list(context->scheduler);
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule *schedule = schedules->pdata[i];
        const char *region = NULL;
        const json_t *weight = NULL;
        if (schedule_state_of(schedule) != SCHEDULE_ACTIVE)
            continue;
        json_object_foreach (schedule->spec.regions, region, weight) {
            if (!known_agents_has_connected(context->known_agents, region) &&
                g_hash_table_add(listed, (char *)region))
                add_empty_region(problems, region, NULL);
        }
    }
    g_ptr_array_unref(schedules);
}

static void count_agents(struct problems *problems, struct hub *hub)
{
    GHashTable *regions = g_hash_table_new(g_str_hash, g_str_equal);
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        problems->agent_count++;
        g_hash_table_add(regions, peer->agent.identity.region);
    }
    problems->region_count = g_hash_table_size(regions);
    g_hash_table_unref(regions);
}

static void find_agent_problems(struct problems *problems, const struct serve_context *context)
{
    struct problem none = {.kind = PROBLEM_NO_AGENT, .cause = "no agent is connected"};
    GHashTable *listed = g_hash_table_new(g_str_hash, g_str_equal);
    count_agents(problems, context->hub);
    find_departures(problems, context->known_agents, listed);
    find_unknown_regions(problems, context, listed);
    if (problems->agent_count == 0 && g_hash_table_size(listed) == 0)
        problems_add(problems, none);
    g_hash_table_unref(listed);
}

static enum http_status report_status(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    const struct losses *losses = loss_monitor_read(context->loss_monitor);
    struct problems problems;
    problems_init(&problems);
    find_store_problems(&problems, losses);
    for (enum alert_receiver receiver = 0; receiver < RECEIVER_COUNT; receiver++)
        find_delivery_problems(&problems, context->alerter, receiver,
                               losses->dropped_alerts[receiver]);
    for (enum reload_part part = 0; part < RELOAD_PART_COUNT; part++)
        find_reload_problem(&problems, context->reloader, part, call->exchange->is_read_only);
    find_agent_problems(&problems, context);
    schedule_problems_find(&problems, context);
    call->exchange->answer = problems_describe(&problems, clock_wall_us());
    json_object_set_new(call->exchange->answer, "schedules", schedule_cells_describe(context));
    problems_fini(&problems);
    return HTTP_OK;
}

enum http_status handle_report_status(struct serve_context *context, struct exchange *exchange)
{
    struct loop_call call = {.function = report_status, .exchange = exchange};
    return loop_calls_run(context->loop_calls, &call);
}
